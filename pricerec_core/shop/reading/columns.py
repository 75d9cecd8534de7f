"""Which column of an export plays which role."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.platforms import ORDER_EXPORTS, PRODUCT_EXPORTS, Platform, letters

UsualNames = Mapping[str, Sequence[str]]

ROWS_ABOVE_HEADER = 50

UNIT_PRICES = "unitprice priceperunit priceeach itemprice lineitemprice productprice"
LINE_TOTALS = "linetotal lineamount linevalue lineitemtotal itemtotal rowtotal salesvalue extendedprice"
EITHER_PRICES = "price amount total totalprice totalamount subtotal sales netsales revenue value pricepaid"
LINE_DISCOUNTS = "lineitemdiscount linediscount linediscountamount itempromotiondiscount discountamount"
PERCENT_DISCOUNTS = "discountpercent discountpercentage discountpct"

_EMAILS = "customeremail email emailaddress buyeremail billingemail"
_ITEM_IDS = "sku itemid productid stockcode itemcode productcode productsku lineitemsku articleid asin businessid"
_ITEM_WORDS = "item product article business"
_ITEM_NAMES = "productname itemname lineitemname producttitle itemtitle"

# For each role, its usual names from the surest to the least sure. Only names of one tier compete.
USUAL_NAMES: UsualNames = {
    "user": (
        "customerid userid clientid householdid buyerid memberid reviewerid custid customerno customernumber "
        "buyeruserid",
        "customer user client household buyer member reviewer",
        _EMAILS,
        "customername clientname buyername username",
    ),
    "item": (_ITEM_IDS, "listingid variantid variantsku sellersku itemsku", _ITEM_WORDS, _ITEM_NAMES),
    "time": (
        "orderdate purchasedate invoicedate transactiondate saledate reviewdate date timestamp datetime "
        "createdat orderedat purchasedat ordertimestamp transactiontimestamp",
        "eventtime eventdate eventtimestamp orderpurchasetimestamp orderdatetime datecreated tdat",
        "time ordertime purchasetime",
    ),
    "price": (UNIT_PRICES, "listprice", LINE_TOTALS, EITHER_PRICES),
    "quantity": (
        "quantity qty units unitssold lineitemquantity orderquantity quantityordered qtyordered",
        "quantitypurchased quantitysold itemquantity productqty",
    ),
    "category": (
        "category productcategory itemcategory categoryname categories",
        "categoryid producttype department",
        "productline productgroup productcategoryname categorycode",
    ),
    "currency": ("currency currencycode", "ordercurrency ordercurrencycode"),
    "rating": ("rating stars overall", "score rate"),
    "expenditure": ("expenditure spent spend amountspent spending cost paid bill", "pricepaid price amount"),
    # The rest say more about a line. A file need have none of them.
    "order": ("orderid ordernumber orderno invoiceno invoicenumber invoiceid", "order invoice transactionid basketid"),
    "email": (_EMAILS,),
    "name": (_ITEM_NAMES, "title", _ITEM_WORDS, "productdescription itemdescription description"),
    "other_item": ("listingid variantid", _ITEM_NAMES, _ITEM_WORDS),
    "parent": ("parentsku parentasin parentproductid producthandle",),
    "list_price": ("listprice regularprice originalprice",),
    "discount": (LINE_DISCOUNTS, PERCENT_DISCOUNTS, "discount discounts discountrate itemdiscount"),
    "status": ("orderstatus", "status"),
    "payment": ("financialstatus paymentstatus",),
    "line_status": ("itemstatus linestatus lineitemstatus",),
    "event": ("eventtype event eventname action actiontype behavior behaviour behaviortype transactiontype",),
    "cancelled": (
        "cancelledat canceledat cancelled canceled iscancelled iscanceled returned isreturned returnedat returndate "
        "refunded isrefunded refundedat returnstatus refundstatus",
    ),
}

CATALOGUE_NAMES: UsualNames = {
    "item": (*USUAL_NAMES["item"][:3], "id", _ITEM_NAMES, "name title"),
    "category": USUAL_NAMES["category"],
    "price": (UNIT_PRICES, "price", "sellingprice retailprice regularprice", "listprice", EITHER_PRICES, "saleprice"),
    "currency": USUAL_NAMES["currency"],
    "stock": (
        "stock stockquantity stockqty stocklevel inventory inventoryquantity quantityavailable unitsinstock",
        "available onhand quantityonhand",
        "quantity qty units",
        "instock",
    ),
    "name": (_ITEM_NAMES, "name title", _ITEM_WORDS, "description"),
    "parent": ("parent parentsku parentid parentasin handle itemgroupid",),
    "sale_price": ("saleprice",),
    "status": ("status productstatus",),
    "published": ("published active isactive enabled",),
    "in_stock": ("instock stockstatus availability",),
    "discontinued": ("discontinued archived",),
}

# Two columns that could each play one of these roles are a question. Any other role takes the first.
_MAIN_ROLES = ("user", "item", "time", "price", "quantity", "category", "currency", "rating", "expenditure")
# These may share a column. One that turns out to be the item's own column adds nothing, and is dropped.
_SHARING_ROLES = ("name", "other_item", "parent")


def plain(name: object) -> str:
    """A column's name without case, spacing, a unit in brackets, or RecBole's type.

    >>> plain(" Unit Price (EUR)"), plain("user_id:token")
    ('unitprice', 'userid')
    """
    return letters(re.sub(r":(token|float)(_seq)?$|\([^()]{0,20}\)\s*$", "", str(name)[:200].casefold()))


_KNOWN_NAMES = {
    *(name for names in (USUAL_NAMES, CATALOGUE_NAMES) for tiers in names.values() for name in " ".join(tiers).split()),
    *(plain(name) for platform in (*ORDER_EXPORTS, *PRODUCT_EXPORTS) for name in chain(*platform.signatures)),
}


def option(name: str, value: str = "") -> str:
    """How to give an option, in Python and on the command line."""
    return f"{name}={value and repr(value)} (on the command line: --{name.replace('_', '-')}{value and ' ' + value})"


def header_score(cells: Iterable[object], given: Iterable[object]) -> int:
    """How many of a row's cells look like column names."""
    return len({plain(cell) for cell in cells} & (_KNOWN_NAMES | {plain(name) for name in given if name}))


