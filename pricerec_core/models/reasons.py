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


class Reasons(NamedTuple):
    """A reason for each of some listed items. Where it has a partner, it reads "goes with" that item instead."""

    phrases: np.ndarray
    partners: np.ndarray  # positions among the model's items, or -1

    @classmethod
    def of(cls, phrases: str | np.ndarray, count: int) -> "Reasons":
        """One phrase for all, or one for each, and no partners."""
        each = np.empty(count, object)
        each[:] = phrases
        return cls(each, np.full(count, -1))


class Scored(NamedTuple):
    """A row of item scores for each of some customers, and `reasons(rows, items)` for any of those scores."""

    scores: np.ndarray
    reasons: Callable[[np.ndarray, np.ndarray], Reasons]

    @classmethod
    def because(cls, phrase: str, scores: np.ndarray) -> "Scored":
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
        histories: By row and item, how much each bought item counts. No row is empty.
        rows: The row of each listed item.
        items: The listed items.
        weights: Given sources and items, pair by pair, what the source passes to the item.
    """
    if not len(items):
        return np.empty(0, int)
    # Each listed item gets a run of entries, one for every item of its history.
    lengths = np.diff(histories.indptr)[rows]
    starts = np.cumsum(lengths) - lengths
    entries = np.arange(lengths.sum()) + np.repeat(histories.indptr[rows] - starts, lengths)
    sources = histories.indices[entries]
    added = histories.data[entries] * weights(sources, np.repeat(items, lengths))
    most = np.maximum.reduceat(added, starts)
    strongest = np.maximum.reduceat(np.where(added == np.repeat(most, lengths), sources, -1), starts)
    return np.where(most > 0, strongest, -1)
