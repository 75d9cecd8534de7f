"""The evidence that PriceBlend weighs: for a block of customers, one number for every item, many times over."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricerec_core.kernels.scoring import add_gathered, bend, sparse_product
from pricerec_core.models.reasons import GOES_WITH_HISTORY, SELLS_WELL
from pricerec_core.shop.price_blend.statistics import (
    MOMENTS,
    PRICE_BANDS,
    Statistics,
    nearness,
    unit_vectors,
)

BOUGHT_NEXT = "often bought after their recent items"


class Histories(NamedTuple):
    """A row a customer. `recent` weights their nth-latest item by 1/n. `moment` is the time to predict for."""

    times_bought: sparse.csr_array
    recent: sparse.csr_array
    moment: np.ndarray

    def take(self, rows: np.ndarray) -> "Histories":
        return Histories(*(part[rows] for part in self))

    @classmethod
    def of_basket(cls, counts: sparse.csr_array) -> "Histories":
        """A new customer who has just bought this many of each item, together."""
        return cls(counts, counts.sign(), np.array([MOMENTS - 1]))


class Signal(NamedTuple):
    """`part` is what an ablation removes, `term` what `explain` shows, and `prior` the weight before any data.

    A customer's value for an item is `table[rows[customer], cells[item]]`, where None stands for the position itself.
    """

    part: str
    term: str
    prior: float
    table: np.ndarray
    cells: np.ndarray | None = None
    rows: np.ndarray | None = None

    def at(self, items: np.ndarray) -> np.ndarray:
        """The values for a row of items for each customer."""
        return self.of_pairs(np.arange(len(items))[:, None], items)

    def of_pairs(self, customers: np.ndarray, items: np.ndarray) -> np.ndarray:
        rows = customers if self.rows is None else self.rows[customers]
        return self.table.take(rows * self.table.shape[1] + (items if self.cells is None else self.cells[items]))

    def add_to(self, scores: np.ndarray, weight: float) -> None:
        rows = np.arange(len(scores)) if self.rows is None else self.rows
        cells = None if self.cells is None else self.cells.astype(np.uint32)
        add_gathered(
            scores, np.float32(weight), np.ascontiguousarray(self.table, np.float32), rows.astype(np.int64), cells
        )


def histories(shop: Statistics) -> Histories:
    return Histories(shop.times_bought, shop.recent, shop.moment)


def _scaled(matrix: sparse.csr_array, by_row: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(by_row.astype(np.float32), np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _shares(weights: sparse.csr_array) -> sparse.csr_array:
    return _scaled(weights, 1 / weights.sum(axis=1))


def likeness(shop: Statistics, who: Histories) -> list[np.ndarray]:
    """Three raw scores: EASE's, and one and two steps from the recent items along what is bought next."""
    head, own = shop.head, _shares(who.times_bought.sign())
    if len(head) == own.shape[1]:
        ease = np.ascontiguousarray(shop.ease.scores(own, shop.bought), np.float32)
    else:
        ease = np.zeros(own.shape, np.float32)
        for row, scores in zip(ease, shop.ease.scores(own[:, head], shop.bought), strict=True):
            row[head] = scores
    followers = shop.followers.indptr, shop.followers.indices, shop.followers.data
    one_step = sparse_product(_shares(who.recent).toarray(), *followers)
    return [ease, one_step, sparse_product(one_step, *followers)]


def _affinity(
    shop: Statistics, own: sparse.csr_array, cells: np.ndarray, size: int, caution: float, blur: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The log of how much more than the average customer each one buys from each cell, and the items' cells.

    Each run of `size` cells is judged by itself. A purchase also counts in the cells within about `blur`
    of its own, and `caution` average purchases are added to every history.
    """
    usual = np.bincount(cells, shop.buyers, (cells.max() // size + 1) * size).reshape(-1, size).astype(np.float32) + 0.1
    usual /= usual.sum(axis=1, keepdims=True)
    counts = sparse.csr_array((own.data, cells[own.indices], own.indptr), (own.shape[0], usual.size)).toarray()
    counts = counts.reshape(-1, size)
    totals = counts.sum(axis=1).reshape(own.shape[0], -1, 1)
    if blur:
        usual, counts = usual @ nearness(size, blur), counts @ nearness(size, blur)
    lift = (counts.reshape(-1, *usual.shape) / usual + caution) / (totals + caution)
    return np.log(lift).reshape(own.shape[0], -1), cells


def signals(shop: Statistics, who: Histories, repeats: bool) -> Iterator[Signal]:
    assert shop.units is not None
    terms = [("similar items", GOES_WITH_HISTORY), ("bought next", BOUGHT_NEXT), ("bought next", BOUGHT_NEXT)]
    for (part, term), prior, raw, unit in zip(terms, (0.4, 0.1, 0.4), likeness(shop, who), shop.units, strict=True):
        # A root and a logarithm between them can bend the raw score into the shape that the data asks for.
        root, shifted = bend(raw, 1 / unit)
        yield Signal(part, term, 0.1, root)
        yield Signal(part, term, prior, np.log(shifted, out=shifted))
    own = who.times_bought.sign()
    yield Signal("taste", "suits their broad taste", 0.5, unit_vectors(own @ shop.tastes, axis=1) @ shop.tastes.T)
    yield Signal("popularity", SELLS_WELL, 0.1, np.log1p(shop.buyers)[None], rows=0 * who.moment)
    for trend in shop.trends:
        yield Signal("trend", "sells more than usual at this time", 0.3, trend, rows=who.moment)
    category, level, levels = shop.item_categories, shop.item_levels, int(shop.level_count)
    for history in (own, _scaled(who.recent, np.diff(own.indptr) / who.recent.sum(axis=1))):
        yield Signal(
            "category", "from a category they favour", 0.1, *_affinity(shop, history, category, category.max() + 1, 5)
        )
    prices = {
        "at their price level in this category": (category * levels + level, levels, 2, levels / 10),
        "at their price level across categories": (level, levels, 3, levels / 10),
        "near the amounts they pay": (shop.item_bands, PRICE_BANDS, 3, 1.5),
    }
    for term, cells in prices.items():
        yield Signal("price", term, 0, *_affinity(shop, own, *cells))
    if repeats:
        for history in (own, who.times_bought.log1p(), who.recent.sqrt()):
            yield Signal("repeats", "they bought it before", 1, history.toarray())
