"""EASE: a ridge regression of each item on all the others (Steck, 2019)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.kernels.gram import inverse_gram
from pricerec_core.models.fitted import FittedRecord
from pricerec_core.models.item_to_item import ItemToItem
from pricerec_core.models.reasons import strongest_partner
from pricerec_core.models.settings import setting

# EASE inverts a dense matrix of this many rows at most, which takes 6.4 GB.
MAX_EASE_ROWS = 40_000


@dataclass(frozen=True)
class EASESolution:
    """The weights B = I - P / diag(P), where P = (X'X + λI)⁻¹ and X has a row of purchases for each user.

    Where users are fewer than items, the smaller `user_inverse` = (XX' + λI)⁻¹ is kept in place of P. By the
    Woodbury identity λP = I - X' user_inverse X. B has only ratios of P's entries, so λP serves as well as P.
    """

    diagonal: np.ndarray
    item_inverse: np.ndarray | None = None
    user_inverse: np.ndarray | None = None

    @classmethod
    def solve(cls, X: sparse.csr_array, penalty: float) -> EASESolution:
        users, items = X.shape
        buyers = X.T.tocsr()
        if items <= users:
            P = inverse_gram(buyers, penalty)
            return cls(P.diagonal().copy(), item_inverse=P)
        inverse = inverse_gram(X, penalty)
        blocks = (buyers[first : first + 1024] for first in range(0, items, 1024))
        leverage = np.concatenate([block.multiply(block @ inverse).sum(axis=1) for block in blocks])
        return cls(1 - leverage, user_inverse=inverse)

    def times_P(self, baskets: sparse.csr_array, X: sparse.csr_array) -> np.ndarray:
        if self.item_inverse is not None:
            return baskets @ self.item_inverse
        dense = baskets.toarray()
        return dense - (X @ dense.T).T @ self.user_inverse @ X

    def scores(self, baskets: sparse.csr_array, X: sparse.csr_array) -> np.ndarray:
        """`baskets` times B."""
        return baskets.toarray() - self.times_P(baskets, X) / self.diagonal

    def weights(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """B's entries, pair by pair. They are at hand only if P was kept."""
        assert self.item_inverse is not None
        return (sources != targets) * -self.item_inverse[targets, sources] / self.diagonal[targets]


class EASE(ItemToItem):
    """S = X B, where B's column for an item predicts it from all the other items.

    Args:
        penalty: The ridge penalty λ.
    """

    penalty: float = setting(500.0, ge=1e-6)

    search_space: ClassVar = {"penalty": (5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4)}

    solution = FittedRecord(EASESolution)

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        users, items = len(train.users), len(train.items)
        require(
            min(users, items) <= MAX_EASE_ROWS,
            f"EASE would need {4 * min(users, items) ** 2 / 1e9:.1f} GB for {users:,} users and {items:,} items. "
            f"One of the two must be at most {MAX_EASE_ROWS:,}: filter with k_core, or use PriceBlend.",
        )
        self.solution = EASESolution.solve(train.matrix(), self.penalty)

    def scores_of(self, baskets: sparse.csr_array) -> np.ndarray:
        return self.solution.scores(baskets, self.known.bought)

    def partners(self, baskets: sparse.csr_array, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        if self.solution.item_inverse is None:
            return super().partners(baskets, rows, items)
        return strongest_partner(baskets, rows, items, self.solution.weights)

    def weights_towards(self, item: int) -> np.ndarray:
        X = self.known.bought
        only_this_item = sparse.eye_array(1, X.shape[1], k=item, dtype=np.float32, format="csr")
        (column,) = self.solution.times_P(only_this_item, X)  # P is symmetric
        weights = -column / self.solution.diagonal[item]
        weights[item] = 0
        return weights
