"""A user's own file of reviews, as Ratings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pricerec_core.data.ratings import Ratings
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import find_columns, has_column
from pricerec_core.shop.reading.identities import lower_emails
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.tables import Source, open_table
from pricerec_core.shop.reading.times import parse_times


def read_ratings(
    source: Source,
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
    """Read reviews. Files, ids, amounts and dates follow the rules of `read_purchases`.

    Args:
        source: A file, a list of files with the same columns, or a DataFrame.
        user: The reviewer's column.
        item: The column of what is reviewed.
        rating: The rating's column.
        expenditure: The column of what the reviewer spent, or "" for none.
        time: The date's column, by which a reviewer's latest rating of an item is kept.
        currency_column: The currency's column.
        scale: The lowest and highest possible ratings. By default, those that occur.
        dates: "day-first", "month-first", a format such as "%d.%m.%Y", or a unit: "s", "ms" or "D".
        decimal: The decimal mark, "." or ",", where no number shows it.
        currency: The currency to keep, of several.
        encoding: The text's encoding.
        sheet: The sheet of a workbook.
    """
    given = {
        "user": user,
        "item": item,
        "rating": rating,
        "expenditure": expenditure,
        "time": time,
        "currency": currency_column,
    }
    table = open_table(source, given.values(), encoding, sheet)
    lines = Lines(table, find_columns(table.columns, given, ["user", "item", "rating"]))
    lines["user"] = lower_emails(lines["user"])
    lines.drop({f"no {role} id": lines[role].isna() for role in ("user", "item")})
    lines["rating"] = values.amounts(lines["rating"], decimal)[0]
    lines.drop({"no rating": lines["rating"].isna()})
    if "expenditure" in lines:
        lines.parse_money("expenditure", decimal, currency)
        lines.drop({"a negative expenditure": lines["expenditure"] < 0})
    else:
        lines["expenditure"] = np.nan
        lines.note("There is no expenditure column, so only models that ignore spending can be fitted.")
    if "time" in lines and lines.frame.duplicated(["user", "item"]).any():
        lines["time"] = parse_times(lines["time"], dates)
    else:
        lines.frame = lines.frame.drop(columns="time", errors="ignore")
    ratings = Ratings.from_lines(lines.frame, scale)
    if repeated := len(lines) - len(ratings):
        kept = "latest" if "time" in lines else "highest expenditure, then its lowest rating, as there is no date"
        lines.note(f"{repeated:,} lines rate an item again. Each pair keeps its {kept}.")
    return replace(ratings, report=lines.finish())


def kind_of(path: str, options: Mapping[str, Any] | None = None) -> str:
    """A file holds ratings if it has a column of them, and lacks the prices or the dates of purchases."""
    options = options or {}
    if "rating" in options or "expenditure" in options:
        return "ratings"
    columns = open_table(path, options.values(), options.get("encoding", "utf-8-sig"), options.get("sheet")).columns
    has = {role: role in options or has_column(columns, role) for role in ("rating", "price", "time")}
    priced = has["price"] or "items" in options or path.endswith(".inter")
    dated = has["time"] or "orders" in options
    return "ratings" if has["rating"] and not (priced and dated) else "purchases"
