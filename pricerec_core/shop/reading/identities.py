"""Who bought, and what: guests, items without an id, and fees that are no products."""

from collections.abc import Collection

import pandas as pd

from pricerec_core.errors import require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import option, plain
from pricerec_core.shop.reading.lines import Lines

_GUEST = (
    r"(guest|anonymous|anon|unknown|unregistered|walk[ _-]?in|cash)([ _-]?(customer|user|checkout|sale|buyer))?|"
    r"no[ _-]?customer|not logged in|n/a|\\n|-1?"
)
_GUEST_OR_CUSTOMER = ["0", "NULL", "null", "None", "NaN", "nan", "NA"]
_FEE_WORDS = (
    "postage|shipping|delivery|carriage|freight|handling|p&p|fees?|charges?|surcharge|commission|tips?|gratuity|"
    "donation|tax|vat|discount|adjustment|rounding|gift.?wrap|gift.?wrapping|custom amount|total|subtotal"
)
_FEE_QUALIFIERS = (
    "and|standard|express|expedited|priority|economy|tracked|next|same|day|flat|rate|free|extra|additional|local|"
    "domestic|international|uk|us|eu|dotcom|amazon|paypal|bank|card|payment|processing|transaction|service|cod|"
    "sales|order|grand|packing|packaging|costs?|insurance|protection|upgrade"
)
# A fee's name has a word for a fee and no word for anything else, so "Shipping box" is a product.
_FEE = rf"(({_FEE_QUALIFIERS}) )*({_FEE_WORDS})( ({_FEE_WORDS}|{_FEE_QUALIFIERS}))*|post|amazonfee"
_MANY_LINES = 50


def identify_customers(lines: Lines, guests: Collection[str] | None) -> None:
    """A guest is known by an email address, and is the registered customer who has that address, if one has."""
    user = lower_emails(lines["user"])
    email = lower_emails(values.labels(lines["email"], ids=False)) if "email" in lines else None
    if email is not None:
        email = email.cat.remove_categories(email.cat.categories[~email.cat.categories.str.contains("@")])
    guest_ids = _guest_ids(user, email, lines.platform.guests) if guests is None else list(guests)
    is_guest = user.isin(guest_ids) if guest_ids else pd.Series(False, user.index)
    if is_guest.any():
        found = ", ".join(map(repr, sorted(user[is_guest].unique())))
        lines.note(f"These customer ids stand for guests: {found}. To choose others, or none, use {option('guests')}.")
        user = user.mask(is_guest)
    if email is not None and (by_email := user.isna() & email.notna()).any():
        user = _filled_from(email, user)
        lines.note(f"{by_email.sum():,} lines of guests are told apart by their email address.")
    lines["user"] = user
    lines.drop({"a guest who has no email address": is_guest & user.isna(), "no user id": user.isna()})


def _filled_from(other: pd.Series, ids: pd.Series) -> pd.Series:
    """A missing id becomes the one id that goes with `other` on other lines, or else `other` itself."""
    pairs = pd.DataFrame({"id": ids, "other": other}).dropna().drop_duplicates().astype("str")
    id_of = pairs.drop_duplicates("other", keep=False).set_index("other")["id"]
    stand_in = other[ids.isna()].astype("str")
    return ids.astype("str").fillna(stand_in.map(id_of).astype("str").fillna(stand_in)).astype("category")


def lower_emails(ids: pd.Series) -> pd.Series:
    names = ids.cat.categories.to_series()
    is_email = names.str.contains("@", regex=False)
    return values.respelled(ids, names.mask(is_email, names.str.lower())) if is_email.any() else ids


def _guest_ids(user: pd.Series, email: pd.Series | None, declared: Collection[str]) -> list[str]:
    ids = user.cat.categories
    words = [*ids[ids.str.fullmatch(_GUEST, case=False)], *declared]
    for doubtful in ids[ids.isin(_GUEST_OR_CUSTOMER)]:
        counts = user.value_counts()
        # Where customers are numbered from zero, 0 is one like any other.
        is_alone = doubtful == "0" and "1" not in counts
        is_a_crowd = counts[doubtful] >= 3 * counts.drop(doubtful).max()
        has_many_addresses = email is not None and email[user == doubtful].nunique() > 1
        if is_alone or is_a_crowd or has_many_addresses:
            words.append(doubtful)
    return words


def identify_items(lines: Lines, is_named: bool, keeps_ids: bool) -> None:
    """Where the item column fails to say which product was sold, the product's name or listing stands in.

    Args:
        lines: The order lines.
        is_named: The user has named the item column, so it is taken as it is.
        keeps_ids: A catalogue knows the items by this column, so it is not replaced for being mostly empty.
    """
    if not is_named:
        item, column = lines["item"], lines.names["item"]
        other = values.labels(lines["other_item"]) if "other_item" in lines else None
        numbers_lines = _might_number_lines(item, column)
        if other is None:
            require(
                not numbers_lines or len(lines) < _MANY_LINES,
                f"No id in the column {column!r} ever repeats, so it seems to number the lines. "
                f"Name the products' column with {option('item')}.",
            )
        elif numbers_lines and other.dropna().duplicated().any():
            _replace_items(lines, other, f"No id in {column!r} ever repeats")
        elif not keeps_ids and item.count() < other.count() / 2:
            _replace_items(lines, other.astype("str").fillna(item.astype("str")), f"{column!r} is mostly empty")
        elif (gaps := item.isna() & other.notna()).any():
            lines["item"] = _filled_from(other, item)
            lines.note(f"{gaps.sum():,} lines have no {column!r}, and are known by {lines.names['other_item']!r}.")
    lines.drop({"no item id": lines["item"].isna()})


def _might_number_lines(item: pd.Series, column: str) -> bool:
    ids = item.cat.categories
    return "sku" not in plain(column) and ids.str.isdigit().all() and not item.dropna().duplicated().any()


def _replace_items(lines: Lines, other: pd.Series, reason: str) -> None:
    lines["item"] = other.astype("category")
    lines.names["item"] = lines.report.columns["item"] = lines.names["other_item"]
    lines.note(f"{reason}, so items are known by {lines.names['item']!r}. To choose, use {option('item')}.")


def drop_fees(lines: Lines, not_fees: Collection[str]) -> None:
    """Postage, tips and the like are charged as if they were products, but nobody should be offered them."""
    item = lines["item"]
    fees = set(fee_labels(item))
    if "name" in lines and len(fee_names := fee_labels(lines["name"])):
        # Every name that an item has had must be a fee's, as a stock-taker may write "adjustment" on any.
        is_fee = lines["name"].dropna().isin(fee_names).groupby(item).all()
        fees.update(is_fee.index[is_fee])
    if found := sorted(fees.intersection(item.unique()) - set(not_fees)) if fees else []:
        listed = ", ".join(map(repr, found[:20])) + (f" and {len(found) - 20} more" if len(found) > 20 else "")
        lines.note(f"These are fees, not products: {listed}. To keep one, use {option('not_fees')}.")
        lines.drop({f"a fee: {', '.join(found[:3])}": item.isin(found)})


def fee_labels(column: pd.Series) -> pd.Index:
    labels = column.cat.categories
    labels = labels[labels.str.lower().str.contains(f"{_FEE_WORDS}|post")]
    words = labels.str.lower().str.replace(" & ", " ").str.replace(r"[\s_:().,/-]+", " ", regex=True).str.strip()
    return labels[words.str.fullmatch(_FEE)]
