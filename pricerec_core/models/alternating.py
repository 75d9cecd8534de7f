"""Alternating least squares, which fits every rating model that has factors.

With the items' vectors held still, each user's best vector is a ridge regression, and the other way round.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
lazy import torch
lazy from torch import Tensor

from pricerec_core.kernels.least_squares import Regressions, Side, solve_rows
from pricerec_core.models.devices import torch_device

USERS, ITEMS = 0, 1


@dataclass
class Columns:
    """One product in a prediction, such as P_i·Q_j. Each side is learned under its penalty, or fixed if it has none."""

    users: np.ndarray
    items: np.ndarray
    user_penalty: float | None = None
    item_penalty: float | None = None


class Factors:
    """Fits targets ≈ scale × (user vector · item vector), where the vectors are some `Columns` side by side.

    Args:
        user: The user of each rating.
        item: Its item.
        columns: Those that only users learn, then those that both learn, then those that only items learn.
            They become views of the two `tables`, and so follow the fit.
        per_rating: Whether a vector's penalty counts once for each of its ratings, or once.
        device: "cpu" solves with a kernel, and any other torch device with `solve_rows_plainly`.
        weights: How many times each rating counts towards a penalty.
    """

    def __init__(
        self,
        user: np.ndarray,
        item: np.ndarray,
        columns: list[Columns],
        per_rating: bool,
        device: str,
        weights: np.ndarray | None = None,
    ) -> None:
        self.codes, self.device = (user, item), device
        users = np.column_stack([part.users for part in columns]).astype(np.float32, order="C")
        items = np.column_stack([part.items for part in columns]).astype(np.float32, order="C")
        self.tables = users, items
        self.sides = Side.of(user, item, len(users)), Side.of(item, user, len(items))

        widths = [part.users.shape[1] for part in columns]
        for part, width, end in zip(columns, widths, np.cumsum(widths), strict=True):
            part.users, part.items = users[:, end - width : end], items[:, end - width : end]

        self.first_learned, self.penalties = [], []
        strengths = [part.user_penalty for part in columns], [part.item_penalty for part in columns]
        for codes, table, strength in zip(self.codes, self.tables, strengths, strict=True):
            by_column = np.repeat(np.array(strength, dtype=float), widths)
            is_learned = ~np.isnan(by_column)
            times = np.bincount(codes, weights, len(table)) if per_rating else np.ones(len(table))
            times = np.where(times > 0, times, 1)  # a row without ratings still needs a penalty, to send it to zero
            self.first_learned.append(int(is_learned.argmax()))
            self.penalties.append(np.outer(times, by_column[is_learned]).astype(np.float32))

    def aim(self, targets: np.ndarray, scales: np.ndarray | None = None) -> None:
        """Set each rating's target and scale."""
        self.targets = [side.arrange(targets) for side in self.sides]
        self.scales = [None if scales is None else side.arrange(scales) for side in self.sides]

    def solve(self, which: int, features: np.ndarray | None = None, by_rating: bool = False) -> float:
        """Solve for USERS or ITEMS, and return the squared error.

        `features` stands in for the other table. With `by_rating` it has a row for each rating.
        """
        side = self.sides[which]
        if by_rating:
            side = side._replace(partners=side.order.astype(np.uint32))
        other = np.ascontiguousarray(self.tables[1 - which] if features is None else features, np.float32)
        problem = Regressions(
            side,
            self.tables[which],
            other,
            self.targets[which],
            self.first_learned[which],
            self.penalties[which],
            self.scales[which],
        )
        return solve_rows(problem) if self.device == "cpu" else solve_rows_plainly(problem, self.device)

    def penalty(self) -> float:
        total = 0.0
        for table, first, penalties in zip(self.tables, self.first_learned, self.penalties, strict=True):
            learned = table[:, first : first + penalties.shape[1]]
            total += (penalties * learned**2).sum(dtype=float)
        return total

    def sweep(self) -> float:
        """Solve for users, then items. Returns the objective."""
        self.solve(USERS)
        return self.solve(ITEMS) + self.penalty()

    def products(self) -> np.ndarray:
        """Each rating's user vector · item vector."""
        return row_products(*self.tables, *self.codes)


def solve_rows_plainly(problem: Regressions, device: str) -> float:
    """What the kernel `solve_rows` does, in plain torch: x = (F'F + diag(penalties))⁻¹ F'y for every row."""
    side, own, other, targets, first, penalties, scales = problem
    learned = slice(first, first + penalties.shape[1])
    own[:, learned] = 0

    def on_device(values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float64, device=torch_device(device))

    features = on_device(other[side.partners] if scales is None else other[side.partners] * scales[:, None])
    row = on_device(np.repeat(np.arange(len(own)), np.diff(side.starts))).long()
    y = on_device(targets) - (features * on_device(own)[row]).sum(1)  # less what the fixed columns predict
    F = features[:, learned]

    def by_row(values: Tensor) -> Tensor:
        return values.new_zeros(penalties.shape).index_add(0, row, values)

    gram = torch.stack([by_row(F * column[:, None]) for column in F.T], dim=1)
    x = torch.linalg.solve(gram + torch.diag_embed(on_device(penalties)), by_row(F * y[:, None]))
    own[:, learned] = x.cpu().numpy()
    return (y - (F * x[row]).sum(1)).square().sum().item()


def row_products(users: np.ndarray, items: np.ndarray, user: np.ndarray, item: np.ndarray) -> np.ndarray:
    """The dot product of each pair's vectors, in pieces that stay in the CPU's cache."""
    users, items, products = np.ascontiguousarray(users), np.ascontiguousarray(items), np.empty(len(user))
    for first in range(0, len(user), 4096):
        piece = slice(first, first + 4096)
        products[piece] = np.einsum("nk,nk->n", users.take(user[piece], axis=0), items.take(item[piece], axis=0))
    return products


def ridge(features: np.ndarray, targets: np.ndarray, strength: float) -> tuple[np.ndarray, float]:
    """The weights that all ratings share, penalised once, and the objective that they reach."""
    gram = features.T @ features + strength * np.eye(features.shape[1])
    weights = np.linalg.solve(gram, features.T @ targets)
    return weights, np.square(targets - features @ weights).sum() + strength * weights @ weights


def descend(sweep: Callable[[], float], sweeps: int, tolerance: float) -> np.ndarray:
    """Repeat `sweep` until the objective falls by less than the share `tolerance`. Returns its values."""
    values = [sweep()]
    while len(values) < sweeps:
        values.append(sweep())
        if tolerance and values[-2] < values[-1] * (1 + tolerance):
            break
    return np.array(values)
