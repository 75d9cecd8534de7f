"""Training triples for the BPR loss."""

import numpy as np
from numba import njit
from scipy import sparse

from pricerec_core.errors import require


@njit(cache=True)
def _nth_free(user: np.ndarray, nth: np.ndarray, starts: np.ndarray, avoided: np.ndarray) -> np.ndarray:
    """The nth item that each user does not avoid, by bisection on how many of theirs come before it."""
    items = np.empty(len(user), np.int32)
    for pair in range(len(user)):
        first = starts[user[pair]]
        skipped, width = 0, starts[user[pair] + 1] - first
        while width:
            half = width // 2
            is_before = avoided[np.uint64(first + skipped + half)] - (skipped + half) <= nth[pair]
            skipped, width = skipped + is_before * (width - half), half
        items[pair] = nth[pair] + skipped
    return items


class TripleSampler:
    """Pairs each purchase with one item drawn uniformly from those that its user must not avoid.

    The draw is exact, with no rejection loop, so a user who bought nearly everything costs no more.
    """

    def __init__(self, bought: sparse.csr_array, avoided: sparse.csr_array) -> None:
        self.avoided = avoided.sorted_indices()
        free = avoided.shape[1] - np.diff(avoided.indptr)
        user, item = bought.nonzero()
        has_negative = free[user] > 0
        require(has_negative.any(), "Every user has bought every item, so there is nothing to rank against.")
        self.triples = np.stack([user, item, item], axis=1, dtype=np.int32)[has_negative]
        self.choices = free[self.triples[:, 0]]

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One epoch of (user, bought item, other item) rows, in random order."""
        nth = rng.integers(self.choices)
        self.triples[:, 2] = _nth_free(self.triples[:, 0], nth, self.avoided.indptr, self.avoided.indices)
        return self.triples.take(rng.permutation(len(self.triples)), axis=0)
