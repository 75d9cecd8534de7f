"""Alternating least squares on a table of user vectors and a table of item vectors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pricerec_core.training.least_squares import Side, solve_rows


class Columns(NamedTuple):
    """Matching columns of the two tables. Each side is learned under a penalty, or fixed if that is None."""

    users: np.ndarray
    items: np.ndarray
    user_penalty: float | None
    item_penalty: float | None


class Factors:
    """Fits targets ≈ scale × (user vector · item vector).

    `columns` lists those that only users learn, then those that both learn, then those that only items
    learn. With `per_rating`, a vector's penalty counts once for each of its ratings, times their `weights`.
    """

    def __init__(
        self,
        user: np.ndarray,
        item: np.ndarray,
        columns: list[Columns],
        per_rating: bool,
        weights: np.ndarray | None = None,
    ) -> None:
        self.codes = user, item
        self.tables = [
            np.column_stack(parts).astype(np.float32, order="C") for parts in list(zip(*columns, strict=True))[:2]
        ]
        self.sides = [Side.of(self.codes[n], self.codes[1 - n], len(self.tables[n])) for n in (0, 1)]
        self.first, self.penalties = [], []
        for n, table in enumerate(self.tables):
            each = np.concatenate([np.full(part.users.shape[1], part[2 + n], float) for part in columns])
            times = np.bincount(self.codes[n], weights, len(table)) if per_rating else np.ones(len(table))
            self.first.append(int(np.isfinite(each).argmax()))
            # A row without ratings still needs a penalty, which sends it to zero.
            self.penalties.append(np.outer(np.where(times > 0, times, 1), each[np.isfinite(each)]).astype(np.float32))

    def aim(self, targets: np.ndarray, scales: np.ndarray | None = None) -> None:
        self.targets = [side.arrange(targets) for side in self.sides]
        self.scales = [None if scales is None else side.arrange(scales) for side in self.sides]

    def solve(self, n: int, features: np.ndarray | None = None, by_rating: bool = False) -> float:
        """Solve for users (0) or items (1). `features` stands in for the other table, perhaps with a row a rating."""
        side, other = self.sides[n], np.ascontiguousarray(self.tables[1 - n] if features is None else features, "f4")
        if by_rating:
            side = side._replace(partners=side.order.astype(np.uint32))
        return solve_rows(
            side, self.tables[n], other, self.targets[n], self.first[n], self.penalties[n], self.scales[n]
        )

    def penalty(self) -> float:
        parts = zip(self.tables, self.first, self.penalties, strict=True)
        return sum(
            (each * table[:, first : first + each.shape[1]] ** 2).sum(dtype=float) for table, first, each in parts
        )

    def sweep(self) -> float:
        """Solve for users, then items. Returns the objective."""
        self.solve(0)
        return self.solve(1) + self.penalty()

    def products(self) -> np.ndarray:
        return row_products(self.tables[0], self.tables[1], *self.codes)


def row_products(users: np.ndarray, items: np.ndarray, user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """The dot product of each pair's vectors, in pieces that stay in the CPU's cache."""
    products = np.empty(len(user))
    for first in range(0, len(user), 4096):
        piece = slice(first, first + 4096)
        products[piece] = np.einsum("nk,nk->n", users.take(user[piece], axis=0), items.take(item[piece], axis=0))
    return products


def descend(sweep: Callable[[], float], sweeps: int, tolerance: float) -> np.ndarray:
    """Repeat `sweep` until the objective falls by less than the share `tolerance`. Returns its values."""
    values = [sweep()]
    while len(values) < sweeps and not (tolerance and len(values) > 1 and values[-2] < values[-1] * (1 + tolerance)):
        values.append(sweep())
    return np.array(values)
