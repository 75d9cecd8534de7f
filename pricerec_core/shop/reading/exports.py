"""A shop's own export, as Purchases or Ratings. docs/your-data.md states the rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.data.publishers import amazon_category
from pricerec_core.data.purchases import NO_CATEGORY, Purchases
from pricerec_core.data.ratings import Ratings
from pricerec_core.data.report import Report
from pricerec_core.errors import require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import EITHER_PRICES, LINE_TOTALS, UNIT_PRICES, find_column, option, plain
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.tables import Table, open_table

_UNDONE = ["refund", "refunded", "return", "returned", "cancelled", "canceled", "void", "voided"]


def _find(table: Table, given: dict[str, Any], required: Sequence[str]) -> dict[str, int | None]:
    return {role: find_column(table.columns, role, name, role in required) for role, name in given.items()}


def _join_items(lines: Lines, table: Table, given: dict[str, Any], item: str | None, **money: Any) -> None:
    """Add the roles in `given` from a table with a line for each item."""
    shares_name = item is None and lines.names["item"] not in table.columns
    key = None if shares_name or (item and plain(item) not in map(plain, table.columns)) else lines.names["item"]
    side = Lines(table, _find(table, {"item": key, **given}, ["item", "price"]))
    if "price" in side:
        side.parse_money("price", **money)
    if "category" in side:
        side.frame["category"] = values.labels(side["category"])
        if side.names["category"] == "categories:token_seq":
            paths = side["category"].map(
                lambda text: amazon_category(text.strip("'\"").replace('"', "'").split("', '")), "ignore"
            )
            side.frame["category"] = paths
    rows = side.frame.drop(columns="currency", errors="ignore").drop_duplicates()
    twice = rows.index[rows["item"].duplicated()]
    require(twice.empty, f"Line {twice.min()} of the items' table describes an item again, differently.")
    position = pd.Index(rows["item"].astype("str")).get_indexer(lines["item"].cat.categories)[lines["item"].cat.codes]
    require((position >= 0).any(), "The two tables have no item id in common. Do their leading zeros differ?")
    if (position < 0).any():
        lines.report.notes.append(f"{(position < 0).sum():,} lines are of items that the items' table lacks.")
    for role in rows.columns.drop("item"):
        lines.frame[role] = rows[role].array.take(position, allow_fill=True)
        lines.report.columns[role] = f"{side.names[role]} (items' table)"


def _unit_prices(lines: Lines, price_is: str | None) -> pd.Series:
    name = plain(lines.names.get("price", "unit price"))
    if price_is is None and name not in UNIT_PRICES.split():
        price_is = "total" if name in LINE_TOTALS.split() else None
        require(
            price_is or "quantity" not in lines or (lines["quantity"].dropna() == 1).all(),
            f"There is a quantity column, and {lines.names['price']!r} could be a unit price or the line's total. "
            f"Say which with {option('price_is', 'unit')} or 'total'.",
        )
    if price_is != "total":
        return lines["price"]
    if "quantity" not in lines:
        lines.report.notes.append(
            "There is no quantity column, so each line's total is taken as the price of one unit."
        )
        return lines["price"]
    lines.report.notes.append("A unit price is the line's total divided by its quantity.")
    return (lines["price"] / lines["quantity"]).round(8)


def read_purchases(
    source: str | Path | pd.DataFrame,
    *,
    user: str | None = None,
    item: str | None = None,
    time: str | None = None,
    price: str | None = None,
    category: str | None = None,
    quantity: str | None = None,
    status: str | None = None,
    currency_column: str | None = None,
    items: str | Path | pd.DataFrame | None = None,
    price_is: str | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    currency: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Purchases:
    """Read order lines. The result's `report` shows the columns used and the lines left out.

    Columns are found by their usual names unless named here; "" says that there is none. `items` is a
    second table that supplies the price or the category. The other options settle what a file leaves open.
    """
    require(price_is in (None, "unit", "total"), f"price_is is 'unit' or 'total', not {price_is!r}.")
    given = {
        "user": user,
        "item": item,
        "time": time,
        "quantity": quantity,
        "status": status,
        "currency": currency_column,
    }
    table = open_table(source, [*given.values(), price, category], encoding, sheet)
    if items is None and isinstance(source, str | Path) and str(source).endswith(".inter"):
        items = beside if (beside := Path(source).with_suffix(".item")).exists() else None
    positions, elsewhere = _find(table, given, ["user", "item", "time"]), {}
    # Without a quantity, a line's total is the last resort.
    tiers = {
        "price": (UNIT_PRICES, EITHER_PRICES, LINE_TOTALS) if positions["quantity"] is None else (),
        "category": (),
    }
    for role, name in {"price": price, "category": category}.items():
        here = items is None or not name or plain(name) in map(plain, table.columns)
        positions[role] = (
            find_column(table.columns, role, name, role == "price" and items is None, tiers[role]) if here else None
        )
        if positions[role] is None:
            elsewhere[role] = name

    lines = Lines(table, positions)
    if "status" in lines:
        state = values.labels(lines["status"])
        lines.drop(
            {
                "a refunded or cancelled status": state.isin(
                    state.cat.categories[state.cat.categories.str.lower().isin(_UNDONE)]
                )
            }
        )
    if "price" in lines:
        lines.parse_money("price", decimal, currency)
    if items is not None:
        elsewhere |= {"currency": None} if "price" in elsewhere else {}
        _join_items(
            lines,
            open_table(items, [item, price, category], encoding),
            elsewhere,
            item,
            decimal=decimal,
            currency=currency,
        )
    lines.frame["time"] = values.times(lines["time"], dates)
    refund = lines["price"] < 0
    if "quantity" in lines:
        lines.frame["quantity"] = values.amounts(lines["quantity"], decimal)[0]
        refund |= lines["quantity"] <= 0
    lines.drop({"a refund or no units": refund, "no date": lines["time"].isna()})
    lines.frame["price"] = _unit_prices(lines, price_is)
    lines.drop({"no price": lines["price"].isna(), "a price of zero": lines["price"] == 0})

    if "category" in lines:
        named = _one_spelling(values.labels(lines["category"]), lines.report)
        lines.frame["category"] = _known_categories(lines["item"], named)
    else:
        lines.frame["category"] = pd.Categorical.from_codes(np.zeros(len(lines.frame), np.int8), [NO_CATEGORY])
        lines.report.notes.append("There is no category column, so all items form one category.")
    return replace(Purchases.from_lines(lines.frame), report=lines.finish())


def _one_spelling(category: pd.Series, report: Report) -> pd.Series:
    """Names that differ only in case, spacing, letter width or a full stop become the commonest of them."""
    names = category.cat.categories.to_series()
    same = names.str.normalize("NFKC").str.casefold().str.split().str.join(" ").str.rstrip(".")
    if same.is_unique or plain(report.columns["category"]).endswith("id"):  # ids may differ by case alone
        return category
    usual = category.value_counts().reindex(names.sort_values()).groupby(same).transform("idxmax")
    others = usual[usual != usual.index]
    examples = ", ".join(f"{other!r} as {name!r}" for other, name in others[:3].items())
    report.notes.append(f"Other spellings of a category are merged with it: {len(others):,}, such as {examples}.")
    return category.map(usual).astype("category")


def _known_categories(item: pd.Series, category: pd.Series) -> pd.Series:
    """An empty cell takes the category that the item has on other lines, if it has one."""
    if not category.hasnans:
        return category
    category = category.cat.set_categories(category.cat.categories.union([NO_CATEGORY])).cat.as_ordered()
    return category.fillna(category.groupby(item).transform("min")).fillna(NO_CATEGORY)


def read_ratings(
    source: str | Path | pd.DataFrame,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    expenditure: str | None = None,
    time: str | None = None,
    currency_column: str | None = None,
    scale: tuple[float, float] | None = None,
    dates: str | None = None,
    decimal: str | None = None,
    currency: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> Ratings:
    """Read reviews, by the rules of `read_purchases`. `scale` defaults to the lowest and highest rating."""
    given = {
        "user": user,
        "item": item,
        "rating": rating,
        "expenditure": expenditure,
        "time": time,
        "currency": currency_column,
    }
    table = open_table(source, given.values(), encoding, sheet)
    lines = Lines(table, _find(table, given, ["user", "item", "rating"]))
    lines.frame["rating"] = values.amounts(lines["rating"], decimal)[0]
    lines.drop({"no rating": lines["rating"].isna()})
    if "expenditure" in lines:
        lines.parse_money("expenditure", decimal, currency)
        lines.drop({"a negative expenditure": lines["expenditure"] < 0})
    else:
        lines.frame["expenditure"] = np.nan
        lines.report.notes.append("There is no expenditure column, so only models that ignore spending can be fitted.")
    if "time" in lines and lines.frame.duplicated(["user", "item"]).any():
        lines.frame["time"] = values.times(lines["time"], dates)
    else:
        lines.frame = lines.frame.drop(columns="time", errors="ignore")
    ratings = Ratings.from_lines(lines.frame, scale)
    if repeated := len(lines.frame) - len(ratings):
        kept = "latest" if "time" in lines else "highest expenditure, then its lowest rating, as there is no date"
        lines.report.notes.append(f"{repeated:,} lines rate an item again. Each pair keeps its {kept}.")
    return replace(ratings, report=lines.finish())


def kind_of(path: str, options: dict[str, str] | None = None) -> str:
    """A file holds ratings if it has a column of them, and lacks the prices or the dates of purchases."""
    options = options or {}
    if "rating" in options or "expenditure" in options:
        return "ratings"
    columns = open_table(path, options.values(), options.get("encoding", "utf-8-sig"), options.get("sheet")).columns
    has = {
        role: role in options or any(find_column([name], role, None, False) == 0 for name in columns)
        for role in ("rating", "price", "time")
    }
    priced = has["price"] or "items" in options or path.endswith(".inter")
    return "ratings" if has["rating"] and not (priced and has["time"]) else "purchases"
