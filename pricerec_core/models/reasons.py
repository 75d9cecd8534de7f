"""Why an item is on a list, in a few words. Reasons are found for many lists at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

#: True of any model, since it says nothing of how the score came about.
HIGH_SCORE = "among their best matches"
NO_EVIDENCE = "fills the list"
GOES_WITH_HISTORY = "goes with what they bought"
SELLS_WELL = "sells well"
BOUGHT_BEFORE = "they bought it before"
IS_NEW = "no sales yet"

_PAIRS_AT_ONCE = 2**20


class Reasons(NamedTuple):
    """A reason for each of some listed items. Where it has a partner, it reads "goes with" that item instead."""

    phrases: np.ndarray
    partners: np.ndarray  # positions among the model's items, or -1

    @classmethod
    def of(cls, phrases: str | np.ndarray, count: int) -> Reasons:
        """One phrase for all, or one for each, and no partners."""
        each = np.empty(count, object)
        each[:] = phrases
        return cls(each, np.full(count, -1))


class Scored(NamedTuple):
    """A row of item scores for each of some customers, and `reasons(rows, items)` for any of those scores.

    A model that can score products which it has never seen gives `of_new(categories, prices)` for them. Their
    categories are positions among the model's, or -1, and a price may be NaN.
    """

    scores: np.ndarray
    reasons: Callable[[np.ndarray, np.ndarray], Reasons]
    of_new: Callable[[np.ndarray, np.ndarray], Scored] | None = None

    @classmethod
    def because(cls, phrase: str, scores: np.ndarray) -> Scored:
        return cls(scores, lambda rows, items: Reasons.of(phrase, len(items)))


def strongest_term(lifts: dict[str, np.ndarray]) -> np.ndarray:
    """For each listed item, the phrase of the term that lifts its score most, if any does."""
    stacked = np.stack(list(lifts.values()))
    strongest = np.where(stacked.max(axis=0) > 0, stacked.argmax(axis=0), -1)
    return np.array([*lifts, NO_EVIDENCE], object)[strongest]


def strongest_partner(
    histories: sparse.csr_array,
    rows: np.ndarray,
    items: np.ndarray,
    weights: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """For each listed item, the item of its row's history that adds most to its score, or -1 if none adds.

    Args:
        histories: By row and item, what was bought.
        rows: The row of each listed item.
        items: The listed items.
        weights: Given bought items and listed ones, pair by pair, what the first adds to the second's score.
    """
    partners, history_lengths = np.empty(len(items), int), np.diff(histories.indptr)
    size = max(1, _PAIRS_AT_ONCE // history_lengths.max(initial=1))
    for some in (slice(first, first + size) for first in range(0, len(items), size)):
        own = histories[rows[some]]
        listed = np.repeat(np.arange(own.shape[0]), np.diff(own.indptr))
        partners[some] = _strongest(listed, own.indices, weights(own.indices, items[some][listed]), own.shape[0])
    return partners


def strongest_neighbour(
    histories: sparse.csr_array, rows: np.ndarray, items: np.ndarray, weights: sparse.csr_array
) -> np.ndarray:
    """`strongest_partner` for the scores `histories @ weights`.

    Looking up one entry of a sparse matrix means reading its whole row, so each history's rows are read just once.
    """
    if not len(items):
        return np.empty(0, int)
    # A cell is a place in the flattened scores.
    width = weights.shape[1]
    listed_cells = rows * width + items
    is_listed = np.zeros(histories.shape[0] * width, bool)
    is_listed[listed_cells] = True

    passed = weights[histories.indices]  # a row for each entry of the histories
    first_cells = np.arange(histories.shape[0]) * width
    cells = np.repeat(first_cells, np.diff(passed.indptr[histories.indptr]))
    cells += passed.indices
    hits = np.flatnonzero(is_listed.take(cells))

    entries = np.searchsorted(passed.indptr, hits, side="right") - 1
    order = np.argsort(listed_cells)
    listed = order[np.searchsorted(listed_cells[order], cells[hits])]
    return _strongest(listed, histories.indices[entries], histories.data[entries] * passed.data[hits], len(items))


def _strongest(listed: np.ndarray, sources: np.ndarray, added: np.ndarray, count: int) -> np.ndarray:
    """Given what sources add to each of `count` listed items, the source that adds most, or -1."""
    most, strongest = np.zeros(count, added.dtype), np.full(count, -1)
    np.maximum.at(most, listed, added)
    is_most = (added == most[listed]) & (added > 0)
    np.maximum.at(strongest, listed[is_most], sources[is_most].astype(int))
    return strongest
