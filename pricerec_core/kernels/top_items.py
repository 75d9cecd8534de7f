"""Each user's best candidates out of the whole catalogue, in bounded memory."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pricerec_core.errors import require
from pricerec_core.kernels.compiler import inlined, serial
from pricerec_core.kernels.threads import on_threads

# A block of scores should be small, but have enough users to pay for its pass over all the items' vectors.
_SMALL_BLOCK, _USUAL_USERS, _FEW_USERS, _LARGEST_BLOCK, _SCORES_AT_ONCE = 2**20, 64, 32, 2**25, 2**28
# glibc's malloc reuses freed arrays of under 32 MB. The system must clear each page of a larger one anew.
_REUSED_SCORES = 8_000_000
# Scores are compared as integers. These stand for an item that may not be shown, for infinity, and for no item.
_HIDDEN, _INFINITY, _EMPTY = -(2**31), 0x7F800000, -(2**63)
Rows = tuple[np.ndarray, np.ndarray]  # the starts and indices of a CSR matrix


class Candidates(NamedTuple):
    """Row n may be shown the items that are not in `excluded[n]` and whose group is open to it."""

    excluded: sparse.csr_array
    item_groups: np.ndarray | None = None
    open_groups: np.ndarray | None = None  # booleans by row and group; a single row serves all


class TopItems(NamedTuple):
    """Best first. Where a row has fewer than k candidates, its items end in -1."""

    items: np.ndarray
    scores: np.ndarray


@inlined
def _ordered(bits: np.int32) -> np.int32:
    """Maps a float's bits to an integer that sorts as the float does, with 0.0 equal to -0.0."""
    return np.int32(-np.int32(bits & 0x7FFFFFFF)) if bits < 0 else bits


