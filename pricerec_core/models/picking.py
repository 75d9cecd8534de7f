"""From scores to lists: the best items on offer, one variant of each product, each with its reason."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricerec_core.errors import require
from pricerec_core.kernels.top_items import Candidates, TopItems, in_blocks, top_items
from pricerec_core.models.products import Products
from pricerec_core.models.reasons import IS_NEW, NO_EVIDENCE, Scored

_UNSOLD_SCORE = np.finfo(np.float32).min
_DEEPER = 4


class Lists(NamedTuple):
    """A row for each list and a column for each rank. A short list's items end in -1."""

    items: np.ndarray  # positions in `Products`
    scores: np.ndarray
    phrases: np.ndarray  # this and the next are those of `Reasons`
    partners: np.ndarray


class Offer(NamedTuple):
    """The products, which of them pass the filters, and the length of a list."""

    products: Products
    is_offered: np.ndarray
    k: int

    def pick(self, scored: Scored, owned: sparse.csr_array | None = None) -> Lists:
        """A list for each row of scores, without any variant of what that row owns."""
        products, k = self.products, self.k
        require(isinstance(k, int | np.integer) and k >= 1, f"k must be a whole number, 1 or more, not {k!r}.")
        scores = np.asarray(scored.scores, np.float32)
        require(scores.shape[1:] == (products.scored,), "score_rows must give a row a user, a column an item.")
        new = self._new_products(scored)
        if new is not None:
            scores = np.concatenate([scores, new.scores], axis=1)
        excluded = sparse.csr_array(scores.shape) if owned is None else products.with_variants(owned)
        top = self._one_variant_each(scores, excluded) if products.has_variants else self._best(scores, excluded, k)

        is_new = top.items >= products.scored
        is_known = (top.items >= 0) & ~is_new
        lists = Lists(*top, np.empty(top.items.shape, object), np.full(top.items.shape, -1, np.int32))
        lists.phrases[is_known], lists.partners[is_known] = scored.reasons(np.nonzero(is_known)[0], top.items[is_known])
        if new is not None and is_new.any():
            phrases, _ = new.reasons(np.nonzero(is_new)[0], top.items[is_new] - products.scored)
            lists.phrases[is_new] = np.where(phrases == NO_EVIDENCE, IS_NEW, phrases)
            if scored.of_new is None:  # their score is a stand-in: 0, or lower if that keeps the list in order
                floor = top.scores.min(axis=1, where=is_known, initial=0, keepdims=True)
                np.copyto(lists.scores, floor, where=is_new)
        return lists

    def pick_for_users(
        self, score: Callable[[np.ndarray], Scored], users: np.ndarray, owned: sparse.csr_array | None
    ) -> Lists:
        """`pick`, a block of users at a time, so that reasons come from a block's workings while they are at hand."""

        def pick_block(places: slice) -> Lists:
            block = users[places]
            scored = score(block)
            require(len(scored.scores) == len(block), "score_rows must give a row a user, a column an item.")
            return self.pick(scored, None if owned is None else owned[block])

        return joined(in_blocks(pick_block, len(users), len(self.products.ids)))

    def _new_products(self, scored: Scored) -> Scored | None:
        """The scores of the catalogue's products that the model lacks. If it cannot score them, they come last."""
        products = self.products
        if not (count := len(products.ids) - products.scored):
            return None
        if scored.of_new is None:
            return Scored.because(IS_NEW, np.full((len(scored.scores), count), _UNSOLD_SCORE))
        return scored.of_new(products.categories_of_new, products.prices[products.scored :])

    def _best(self, scores: np.ndarray, excluded: sparse.csr_array, count: int) -> TopItems:
        def scores_of(rows: np.ndarray) -> np.ndarray:
            return scores[rows[0] : rows[-1] + 1]

        groups = () if self.is_offered.all() else (self.is_offered, np.array([[False, True]]))
        pool = Candidates(excluded, *groups)
        return top_items(scores_of, np.arange(len(scores)), [pool], self.products.tie_order, count)[0]

    def _one_variant_each(self, scores: np.ndarray, excluded: sparse.csr_array) -> TopItems:
        """Keep the best variant of each product, and look further down for the rows that this leaves short."""
        k = min(self.k, scores.shape[1])
        found = TopItems(np.full((len(scores), k), -1, np.int32), np.zeros((len(scores), k), np.float32))
        pending, depth = np.arange(len(scores)), _DEEPER * k
        while len(pending):
            top = self._best(scores, excluded, depth)
            is_first = _is_first_in_row(self.products.parent_codes[top.items]) & (top.items >= 0)
            place = np.cumsum(is_first, axis=1) - 1
            row, column = np.nonzero(is_first & (place < k))
            found.items[pending[row], place[row, column]] = top.items[row, column]
            found.scores[pending[row], place[row, column]] = top.scores[row, column]
            has_more = (top.items[:, -1] >= 0) & (depth < scores.shape[1])
            short = np.flatnonzero((place[:, -1] < k - 1) & has_more)
            pending, scores, excluded, depth = pending[short], scores[short], excluded[short], _DEEPER * depth
        return found


def joined(parts: list[Lists]) -> Lists:
    return Lists(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _is_first_in_row(codes: np.ndarray) -> np.ndarray:
    """Whether each code is the first of its value in its row."""
    distinct_by_row = codes + np.arange(len(codes))[:, None] * (codes.max() + 1)
    is_first = np.zeros(codes.size, bool)
    is_first[np.unique(distinct_by_row, return_index=True)[1]] = True
    return is_first.reshape(codes.shape)
