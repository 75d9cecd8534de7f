"""Each line's category, under one spelling and with no gaps."""

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import NO_CATEGORY
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import plain
from pricerec_core.shop.reading.lines import Lines


def one_spelling(category: pd.Series, column: str) -> pd.Series:
    """Names that differ only in case, spacing, letter width or a full stop become the commonest of them."""
    names = category.cat.categories.to_series()
    same = names.str.normalize("NFKC").str.casefold().str.split().str.join(" ").str.rstrip(".")
    if same.is_unique or plain(column).endswith("id"):  # ids may differ by case alone
        return category
    usual = category.value_counts().reindex(names.sort_values()).groupby(same).transform("idxmax")
    return category.map(usual).astype("category")


def merge_spellings(lines: Lines) -> None:
    """Give the lines' categories `one_spelling`, and report it."""
    typed = values.labels(lines["category"], ids=False)
    lines["category"] = merged = one_spelling(typed, lines.names["category"])
    if merged is not typed:
        others = pd.Index(typed.dropna().unique()).astype("str").difference(merged.cat.categories)
        examples = ", ".join(f"{other!r} as {merged[typed == other].iloc[0]!r}" for other in others[:3])
        lines.note(f"Other spellings of a category are merged with it: {len(others):,}, such as {examples}.")


def known_categories(lines: Lines) -> pd.Series:
    """An empty cell takes the category that the item has on other lines, if it has one."""
    if "category" not in lines:
        lines.note("There is no category column, so all items form one category.")
        return pd.Series(pd.Categorical.from_codes(np.zeros(len(lines), np.int8), [NO_CATEGORY]), lines.frame.index)
    category = lines["category"]
    if not category.hasnans:
        return category
    category = category.cat.set_categories(category.cat.categories.union([NO_CATEGORY])).cat.as_ordered()
    return category.fillna(category.groupby(lines["item"]).transform("min")).fillna(NO_CATEGORY)