def best_headers(candidates: list[tuple[Any, int, list[Any]]], given: list[Any]) -> list[tuple[Any, int, list[Any]]]:
    """Of (where, line, cells), those with the most known names, and then the most cells."""
    merits = [(header_score(cells, given), sum(cell != "" for cell in cells)) for *_, cells in candidates]
    require(any(filled for _, filled in merits), "The file is empty.")
    return [candidate for candidate, merit in zip(candidates, merits, strict=True) if merit == max(merits)]


def called(columns: Sequence[str], name: str) -> list[int]:
    """The positions of the columns that have this name, to the letter if any has."""
    for spelling in (str, letters, plain):
        if found := [n for n, column in enumerate(columns) if spelling(name) and spelling(column) == spelling(name)]:
            return found
    return []


def _usually_called(columns: Sequence[str], tiers: Sequence[str], taken: Collection[int] = ()) -> list[int]:
    names = {n: plain(column) for n, column in enumerate(columns) if n not in taken}
    searches = ([n for n, name in names.items() if name in tier.split()] for tier in tiers)
    return next(filter(None, searches), [])


def has_column(columns: Sequence[str], role: str) -> bool:
    """Whether any column has one of the role's usual names."""
    return bool(_usually_called(columns, USUAL_NAMES[role]))


def _ask(columns: Sequence[str], role: str, given: str | None, found: list[int]) -> InputError:
    if found:
        problem = f"Several columns could be the {role}: {', '.join(repr(columns[n]) for n in found)}."
    else:
        problem = f"There is no column {given!r}." if given else f"No column looks like the {role}."
    listed = ", ".join(repr(name[:40]) for name in columns[:100])
    choose = option("currency_column" if role == "currency" else role)
    advice = f"Pick one, by a name of its own, with {choose}."
    if role in ("user", "time") and not (found or given) and has_column(columns, "order"):
        advice += f" If it is in a table of orders, add that with {option('orders')}."
    return InputError(f"{problem} The columns are {listed}. {advice}")


def find_column(columns: Sequence[str], role: str, given: str | None, required: bool) -> int | None:
    """The position of one role's column. `given` names it, or is empty to say that there is none."""
    return find_columns(columns, {role: given}, [role] if required else []).get(role)


def find_columns(
    columns: Sequence[str],
    given: Mapping[str, str | None],
    required: Collection[str],
    platform: Platform | None = None,
    usual: UsualNames = USUAL_NAMES,
) -> dict[str, int]:
    """The position of each role's column: as the user names it, else as the platform does, else by its usual names.

    Args:
        columns: The header.
        given: The roles to look for, each with the user's name for its column, "" for no column, or None.
        required: The roles that must be found.
        platform: The platform that wrote the header.
        usual: Each role's usual names.
    """
    declared = platform.columns if platform else {}
    positions: dict[str, int] = {}
    for role, name in given.items():
        if name:
            found = called(columns, name)
            if len(found) != 1:
                raise _ask(columns, role, name, found)
            positions[role] = found[0]

    def taken(role: str) -> list[int]:
        shared = ("item", *_SHARING_ROLES) if role in _SHARING_ROLES else _SHARING_ROLES if role == "item" else ()
        return [position for other, position in positions.items() if other not in shared]

    unnamed = [role for role, name in given.items() if name is None]
    for role in unnamed:
        found = [n for name in declared.get(role, []) for n in called(columns, name) if n not in taken(role)]
        if found:
            positions[role] = found[0]
    for role in unnamed:
        if role in positions or declared.get(role) == []:
            continue
        found = _usually_called(columns, usual.get(role, ()), taken(role))
        if len(found) > 1 and role in _MAIN_ROLES:
            raise _ask(columns, role, None, found)
        if found:
            positions[role] = found[0]

    for role in required:
        if role not in positions:
            raise _ask(columns, role, None, [])
    main = {role: position for role, position in positions.items() if role in _MAIN_ROLES}
    if len(set(main.values())) < len(main):
        raise InputError(f"One column cannot play two roles: { {role: columns[n] for role, n in main.items()} }.")
    redundant = [role for role in _SHARING_ROLES if positions.get(role) == positions.get("item")]
    return {role: positions[role] for role in given if role in positions and role not in redundant}
