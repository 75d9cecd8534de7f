"""An order is more than its lines: what is written once, or in a table of orders, holds for each of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pricerec_core.errors import require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import USUAL_NAMES, called, find_columns, plain
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.tables import FILE, Table

ORDER_ROLES = ("user", "email", "time", "currency", "status", "payment", "cancelled")


def fill_order_fields(lines: Lines, other_roles: list[str]) -> None:
    """Copy an order's customer, date, currency and status to those of its lines that leave them blank."""
    if "order" not in lines:
        return
    blank = {role: values.is_blank(lines[role]).to_numpy() for role in (*ORDER_ROLES, *other_roles) if role in lines}
    if not any(gaps.any() for gaps in blank.values()):
        return
    # A line with an item, but no order, customer or date, goes on with the order above it.
    goes_on = blank["user"] & blank["time"] & lines["item"].notna()
    number = values.group_numbers(lines["order"])
    if (unnumbered := goes_on & number.isna()).any():
        lines["order"] = lines["order"].mask(unnumbered, lines["order"].where(number.notna()).ffill())
        number = number.mask(unnumbered, number.ffill())
    order = number.fillna(-1).to_numpy(np.int64)

    def first_stated(role: str) -> np.ndarray:
        """For each line, the position of its order's first line that has this field, or else its own."""
        own = np.arange(len(lines))
        stated = own[~blank[role] & (order >= 0)]
        first = np.full(order.max() + 2, len(lines))
        np.minimum.at(first, order[stated], stated)
        return np.where(blank[role] & (first[order] < len(lines)), first[order], own)

    continues = np.zeros(len(lines), bool)  # the lines that are known to leave an order's fields out
    for role in (role for role, gaps in blank.items() if gaps.any()):
        source = first_stated(role)
        fills = source != np.arange(len(lines))
        if role in ("user", "email"):  # tills use their numbers again, and another day's order is not this one
            time = lines["time"].array
            fills[fills] = blank["time"][fills] | np.asarray(time[fills] == time[source[fills]], bool)
        # A status, or a mark of cancellation, may be about one line alone. Not so if every order has one.
        some_order_lacks_it = (blank[role] & ~fills & (order >= 0)).any()
        if role in ("cancelled", *other_roles) or (role == "status" and some_order_lacks_it):
            fills &= continues
        continues |= fills
        if fills.any():
            lines[role] = lines[role].array.take(np.where(fills, source, np.arange(len(lines))))


def drop_copies(lines: Lines) -> None:
    """Exports may overlap. A line that several files hold counts once, and is undone if any of them says so."""
    if FILE in lines:
        same = [role for role in ("order", "user", "item", "time", "price", "quantity") if role in lines]
        copies = lines.frame.groupby(same, dropna=False, sort=False)
        lines["undone"] = copies["undone"].transform("any")
        lines.drop({"a copy in an earlier file": lines[FILE] != copies[FILE].transform("min")})


def find_order_columns(
    table: Table, given: Mapping[str, str | None], required: list[str], lines_key: str
) -> dict[str, int]:
    """The roles' positions in a table with a line for each order. `lines_key` is the lines' name for their order."""
    keys = (*USUAL_NAMES["order"], "id entityid")
    if plain(lines_key).endswith("id"):  # a database's key, and not the number that the customer sees
        keys = ("orderid", "id entityid", *keys)
    key = lines_key if called(table.columns, lines_key) else None
    usual = {**USUAL_NAMES, "order": keys}
    return find_columns(table.columns, {"order": key, **given}, ["order", *required], usual=usual)


def join_orders(lines: Lines, orders: Lines) -> None:
    """Give each line its order's fields. A line's own status stands beside its order's."""
    orders["order"] = values.labels(orders["order"])
    rows = orders.frame.drop(columns=FILE, errors="ignore").dropna(subset="order").drop_duplicates()
    twice = rows.index[rows["order"].duplicated()]
    require(twice.empty, f"Line {twice.min()} of the orders' table describes an order again, differently.")
    position = values.positions_in(rows["order"], values.labels(lines["order"]))
    require((position >= 0).any(), "The lines and the orders' table have no order number in common.")
    if "status" in lines and "status" in orders and "line_status" not in lines:
        lines["line_status"] = lines["status"]
        lines.names["line_status"] = lines.report.columns["line_status"] = lines.names["status"]
    for role in rows.columns.drop("order"):
        lines.borrow(role, orders.names[role], rows[role].array.take(position, allow_fill=True), "orders' table")
    lines.drop({"an order that the orders' table lacks": pd.Series(position < 0, lines.frame.index)})
