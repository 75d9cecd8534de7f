"""Two simple baselines that score an item by the items that a user already has."""

from typing import Any, ClassVar

import numpy as np
from scipy import linalg, sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.models.base import setting
from pricerec_core.models.ranker import Ranker
from pricerec_core.models.top_items import Candidates, top_items

# EASE inverts a dense matrix of this many rows at most, which takes 6.4 GB.
MAX_EASE_ROWS = 40_000


class ItemToItem(Ranker):
    """A score that is a sum over the user's items."""

    def weights_towards(self, item: int) -> np.ndarray:
        raise NotImplementedError

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        weights, own = self.weights_towards(item), self.learned["bought"][[user]].indices
        return {f"bought {self.learned['items'][source]}": weights[source] for source in own[np.argsort(-weights[own])]}


class ItemKNN(ItemToItem):
    """The sum, over the user's items, of their similarity to the candidate.

    Similarity is shared buyers / (sqrt(buyers of one × buyers of the other) + `shrink`). Each bought
    item passes a score only to its `neighbours` most similar items.
    """

    neighbours: int = setting(500, least=1)
    shrink: float = setting(100.0)

    search_space: ClassVar = {
        "shrink": (0.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0),
        "neighbours": (10, 20, 50, 100, 200, 500, 1000, 2000, 5000),
    }

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any]:
        bought = train.matrix()
        buyers, count = bought.T.tocsr(), len(train.items)
        norms = np.sqrt(bought.sum(axis=0).clip(min=1))

        def similarity(items: np.ndarray) -> np.ndarray:
            return (buyers[items] @ bought).toarray() / (np.outer(norms[items], norms) + np.float32(self.shrink))

        others = Candidates(sparse.eye_array(count, format="csr"))
        (top,) = top_items(similarity, np.arange(count), [others], self.learned["tie_order"], self.neighbours)
        similar = (top.items >= 0) & (top.scores > 0)
        parts = top.scores[similar], top.items[similar], np.r_[0, np.cumsum(similar.sum(axis=1))].astype(np.int32)
        return {"similarity": sparse.csr_array(parts, (count, count))}

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return (self.learned["bought"][users] @ self.learned["similarity"]).toarray()

    def weights_towards(self, item: int) -> np.ndarray:
        return self.learned["similarity"][:, [item]].toarray().ravel()


def inverse_gram(rows: sparse.csr_array, penalty: float) -> np.ndarray:
    """(rows rows' + penalty I)⁻¹, made and inverted in one dense matrix."""
    count, columns = rows.shape[0], rows.T.tocsr()
    gram = np.empty((count, count), np.float32)
    for first in range(0, count, 1024):
        (rows[first : first + 1024] @ columns).toarray(out=gram[first : first + 1024])
    gram[np.diag_indices(count)] += penalty
    factor, failed = linalg.lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
    require(not failed, f"A penalty of {penalty} is too small to solve this data. Raise penalty.")
    inverse = linalg.lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    for first in range(0, count, 256):
        last = first + 256
        inverse[last:, first:last] = inverse[first:last, last:].T
        corner = inverse[first:last, first:last]
        corner[:] = np.triu(corner) + np.triu(corner, 1).T
    return inverse


def solve_ease(bought: sparse.csr_array, penalty: float) -> dict[str, np.ndarray]:
    """The inverse of the smaller Gram matrix, and the diagonal of P."""
    buyers, (users, items) = bought.T.tocsr(), bought.shape
    if items <= users:
        inverse = inverse_gram(buyers, penalty)
        return {"item_inverse": inverse, "diagonal": inverse.diagonal().copy()}
    inverse = inverse_gram(bought, penalty)
    blocks = (buyers[first : first + 1024] for first in range(0, items, 1024))
    leverage = np.concatenate([block.multiply(block @ inverse).sum(axis=1) for block in blocks])
    # P is (I - X' inverse X) / penalty. The scores are ratios of its entries, so the penalty cancels.
    return {"user_inverse": inverse, "diagonal": 1 - leverage}


def ease_scores(solution: dict[str, Any], bought: sparse.csr_array, baskets: sparse.csr_array) -> np.ndarray:
    """`baskets` times B, for the `solution` that was found on `bought`."""
    own = baskets.toarray()
    if "item_inverse" in solution:
        return own - baskets @ solution["item_inverse"] / solution["diagonal"]
    return own - (own - (bought @ own.T).T @ solution["user_inverse"] @ bought) / solution["diagonal"]


class EASE(ItemToItem):
    """A ridge regression of each item on all the others (Steck, 2019): S = X B.

    With P = (X'X + `penalty` I)⁻¹, B = I - P / diag(P). Where users are fewer than items, the same
    scores come from the smaller user-by-user matrix, by the Woodbury identity.
    """

    penalty: float = setting(500.0, least=1e-6)

    search_space: ClassVar = {"penalty": (5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4)}

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any]:
        users, items = len(train.users), len(train.items)
        require(
            min(users, items) <= MAX_EASE_ROWS,
            f"EASE would need {4 * min(users, items) ** 2 / 1e9:.1f} GB for {users:,} users and {items:,} items. "
            f"One of the two must be at most {MAX_EASE_ROWS:,}: filter with k_core, or use PriceBlend.",
        )
        return solve_ease(train.matrix(), self.penalty)

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return ease_scores(self.learned, self.learned["bought"], self.learned["bought"][users])

    def weights_towards(self, item: int) -> np.ndarray:
        learned, bought = self.learned, self.learned["bought"]
        if "item_inverse" in learned:
            column = learned["item_inverse"][item]
        else:
            column = -(bought[:, [item]].T @ learned["user_inverse"] @ bought).ravel()
        return np.where(np.arange(len(column)) == item, 0, -column / learned["diagonal"][item])
