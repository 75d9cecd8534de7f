"""The shapes that PriceBlend's evidence comes in. Each has a value for every customer of a block and every item."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricerec_core.kernels.scoring import add_gathered
from pricerec_core.shop.price_blend.statistics import Statistics


@dataclass(frozen=True)
class Histories:
    """A block of customers, with their rows of the `Statistics` of the same names."""

    times_bought: sparse.csr_array
    recent: sparse.csr_array
    rhythms: np.ndarray
    moment: np.ndarray

    @classmethod
    def of(cls, shop: Statistics, users: np.ndarray) -> "Histories":
        starts, ends = shop.recent.indptr[users], shop.recent.indptr[users + 1]
        pairs = np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])
        return cls(shop.times_bought[users], shop.recent[users], shop.rhythms[:, pairs], shop.moment[users])

    @classmethod
    def of_basket(cls, shop: Statistics, counts: sparse.csr_array) -> "Histories":
        """A new customer who has just bought this many of each item, together."""
        no_rhythm = np.zeros((len(shop.rhythms), counts.nnz), np.float32)
        return cls(counts, counts.sign(), no_rhythm, np.array([shop.trends.shape[1] - 1]))

    @cached_property
    def owned(self) -> sparse.csr_array:
        return self.times_bought.sign()

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.times_bought.indptr)

    @cached_property
    def pair_positions(self) -> np.ndarray:
        """By customer and item: the place of that pair among the block's pairs, or -1."""
        own = self.times_bought
        return sparse.csr_array((np.arange(1, own.nnz + 1), own.indices, own.indptr), own.shape).toarray() - 1


class Table(NamedTuple):
    """The value is `table[rows[customer], cells[item]]`, where None stands for the position itself."""

    table: np.ndarray
    cells: np.ndarray | None = None
    rows: np.ndarray | None = None

    def at(self, customers: np.ndarray, items: np.ndarray) -> np.ndarray:
        rows = customers if self.rows is None else self.rows[customers]
        return self.table.take(rows * self.table.shape[1] + (items if self.cells is None else self.cells[items]))

    def add_to(self, scores: np.ndarray, weights: np.ndarray) -> None:
        rows = np.arange(len(scores)) if self.rows is None else self.rows
        cells = None if self.cells is None else self.cells.astype(np.uint32)
        add_gathered(scores, weights, np.ascontiguousarray(self.table, np.float32), rows.astype(np.int64), cells)


class SomeItems(NamedTuple):
    """Values that hold for the chosen items. The others get zero."""

    values: Table
    is_chosen: np.ndarray

    def at(self, customers: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.values.at(customers, items) * self.is_chosen[items]

    def add_to(self, scores: np.ndarray, weights: np.ndarray) -> None:
        items = np.flatnonzero(self.is_chosen)
        scores[:, items] += weights[:, None] * self.values.at(np.arange(len(scores))[:, None], items)


class OwnItems(NamedTuple):
    """A value for each item that a customer has bought. The others get zero."""

    values: np.ndarray
    who: Histories

    def at(self, customers: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.append(self.values, 0)[self.who.pair_positions[customers, items]]

    def add_to(self, scores: np.ndarray, weights: np.ndarray) -> None:
        customers = np.repeat(np.arange(len(scores)), self.who.lengths)
        scores[customers, self.who.times_bought.indices] += weights[customers] * self.values


class Signal(NamedTuple):
    """One piece of evidence.

    Attributes:
        name: That of its weight.
        part: What an ablation removes it with.
        term: The words under which `explain` and the lists' reasons show it.
        prior: Its weight before any data.
    """

    name: str
    part: str
    term: str
    prior: float
    values: Table | SomeItems | OwnItems


class Weighted(NamedTuple):
    signal: Signal
    weights: np.ndarray  # by customer


def blend(terms: list[Weighted], shape: tuple[int, int]) -> np.ndarray:
    """The weighted sum, by customer and item."""
    scores = np.zeros(shape, np.float32)
    for signal, weights in terms:
        signal.values.add_to(scores, weights)
    return scores
