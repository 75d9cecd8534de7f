"""A shop's own export, as Purchases or Ratings. docs/your-data.md states the rules."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import NO_CATEGORY, Purchases
from pricerec_core.data.ratings import Ratings
from pricerec_core.data.report import Report
from pricerec_core.errors import require
from pricerec_core.shop.catalogue import read_products
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import (
    EITHER_PRICES,
    LINE_TOTALS,
    UNIT_PRICES,
    USUAL_NAMES,
    called,
    find_column,
    find_columns,
    option,
    plain,
)
from pricerec_core.shop.reading.latest import latest_facts
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.tables import Table, open_table

_UNDONE = ["refund", "refunded", "return", "returned", "cancelled", "canceled", "void", "voided"]


def _read(table: Table, given: dict[str, Any], required: Sequence[str], usual: Any = USUAL_NAMES) -> Lines:
    lines = Lines(table, find_columns(table.columns, given, required, usual=usual))
    lines.drop({f"no {role} id": lines[role].isna() for role in ("user", "item")})
    return lines


def _join_items(lines: Lines, products: Lines) -> None:
    """Take from the catalogue the price and the category, if the lines have none of their own."""
    rows = products.frame
    position = pd.Index(rows["item"]).get_indexer(lines["item"].cat.categories)[lines["item"].cat.codes]
    require((position >= 0).any(), "The two tables have no item id in common. Do their leading zeros differ?")
    if (position < 0).any():
        lines.note(f"{(position < 0).sum():,} lines are of items that the items' table lacks.")
    for role in ("price", "category"):
        if role in products and role not in lines:
            lines[role] = rows[role].array.take(position, allow_fill=True)
            lines.report.columns[role] = f"{products.names[role]} (items' table)"


def _unit_prices(lines: Lines, price_is: str | None) -> pd.Series:
    name = plain(lines.names.get("price", "unit price"))
    if price_is is None and name not in [*UNIT_PRICES.split(), "listprice"]:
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
    facts = {"price": price, "category": category}
    elsewhere = {
        role: name for role, name in facts.items() if items is not None and name and not called(table.columns, name)
    }
    given |= facts | dict.fromkeys(elsewhere, "") | {"name": None, "parent": None}
    usual = {**USUAL_NAMES, "status": ("financialstatus", "orderstatus", "status")}
    if find_column(table.columns, "quantity", quantity, False) is None:
        usual["price"] = (UNIT_PRICES, "listprice", EITHER_PRICES, LINE_TOTALS)
    lines = _read(table, given, ["user", "item", "time", *(["price"] if items is None else [])], usual)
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
    catalogue = None
    if items is not None:
        side = open_table(items, [item, price, category], encoding)
        key = lines.names["item"] if called(side.columns, lines.names["item"]) else None
        products = read_products(
            side, {"item": key, **elsewhere, **({"category": ""} if category == "" else {})}, decimal, currency
        )
        _join_items(lines, products)
        require("price" in lines, f"Neither table has a column of prices. Name it with {option('price')}.")
        catalogue = products.frame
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
    data = Purchases.from_lines(lines.frame)
    lines["list_price"] = lines["price"]
    for role in ("name", "parent"):
        if role in lines:
            lines[role] = values.labels(lines[role], ids=False)
    return replace(data, report=lines.finish(), latest=latest_facts(lines.frame, data.items, catalogue))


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
    lines = _read(table, given, ["user", "item", "rating"])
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