@inlined
def kth_largest(values: np.ndarray, k: int) -> np.integer:
    """A bound that only the k largest, and their equals, reach. By bisection, which has no branches to mispredict."""
    low, high = np.int64(_HIDDEN + 1), np.int64(_INFINITY)
    while high - low > 1:
        middle, count = np.int32((low + high) // 2), np.int32(0)
        for n in range(len(values)):
            count = np.int32(count + (values[n] >= middle))
        if count == k:
            return middle
        low, high = (np.int64(middle), high) if count > k else (low, np.int64(middle))
    return low


@inlined
def _keep_largest(keys: np.ndarray, k: int) -> np.int64:
    """Move the k largest of some distinct keys to the front, and return a floor that only they reach."""
    floor = np.int64(_EMPTY)
    for bit in range(63, -1, -1):
        trial, count = floor ^ (np.int64(1) << bit), 0  # the first flip is of the sign
        for n in range(len(keys)):
            count += keys[n] >= trial
        if count >= k:
            floor = trial
        if count == k:
            break
    count = 0
    for key in keys:
        keys[count] = key
        count += key >= floor
    return floor


@serial
def _shortlist(
    bits: np.ndarray, excluded: Rows, members: Rows, open_groups: np.ndarray, tie_rank: np.ndarray, lists: np.ndarray
) -> np.bool_:
    """Put each row's k largest keys, and perhaps more, in its list of 2k. Returns whether all scores are finite.

    A key is the score, then the item's tie rank. The items are dealt into piles, and the kth largest of the
    piles' maxima is a floor under the kth best score, so only k piles need a second look.
    """
    k, items = lists.shape[1] // 2, bits.shape[1]
    piles = 16 * (int(max(3 * k, (k * items / 4) ** 0.5)) // 16 | 1)
    dealt, maxima = np.full((-(-items // piles), piles), _HIDDEN, np.int32), np.empty(piles, np.int32)
    scores, largest = dealt.reshape(-1), np.int32(0)
    for row in range(len(bits)):
        keys, is_open = lists[row], open_groups[row % len(open_groups)]
        if not is_open.any():
            continue
        for item in range(items):
            scores[item], largest = _ordered(bits[row, item]), max(largest, np.int32(bits[row, item] & 0x7FFFFFFF))
        for entry in range(excluded[0][row], excluded[0][row + 1]):
            scores[excluded[1][entry]] = _HIDDEN
        for group in range(len(is_open)):
            if not is_open[group]:
                for entry in range(members[0][group], members[0][group + 1]):
                    scores[members[1][entry]] = _HIDDEN
        maxima[:] = _HIDDEN
        for layer in range(len(dealt)):
            for pile in range(piles):
                maxima[pile] = max(maxima[pile], dealt[layer, pile])
        floor, count = np.int64(kth_largest(maxima, k)) << 32, 0
        for pile in np.flatnonzero(maxima >= floor >> 32):  # type: ignore[assignment]
            for item in range(np.uint64(pile), np.uint64(items), np.uint64(piles)):
                keys[count] = key = np.int64(scores[item]) << 32 | tie_rank[item]
                count += int(key >= floor)
                if count == len(keys):  # many ties
                    floor, count = _keep_largest(keys, k), k
        keys[count:] = _EMPTY
    return largest < _INFINITY


def _rows(matrix: sparse.csr_array) -> Rows:
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)


def _groups(pool: Candidates) -> tuple[Rows, np.ndarray]:
    """The items of each group, and the groups that are open to each row."""
    if pool.item_groups is None or pool.open_groups is None:
        return (np.zeros(2, np.uint64), np.zeros(0, np.uint32)), np.ones((1, 1), bool)
    sizes = np.bincount(pool.item_groups, minlength=pool.open_groups.shape[1])
    members = np.argsort(pool.item_groups, kind="stable").astype(np.uint32)
    return (np.r_[0, np.cumsum(sizes)].astype(np.uint64), members), pool.open_groups


def in_blocks[Result](work: Callable[[slice], Result], rows: int, items: int) -> list[Result]:
    """Call `work` on blocks of the rows, each small enough to hold a score for every item."""
    users = min(_USUAL_USERS, max(_FEW_USERS, _REUSED_SCORES // items), _LARGEST_BLOCK // items)
    size = max(1, _SMALL_BLOCK // items, users)
    blocks = [slice(first, first + size) for first in range(0, rows, size)]
    if len(blocks) > 1:
        np.empty(_REUSED_SCORES, np.float32)  # malloc keeps freed memory only once it has seen so much freed at once
    # A block for each thread is faster than all threads on each product, then one on each selection.
    fit_in_memory = max(1, _SCORES_AT_ONCE // (size * items))
    return on_threads(work, blocks, fit_in_memory, "ranking")


def top_items(
    score_rows: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    pools: Sequence[Candidates],
    tie_order: np.ndarray,
    k: int,
) -> list[TopItems]:
    """The top k of each pool of candidates, scoring each row once. Ties go to items late in `tie_order`."""
    return top_items_of_each(lambda some: [score_rows(some)], 1, rows, pools, tie_order, k)[0]


def top_items_of_each(
    score_rows: Callable[[np.ndarray], Iterable[np.ndarray]],
    models: int,
    rows: np.ndarray,
    pools: Sequence[Candidates],
    tie_order: np.ndarray,
    k: int,
) -> list[list[TopItems]]:
    """`top_items` by model and pool, for models that share work. `score_rows` yields the scores of each in turn."""
    require(isinstance(k, int | np.integer) and k >= 1, f"k must be a whole number, 1 or more, not {k!r}.")
    items, k = len(tie_order), min(k, len(tie_order))
    tie_rank = np.empty(items, np.uint32)
    tie_rank[tie_order] = np.arange(items, dtype=np.uint32)
    prepared = [(_rows(pool.excluded), *_groups(pool)) for pool in pools]
    shape = len(rows), k
    tops = [[TopItems(np.empty(shape, np.int32), np.empty(shape, np.float32)) for _ in pools] for _ in range(models)]

    def select(scores: np.ndarray, block: slice, by_pool: list[TopItems]) -> None:
        require(scores.shape == (len(rows[block]), items), "score_rows must give a row a user, a column an item.")
        for ((starts, excluded), members, is_open), top in zip(prepared, by_pool, strict=True):
            lists, is_open = np.full((len(scores), 2 * k), _EMPTY), is_open if len(is_open) == 1 else is_open[block]
            finite = _shortlist(
                scores.view(np.int32), (starts[block.start :], excluded), members, is_open, tie_rank, lists
            )
            require(finite, "The model gave scores that are not finite.")
            lists.sort()
            keys = lists[:, : k - 1 : -1]
            top.items[block] = np.where(keys == _EMPTY, -1, tie_order.take(keys & 0xFFFFFFFF))
            ordered = (keys >> 32).astype(np.int32)
            top.scores[block] = np.copysign(np.abs(ordered).view(np.float32), ordered.astype(np.float32))

    def rank_block(block: slice) -> None:
        for scores, by_pool in zip(score_rows(rows[block]), tops, strict=True):
            select(np.ascontiguousarray(scores, dtype=np.float32), block, by_pool)

    in_blocks(rank_block, len(rows), items)
    return tops


@serial
def _hits(shown: np.ndarray, starts: np.ndarray, targets: np.ndarray, items: int) -> np.ndarray:
    hits, wanted_by = np.empty(shown.shape, np.bool_), np.full(items + 1, -1)  # the spare place is for item -1
    for row in range(len(shown)):
        for entry in range(starts[row], starts[row + 1]):
            wanted_by[targets[entry]] = row
        for rank in range(shown.shape[1]):
            hits[row, rank] = wanted_by[shown[row, rank]] == row
    return hits


def hits_of(items: np.ndarray, targets: sparse.csr_array) -> np.ndarray:
    """For each row and rank, whether the item there is one of the row's targets."""
    return _hits(items, targets.indptr, targets.indices, targets.shape[1])
