"""What the customers of one block have bought. All of PriceBlend's evidence is computed a block at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pricerec_core.shop.price_blend.statistics import Statistics


@dataclass(frozen=True)
class Histories:
    """Pairs of a customer and an item that they bought, customer after customer. Each customer has at least one."""

    item_count: int
    # By customer.
    lengths: np.ndarray
    moment: np.ndarray
    # By pair. All but the first are those of `Statistics`.
    items: np.ndarray
    times_bought: np.ndarray
    recent: np.ndarray
    rhythms: np.ndarray

    @classmethod
    def of(cls, shop: Statistics, users: np.ndarray) -> Histories:
        starts, ends = shop.bought.indptr[users], shop.bought.indptr[users + 1]
        pairs = np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])
        by_pair = shop.bought.indices[pairs], shop.times_bought.data[pairs], shop.recent.data[pairs]
        return cls(len(shop.buyers), ends - starts, shop.moment[users], *by_pair, shop.rhythms[:, pairs])

    @classmethod
    def of_basket(cls, shop: Statistics, counts: sparse.csr_array) -> Histories:
        """A new customer who has just bought this many of each item, together."""
        today = np.array([shop.trends.shape[1] - 1])
        no_rhythm = np.zeros((len(shop.rhythms), counts.nnz), np.float32)
        by_pair = counts.indices, counts.data, np.ones_like(counts.data)
        return cls(len(shop.buyers), np.array([counts.nnz]), today, *by_pair, no_rhythm)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.lengths), self.item_count

    @cached_property
    def customers(self) -> np.ndarray:
        """By pair."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def ones(self) -> np.ndarray:
        return np.ones(len(self.items), np.float32)

    @cached_property
    def starts(self) -> np.ndarray:
        """The place of each customer's first pair, and then the number of pairs."""
        return np.append(0, self.lengths.cumsum()).astype(self.items.dtype)

    @cached_property
    def pair_positions(self) -> np.ndarray:
        """By customer and item: the place of that pair, or -1."""
        positions = np.full(self.shape, -1, np.int32)
        positions[self.customers, self.items] = np.arange(len(self.items))
        return positions

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """A value for each pair, laid out by customer and item."""
        return sparse.csr_array((values, self.items, self.starts), self.shape)

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Each pair's value over the sum of its customer's."""
        return values / np.add.reduceat(values, self.starts[:-1])[self.customers]

    def sums(self, values: np.ndarray, cells: np.ndarray, size: int) -> np.ndarray:
        """The pairs' values, summed by customer and cell. `cells` gives each item one of `size`."""
        sums = np.zeros(len(self.lengths) * size, np.float32)
        np.add.at(sums, self.customers * size + cells[self.items], values)
        return sums.reshape(-1, size)
