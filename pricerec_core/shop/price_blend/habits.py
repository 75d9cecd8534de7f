"""The evidence that needs no sale of the item itself: a customer's habits of category and price."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pricerec_core.data.prices import quantize
from pricerec_core.models.reasons import IS_NEW
from pricerec_core.shop.price_blend.evidence import ByShelf, ForEverybody, Signal, SomeItems, Table
from pricerec_core.shop.price_blend.histories import Histories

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
    def of(cls, categories: np.ndarray, prices: np.ndarray, levels: np.ndarray, level_count: int) -> Shelving:
        level_count = max(level_count, levels.max() + 1)
        return cls(categories, levels, _bands(prices, prices), price_points(categories, prices), np.array(level_count))

    def beside(self, own_prices: np.ndarray, categories: np.ndarray, prices: np.ndarray) -> Shelving:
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

    @cached_property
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


class Lift:
    """The log of how much more than the average customer somebody buys from each cell.

    Args:
        buyers: Of each item.
        cells: Of each item.
        size: Each run of this many cells is judged by itself.
        caution: This many average purchases are added to every history.
        blur: A purchase also counts in the cells within about this distance of its own.
    """

    def __init__(self, buyers: np.ndarray, cells: np.ndarray, size: int, caution: float, blur: float = 0) -> None:
        self.cells, self.size, self.caution = cells, size, caution
        self.nearness = _nearness(size, blur) if blur else None
        runs = cells.max() // size + 1
        sales = np.bincount(cells, buyers, runs * size).reshape(runs, size).astype(np.float32) + 0.1
        self.usual = self._blurred(sales / sales.sum(axis=1, keepdims=True))

    def _blurred(self, runs: np.ndarray) -> np.ndarray:
        return runs if self.nearness is None else runs @ self.nearness

    def of(self, who: Histories, weights: np.ndarray) -> np.ndarray:
        """By customer and cell, given what each of their purchases counts for."""
        counts = who.sums(weights, self.cells, self.usual.size).reshape(-1, self.size)
        totals = counts.sum(axis=1).reshape(len(who.lengths), -1, 1)
        over_usual = self._blurred(counts).reshape(-1, *self.usual.shape) / self.usual
        return np.log((over_usual + self.caution) / (totals + self.caution)).reshape(len(who.lengths), -1)


class Shelves(NamedTuple):
    """The items to score, in groups that are alike in category, level, band and whether they have sold."""

    shelving: Shelving
    is_unsold: np.ndarray
    of_item: np.ndarray
    first_item: np.ndarray  # of each shelf

    @classmethod
    def of(cls, shelving: Shelving, is_unsold: np.ndarray) -> Shelves:
        facts = np.array([shelving.item_categories, shelving.item_levels, shelving.item_bands, is_unsold]) - UNKNOWN
        kinds = np.ravel_multi_index(facts, facts.max(axis=1) + 1)
        _, first_item, of_item = np.unique(kinds, return_index=True, return_inverse=True)
        return cls(shelving, is_unsold, of_item.astype(np.uint32), first_item)


def _looked_up(table: np.ndarray, cells: np.ndarray) -> Table:
    """A new product may be in a cell that the shop has never had. One more column, of zeros, stands for those."""
    is_strange = (cells == UNKNOWN) | (cells >= table.shape[1])
    if not is_strange.any():
        return Table(table, cells)
    return Table(np.pad(table, [(0, 0), (0, 1)]), np.where(is_strange, table.shape[1], cells))


class Habits:
    """Holds customers' histories against what the shop sells in general, given the buyers of each item."""

    def __init__(self, buyers: np.ndarray, shelving: Shelving) -> None:
        self.own_items = Shelves.of(shelving, buyers == 0)
        categories, levels = shelving.item_categories, int(shelving.level_count)
        self.category = Lift(buyers, categories, categories.max() + 1, caution=5)
        self.level_in_category = Lift(buyers, shelving.levels_in_category, levels, caution=2, blur=levels / 10)
        self.level = Lift(buyers, shelving.item_levels, levels, caution=3, blur=levels / 10)
        self.amount = Lift(buyers, shelving.item_bands, PRICE_BANDS, caution=3, blur=1.5)
        self._last_new: tuple[bytes, Shelves] | None = None

    def shelves_of_new(self, own_prices: np.ndarray, categories: np.ndarray, prices: np.ndarray) -> Shelves:
        """Every block of customers asks about the same new products, so the last answer is kept."""
        asked, last = categories.tobytes() + prices.tobytes(), self._last_new
        if last is None or last[0] != asked:
            shelving = self.own_items.shelving.beside(own_prices, categories, prices)
            last = self._last_new = asked, Shelves.of(shelving, np.ones(len(prices), bool))
        return last[1]

    def signals(self, who: Histories, new_products: Shelves | None = None) -> Iterator[Signal]:
        """For the shop's own items or, if given, for new products beside them.

        Each habit has a second weight for the items without sales, of which nothing else is known.
        """
        shelves = new_products or self.own_items
        scored, is_unsold = shelves.shelving, shelves.is_unsold

        def by_shelf(name: str, part: str, term: str, table: np.ndarray, cells: np.ndarray) -> Iterator[Signal]:
            values = _looked_up(table, cells[shelves.first_item])
            if_unsold = SomeItems(values, is_unsold[shelves.first_item])
            yield Signal(name, part, term, 0.1 if part == "category" else 0, ByShelf(values, shelves.of_item))
            yield Signal(f"{name}, if new", part, term, 0, ByShelf(if_unsold, shelves.of_item))

        lately = who.shares(who.recent) * who.lengths[who.customers].astype(np.float32)
        for name, weights in {"category": who.ones, "category, lately": lately}.items():
            table = self.category.of(who, weights)
            yield from by_shelf(name, "category", "from a category they favour", table, scored.item_categories)
        table, term = self.level_in_category.of(who, who.ones), "at their price level in this category"
        yield from by_shelf("level in category", "price", term, table, scored.levels_in_category)
        table, term = self.level.of(who, who.ones), "at their price level across categories"
        yield from by_shelf("level", "price", term, table, scored.item_levels)
        table, term = self.amount.of(who, who.ones), "near the amounts they pay"
        yield from by_shelf("amount", "price", term, table, scored.item_bands)

        values = _looked_up(self._log_counts_of_price_points(who), scored.item_price_points)
        term = "costs just what they paid in this category"
        yield Signal("price point", "price", term, 0, values)
        yield Signal("price point, if new", "price", term, 0, SomeItems(values, is_unsold))
        yield Signal("new", "new products", IS_NEW, 0, ForEverybody(is_unsold.astype(np.float32)))

    def _log_counts_of_price_points(self, who: Histories) -> np.ndarray:
        points = self.own_items.shelving.item_price_points
        table = who.sums(who.ones, points, points.max() + 1)
        paid = who.customers, points[who.items]  # the other cells are 0, as ln(1 + 0) is
        table[paid] = np.log1p(table[paid])
        return table
