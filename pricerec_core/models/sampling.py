"""Training triples for the BPR loss."""

import numpy as np
from scipy import sparse

from pricerec_core.errors import require


class TripleSampler:
    """Pairs each purchase with one item drawn uniformly from those that are free for its user.

    The draw is exact, with no rejection loop, so a user who bought nearly everything costs no more.

    Args:
        bought: The purchases, with a row a user.
        avoided: The items that are never drawn for each user. The others are free.
    """

    def __init__(self, bought: sparse.csr_array, avoided: sparse.csr_array) -> None:
        avoided = avoided.sorted_indices()
        users, items = avoided.shape
        avoided_counts = np.diff(avoided.indptr)
        user, item = bought.nonzero()
        has_negative = avoided_counts[user] < items
        require(has_negative.any(), "Every user has bought every item, so there is nothing to rank against.")
        self.user, self.item = user[has_negative], item[has_negative]

        # Number all the free items, user after user. Each avoided item then has a count of free ones before it.
        free_counts = items - avoided_counts.astype(np.int64)
        self.choices = free_counts[self.user]
        self.first_free = (np.cumsum(free_counts) - free_counts)[self.user]
        self.first_avoided = avoided.indptr[self.user]
        row_starts = np.repeat(np.arange(users, dtype=np.int64) * items, avoided_counts)
        self.free_before = row_starts + avoided.indices - np.arange(len(row_starts))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One epoch of (user, bought item, other item) rows, in random order."""
        nth_free = rng.integers(self.choices)
        skipped = np.searchsorted(self.free_before, self.first_free + nth_free, side="right") - self.first_avoided
        triples = np.stack([self.user, self.item, nth_free + skipped], axis=1, dtype=np.int32, casting="same_kind")
        return triples.take(rng.permutation(len(triples)), axis=0)
