"""Training triples for the BPR loss."""

import numpy as np
from scipy import sparse

from pricerec_core.errors import require


class TripleSampler:
    """Pairs each purchase with one item drawn uniformly from those that its user must not avoid.

    The draw is exact, with no rejection loop, so a user who bought nearly everything costs no more.
    """

    def __init__(self, bought: sparse.csr_array, avoided: sparse.csr_array) -> None:
        avoided = avoided.sorted_indices()
        users, items = avoided.shape
        counts = np.diff(avoided.indptr)
        user, item = bought.nonzero()
        has_negative = counts[user] < items
        require(has_negative.any(), "Every user has bought every item, so there is nothing to rank against.")
        self.user, self.item = user[has_negative], item[has_negative]
        self.choices = items - counts[self.user]
        self.user_offset = self.user.astype(np.int64) * items
        self.row_start = avoided.indptr[self.user]
        # For each avoided item, the number of free items before it: sorted, so it can be searched.
        owner = np.repeat(np.arange(users, dtype=np.int64), counts)
        self.free_before = owner * items + avoided.indices - (np.arange(avoided.nnz) - avoided.indptr[owner])

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One epoch of (user, bought item, other item) rows, in random order."""
        nth_free = rng.integers(self.choices)
        skipped = np.searchsorted(self.free_before, self.user_offset + nth_free, side="right") - self.row_start
        triples = np.stack([self.user, self.item, nth_free + skipped], axis=1, dtype=np.int32)
        return triples.take(rng.permutation(len(triples)), axis=0)
