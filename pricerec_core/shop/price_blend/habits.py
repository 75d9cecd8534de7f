"""The evidence that needs no sale of the item itself: a customer's habits of category and price."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.prices import quantize
from pricerec_core.models.reasons import IS_NEW
from pricerec_core.shop.price_blend.evidence import Histories, Signal, SomeItems, Table
from pricerec_core.shop.price_blend.signals import scaled

PRICE_BANDS, UNKNOWN = 20, -1


@dataclass(frozen=True)
class Shelving:
    """Where each item stands, by category and price. Any of these may be `UNKNOWN` for a new product."""

    item_categories: np.ndarray
    item_levels: np.ndarray  # of price, within the category
    item_bands: np.ndarray  # of price, across all categories
    item_price_points: np.ndarray  # shared by the items of one category that cost just the same
    level_count: np.ndarray

    @classmethod
    def of(cls, categories: np.ndarray, prices: np.ndarray, levels: np.ndarray, level_count: int) -> "Shelving":
        level_count = max(level_count, levels.max() + 1)
        return cls(categories, levels, _bands(prices, prices), price_points(categories, prices), np.array(level_count))

    def beside(self, own_prices: np.ndarray, categories: np.ndarray, prices: np.ndarray) -> "Shelving":
        """Where new products with these categories and prices would stand among this shelving's items."""
        has_price = ~np.isnan(prices)
        levels = np.full(len(prices), UNKNOWN)
        for category in np.unique(categories[categories != UNKNOWN]):
            # A new product gets the level of the next dearer item in its category, or else of the dearest.
            members = np.flatnonzero(self.item_categories == category)
            members = members[np.argsort(own_prices[members])]
            new = has_price & (categories == category)
            levels[new] = self.item_levels[members.take(np.searchsorted(own_prices[members], prices[new]), mode="clip")]
        bands = np.where(has_price, _bands(prices, own_prices), UNKNOWN)
        # The shelving's own points come first, and so keep their numbers.
        points = price_points(np.r_[self.item_categories, categories], np.r_[own_prices, prices])[len(own_prices) :]
        return Shelving(categories, levels, bands, points, self.level_count)

    @property
    def levels_in_category(self) -> np.ndarray:
        cells = self.item_categories * self.level_count + self.item_levels
        return np.where(self.item_levels == UNKNOWN, UNKNOWN, cells)


def _bands(prices: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return quantize(prices, reference, PRICE_BANDS, "rank")


def price_points(categories: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """A number for each distinct pair of category and price, in the order in which they first come."""
    price_codes, _ = pd.factorize(prices.round(2), use_na_sentinel=False)
    return pd.factorize(price_codes * (categories.max() + 2) + categories + 1)[0]


def _nearness(count: int, width: float) -> np.ndarray:
    return np.exp(-np.abs(np.subtract.outer(np.arange(count), np.arange(count))) / width).astype(np.float32)


def _counts(history: sparse.csr_array, cells: np.ndarray, size: int) -> np.ndarray:
    return sparse.csr_array((history.data, cells[history.indices], history.indptr), (history.shape[0], size)).toarray()


def lift(
    buyers: np.ndarray, history: sparse.csr_array, cells: np.ndarray, size: int, caution: float, blur: float = 0
) -> np.ndarray:
    """By customer and cell: the log of how much more than the average customer they buy from it.

    Args:
        buyers: Of each item.
        history: By customer and item, what was bought.
        cells: Of each item.
        size: Each run of this many cells is judged by itself.
        caution: This many average purchases are added to every history.
        blur: A purchase also counts in the cells within about this distance of its own.
    """
    runs = cells.max() // size + 1
    usual = np.bincount(cells, buyers, runs * size).reshape(runs, size).astype(np.float32) + 0.1
    usual /= usual.sum(axis=1, keepdims=True)
    counts = _counts(history, cells, runs * size).reshape(-1, size)
    totals = counts.sum(axis=1).reshape(-1, runs, 1)
    if blur:
        usual, counts = usual @ _nearness(size, blur), counts @ _nearness(size, blur)
    ratios = (counts.reshape(-1, runs, size) / usual + caution) / (totals + caution)
    return np.log(ratios).reshape(history.shape[0], -1)


class _Habit(NamedTuple):
    name: str
    part: str
    term: str
    table: np.ndarray  # by customer and cell
    cells: np.ndarray  # of the items to score


def _habits(buyers: np.ndarray, shelving: Shelving, who: Histories, scored: Shelving) -> Iterator[_Habit]:
    categories, levels = shelving.item_categories, int(shelving.level_count)
    lately = scaled(who.recent, who.lengths / who.recent.sum(axis=1))
    for name, history in {"category": who.owned, "category, lately": lately}.items():
        table = lift(buyers, history, categories, categories.max() + 1, caution=5)
        yield _Habit(name, "category", "from a category they favour", table, scored.item_categories)

    table = lift(buyers, who.owned, shelving.levels_in_category, levels, caution=2, blur=levels / 10)
    yield _Habit(
        "level in category", "price", "at their price level in this category", table, scored.levels_in_category
    )
    table = lift(buyers, who.owned, shelving.item_levels, levels, caution=3, blur=levels / 10)
    yield _Habit("level", "price", "at their price level across categories", table, scored.item_levels)
    table = lift(buyers, who.owned, shelving.item_bands, PRICE_BANDS, caution=3, blur=1.5)
    yield _Habit("amount", "price", "near the amounts they pay", table, scored.item_bands)
    table = np.log1p(_counts(who.owned, shelving.item_price_points, shelving.item_price_points.max() + 1))
    yield _Habit("price point", "price", "costs just what they paid in this category", table, scored.item_price_points)


def habit_signals(
    buyers: np.ndarray, shelving: Shelving, who: Histories, new_products: Shelving | None = None
) -> Iterator[Signal]:
    """For the shelving's own items or, if given, for new products beside them.

    Each habit has a second weight for the items without sales, of which nothing else is known.
    """
    scored = new_products or shelving
    is_new = np.ones(len(scored.item_levels), bool) if new_products else buyers == 0
    for name, part, term, table, cells in _habits(buyers, shelving, who, scored):
        if new_products:  # one more column, of zeros, stands for every cell that the shop has not had
            spare = table.shape[1]
            table, cells = np.pad(table, [(0, 0), (0, 1)]), np.where(cells == UNKNOWN, spare, cells.clip(max=spare))
        values = Table(table, cells)
        yield Signal(name, part, term, 0.1 if part == "category" else 0, values)
        yield Signal(f"{name}, if new", part, term, 0, SomeItems(values, is_new))
    ones = Table(np.ones((1, len(is_new)), np.float32), rows=np.zeros_like(who.moment))
    yield Signal("new", "new products", IS_NEW, 0, SomeItems(ones, is_new))
