"""Which column of an export plays which role."""

import re
from collections.abc import Iterable, Sequence

from pricerec_core.errors import InputError

UNIT_PRICES = "unitprice priceperunit priceeach itemprice lineitemprice productprice listprice"
LINE_TOTALS = "linetotal lineamount linevalue lineitemtotal itemtotal rowtotal salesvalue extendedprice"
EITHER_PRICES = "price amount total totalprice totalamount subtotal sales netsales revenue value pricepaid"

# For each role, its usual names from the surest to the least sure. Only names of one tier compete.
USUAL_NAMES = {
    "user": (
        "customerid userid clientid householdid buyerid memberid reviewerid custid customerno customernumber",
        "customer user client household buyer member reviewer",
        "customeremail email emailaddress",
    ),
    "item": (
        "sku itemid productid stockcode itemcode productcode productsku lineitemsku articleid asin businessid",
        "item product article business",
        "productname itemname lineitemname",
    ),
    "time": (
        "orderdate purchasedate invoicedate transactiondate saledate reviewdate date timestamp datetime "
        "createdat orderedat purchasedat ordertimestamp transactiontimestamp",
        "time ordertime purchasetime",
    ),
    "price": (UNIT_PRICES, LINE_TOTALS, EITHER_PRICES),
    "quantity": ("quantity qty units unitssold lineitemquantity orderquantity quantityordered qtyordered",),
    "category": ("category productcategory itemcategory categoryname categories", "categoryid producttype department"),
    "status": ("financialstatus", "orderstatus", "status"),
    "currency": ("currency currencycode",),
    "rating": ("rating stars overall", "score rate"),
    "expenditure": ("expenditure spent spend amountspent spending cost paid bill", "pricepaid price amount"),
}


def plain(name: object) -> str:
    """A column's name without case, spacing, a unit in brackets, or RecBole's type.

    >>> plain(" Unit Price (EUR)"), plain("user_id:token")
    ('unitprice', 'userid')
    """
    return re.sub(r":(token|float)(_seq)?$|\([^()]{0,20}\)\s*$|[\W_]", "", str(name)[:200].casefold())


def option(name: str, value: str = "") -> str:
    """How to give an option, in Python and on the command line."""
    return f"{name}={value and repr(value)} (on the command line: --{name.replace('_', '-')}{value and ' ' + value})"


def header_score(cells: Iterable[object], given: Iterable[object]) -> int:
    """How many of a row's cells look like column names."""
    known = {name for tiers in USUAL_NAMES.values() for tier in tiers for name in tier.split()}
    return len({plain(cell) for cell in cells} & (known | {plain(name) for name in given if name}))


def find_column(
    columns: Sequence[str], role: str, given: str | None, required: bool, tiers: Sequence[str] = ()
) -> int | None:
    """The position of the role's column. `given` names it, or is empty to say that there is none."""
    if given is None:
        searches = [
            [n for n, name in enumerate(columns) if plain(name) in tier.split()] for tier in tiers or USUAL_NAMES[role]
        ]
    else:
        searches = [
            [n for n, name in enumerate(columns) if given and same(name) == same(given)] for same in (str, plain)
        ]
    found = next(filter(None, searches), [])
    if len(found) == 1 or not (found or required or given):
        return found[0] if found else None
    if found:
        problem = f"Several columns could be the {role}: {', '.join(repr(columns[n]) for n in found)}."
    else:
        problem = f"There is no column {given!r}." if given else f"No column looks like the {role}."
    listed = ", ".join(repr(name[:40]) for name in columns[:100])
    choose = option("currency_column" if role == "currency" else role)
    raise InputError(f"{problem} The columns are {listed}. Pick one, by a name of its own, with {choose}.")
