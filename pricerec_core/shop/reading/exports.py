"""A shop's own export, as Purchases. docs/reading-files.md states the rules, and each has a module here."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pricerec_core.data.ids import id_list
from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.shop.catalogue import read_products
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.categories import known_categories, merge_spellings
from pricerec_core.shop.reading.columns import (
    EITHER_PRICES,
    LINE_TOTALS,
    UNIT_PRICES,
    USUAL_NAMES,
    called,
    find_columns,
    has_column,
    option,
)
from pricerec_core.shop.reading.identities import drop_fees, identify_customers, identify_items
from pricerec_core.shop.reading.latest import latest_facts
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.orders import (
    ORDER_ROLES,
    drop_copies,
    fill_order_fields,
    find_order_columns,
    join_orders,
)
from pricerec_core.shop.reading.platforms import ORDER_EXPORTS, recognise
from pricerec_core.shop.reading.prices import DISCOUNT_KINDS, PRICE_KINDS, unit_prices
from pricerec_core.shop.reading.refunds import drop_refunded
from pricerec_core.shop.reading.statuses import STATUS_ROLES, Kept, judge_statuses, keep_only, values_to_keep
from pricerec_core.shop.reading.tables import Source, Table, open_table
from pricerec_core.shop.reading.times import add_time_of_day, parse_times

# For each role, the user's name for its column, "" for no column, or None to have it found.
Given = dict[str, str | None]


def read_purchases(
    source: Source,
    *,
    user: str | None = None,
    item: str | None = None,
    time: str | None = None,
    price: str | None = None,
    category: str | None = None,
    quantity: str | None = None,
    status: str | None = None,
    currency_column: str | None = None,
    order: str | None = None,
    email: str | None = None,
    name: str | None = None,
    discount: str | None = None,
    items: Source | None = None,
    orders: Source | None = None,
    keep: Mapping[str, str | Iterable[str]] | Iterable[str] | None = None,
    guests: Iterable[str] | None = None,
    not_fees: Iterable[str] = (),
    price_is: str | None = None,
    discount_is: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    currency: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Purchases:
    """Read a shop's order lines. The result's `report` shows the columns used and the lines left out.

    Columns are found by their usual names unless named here; "" says that there is none.

    Args:
        source: A file, a list of files with the same columns, or a DataFrame.
        user: The customer's column.
        item: The product's column.
        time: The date's column.
        price: The price's column.
        category: The category's column.
        quantity: The quantity's column.
        status: The one column that says whether a line is a sale. By default, every such column counts.
        currency_column: The currency's column.
        order: The order number's column.
        email: The column of email addresses, by which guests are told apart.
        name: The product name's column.
        discount: The discount's column.
        items: A catalogue. It says what is true today, and supplies a price or category that the lines lack.
        orders: A table with a line for each order, which supplies its customer, date and status.
        keep: The only values to keep of a column, as `{"Status": ["paid", "sent"]}` or `["Status=paid"]`.
        guests: The customer ids that stand for anybody, in place of the usual ones such as "Guest".
        not_fees: Ids of products that look like fees.
        price_is: Whether the price is that of a "unit" or the line's "total".
        discount_is: Whether the discount is off the "line", each "unit" or the "order", a "percent" or a "fraction".
        dates: "day-first", "month-first", a format such as "%d.%m.%Y", or a unit: "s", "ms" or "D".
        decimal: The decimal mark, "." or ",", where no amount shows it.
        currency: The currency to keep, of several.
        encoding: The text's encoding.
        sheet: The sheet of a workbook.
    """
    require(price_is in (None, *PRICE_KINDS), f"price_is is 'unit' or 'total', not {price_is!r}.")
    require(discount_is in (None, *DISCOUNT_KINDS), f"discount_is is one of {DISCOUNT_KINDS}, not {discount_is!r}.")
    given: Given = {"user": user, "item": item, "time": time, "price": price, "category": category}
    given |= {"quantity": quantity, "currency": currency_column, "order": order, "email": email, "name": name}
    given |= dict.fromkeys(["other_item", "parent", "list_price"]) | {"discount": discount}
    given |= dict.fromkeys(STATUS_ROLES, None if status is None else "") | {"status": status}
    given |= {"cancelled": "" if status == "" else None}
    kept = values_to_keep(keep)
    if items is None and isinstance(source, str | Path) and str(source).endswith(".inter"):
        items = beside if (beside := Path(source).with_suffix(".item")).exists() else None
    table = open_table(source, given.values(), encoding, sheet)
    orders_table = None if orders is None else open_table(orders, given.values(), encoding)
    items_table = None if items is None else open_table(items, given.values(), encoding)

    # Who bought what, and which lines are sales?
    lines = _order_lines(table, orders_table, given, kept, has_catalogue=items is not None)
    fill_order_fields(lines, [choice.role for choice in kept])
    identify_customers(lines, None if guests is None else id_list(guests))
    identify_items(lines, is_named=bool(item), keeps_ids=lines.platform.joins_on_sku or items is not None)
    shares_discounts = "order_discount" in lines or discount_is == "order"
    if not shares_discounts:  # an order's discount is shared among all its lines, kept or not
        keep_only(lines, kept)
    judge_statuses(lines, kept)
    drop_copies(lines)

    # What did each cost?
    if "price" in lines:
        lines.parse_money("price", decimal, currency)
    else:
        price_is = price_is or "unit"  # it comes from the catalogue
    catalogue = None if items_table is None else _join_items(lines, items_table, given, decimal, currency)
    if "quantity" in lines:
        lines["quantity"] = values.amounts(lines["quantity"], decimal)[0]
    unit_prices(lines, price_is, discount_is, decimal)
    if shares_discounts:
        keep_only(lines, kept)

    # When, and what was taken back?
    lines["time"] = parse_times(lines["time"], dates, usual_order=lines.platform.dates)
    if "time_of_day" in lines:
        lines["time"] = add_time_of_day(lines["time"], lines["time_of_day"])
    lines.drop({"no date": lines["time"].isna()})
    drop_refunded(lines, decimal)
    lines.drop({"no price": lines["price"].isna(), "a price of zero": lines["price"] == 0})

    for role in ("name", "parent"):
        if role in lines:
            lines[role] = values.labels(lines[role], ids=False)
    drop_fees(lines, id_list(not_fees))
    if "category" in lines:
        merge_spellings(lines)
    data = Purchases.from_lines(lines.frame.assign(category=known_categories(lines)))
    return replace(data, report=lines.finish(), latest=latest_facts(lines.frame, data.items, catalogue))


def _order_lines(table: Table, orders: Table | None, given: Given, kept: list[Kept], has_catalogue: bool) -> Lines:
    """The columns that play a role, from the lines' own table and that of their orders."""
    platform = recognise(table.columns, ORDER_EXPORTS)
    here = given | {role: None for role in platform.columns if role not in given}
    required = ["item", *(["user", "time"] if orders is None else ["order"])]
    if has_catalogue:
        here |= {role: "" for role in ("price", "category") if _is_elsewhere(given[role], table)}
    else:
        required.append("price")
    if orders is not None:
        here |= {role: "" for role in ORDER_ROLES if _is_elsewhere(given[role], table)}
    usual = dict(USUAL_NAMES)
    if not (given["quantity"] or (given["quantity"] is None and has_column(table.columns, "quantity"))):
        usual["price"] = (UNIT_PRICES, "listprice", EITHER_PRICES, LINE_TOTALS)  # a total is then the last resort
    positions = find_columns(table.columns, here, required, platform, usual)

    kept_there = [choice for choice in kept if orders is not None and called(orders.columns, choice.column)]
    positions |= {choice.role: choice.position(table) for choice in kept if choice not in kept_there}
    lines = Lines(table, positions, platform)
    if orders is not None:
        there = {role: given[role] for role in ORDER_ROLES}
        there |= {role: "" for role in ORDER_ROLES if role in lines and _is_elsewhere(given[role], orders)}
        lacking = [role for role in ("user", "time") if role not in lines]
        positions = find_order_columns(orders, there, lacking, lines.names["order"])
        join_orders(lines, Lines(orders, positions | {choice.role: choice.position(orders) for choice in kept_there}))
    for choice in kept:
        del lines.report.columns[choice.role]
    if "part_of" in lines:
        lines.drop({"a part of another line's product": values.is_set(lines["part_of"])})
    return lines


def _is_elsewhere(name: str | None, table: Table) -> bool:
    return bool(name and not called(table.columns, name))


def _join_items(lines: Lines, table: Table, given: Given, decimal: str | None, currency: str | None) -> pd.DataFrame:
    """Read the catalogue, and take from it the price and the category, if the lines have none of their own."""
    key = lines.names["item"]
    there: Given = {"item": None if _is_elsewhere(key, table) else key}
    there |= {role: given[role] for role in ("price", "category") if role not in lines}
    products = read_products(table, there, decimal, currency)
    require("price" in lines or "price" in products, f"Neither table has prices. Name them with {option('price')}.")
    position = values.positions_in(products["item"], lines["item"])
    require((position >= 0).any(), "The two tables have no item id in common. Do their leading zeros differ?")
    if products.platform.name:
        lines.note(f"The items' table is {products.platform.name}.")
    if (position < 0).any():
        lines.note(f"{(position < 0).sum():,} lines are of items that the items' table lacks.")
    for role in ("price", "category"):
        if role in products and role not in lines:
            column = products[role].astype("category") if role == "category" else products[role]
            lines.borrow(role, products.names[role], column.array.take(position, allow_fill=True), "items' table")
    return products.frame
