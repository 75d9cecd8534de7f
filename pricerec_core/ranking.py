"""Each user's best candidates out of the whole catalogue, in bounded memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from pricerec_core.errors import require
from pricerec_core.progress import progress

_SCORES_PER_BLOCK = 2**21
_thread_pools = cache(ThreadpoolController)


class Candidates(NamedTuple):
    """Row n may be shown the items that are not in `excluded[n]` and whose group is open to it."""

    excluded: sparse.csr_array
    item_groups: np.ndarray | None = None
    open_groups: np.ndarray | None = None  # booleans by row and group; a single row serves all


class TopItems(NamedTuple):
    """Best first. Where a row has fewer than k candidates, its items end in -1."""

    items: np.ndarray
    scores: np.ndarray


@numba.njit(inline="always")
def _ordered(bits: int) -> int:
    """Maps a float's bits to an integer that sorts as the float does, with 0.0 equal to -0.0."""
    return -(bits & 0x7FFFFFFF) if bits < 0 else bits


@numba.njit(cache=True, nogil=True)
def _select(
    scores: np.ndarray,
    starts: np.ndarray,
    excluded: np.ndarray,
    item_groups: np.ndarray,
    open_groups: np.ndarray,
    tie_rank: np.ndarray,
    best: np.ndarray,
) -> None:
    """Keep each row's largest keys in a min-heap. A key is the score, then the item's tie rank."""
    k, items = best.shape[1], scores.shape[1]
    excluded_for = np.full(items, -1, np.int32)
    for row in range(len(scores)):
        heap, bits, is_open = best[row], scores[row].view(np.int32), open_groups[row % len(open_groups)]
        if not is_open.any():
            continue
        excluded_for[excluded[starts[row] : starts[row + 1]]] = row
        floor = heap[0] >> 32
        for item in range(items):
            score = _ordered(np.int64(bits[item]))
            if score < floor:
                continue
            key = score << 32 | tie_rank[item]
            if key < heap[0] or excluded_for[item] == row or not is_open[item_groups[item]]:
                continue
            at = 0
            while 2 * at + 1 < k:
                child = 2 * at + 1
                child += heap[min(child + 1, k - 1)] < heap[child]
                if heap[child] > key:
                    break
                heap[at], at = heap[child], child
            heap[at] = key
            floor = heap[0] >> 32


def top_items(
    score_rows: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    pools: Sequence[Candidates],
    tie_order: np.ndarray,
    k: int,
) -> list[TopItems]:
    """The top k of each pool of candidates, scoring each row once. Ties go to items late in `tie_order`."""
    require(isinstance(k, int | np.integer) and k >= 1, f"k must be a whole number, 1 or more, not {k!r}.")
    items, empty = len(tie_order), np.iinfo(np.int64).min
    tie_rank = np.empty(items, np.int64)
    tie_rank[tie_order] = np.arange(items)
    keys = np.full((len(pools), len(rows), min(k, items)), empty)
    size = max(16, _SCORES_PER_BLOCK // items)

    def rank_block(first: int) -> None:
        block = slice(first, first + size)
        scores = np.ascontiguousarray(score_rows(rows[block]), dtype=np.float32)
        require(scores.shape == (len(rows[block]), items), "score_rows must give a row a user, a column an item.")
        require(np.isfinite(scores).all(), "The model gave scores that are not finite.")
        for (excluded, groups, is_open), best in zip(pools, keys[:, block], strict=True):
            if groups is None or is_open is None:
                groups, is_open = np.zeros(items, np.int32), np.ones((1, 1), bool)
            is_open = is_open if len(is_open) == 1 else is_open[block]
            starts, banned = excluded.indptr[first : first + size + 1].astype(np.int64), excluded.indices
            _select(scores, starts, banned, groups.astype(np.int32), is_open, tie_rank, best)
            best.sort()

    if 0 < len(rows) <= size:
        rank_block(0)
    else:
        # A block for each thread is faster than all threads on each product, then one on each selection.
        threads = max(
            pool["num_threads"] for pool in _thread_pools().select(user_api="blas").info() or [{"num_threads": 1}]
        )
        with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as executor:
            blocks = range(0, len(rows), size)
            list(progress(executor.map(rank_block, blocks), "ranking", "block", len(blocks)))
    keys = keys[:, :, ::-1]
    chosen = np.where(keys == empty, -1, tie_order[keys & 0xFFFFFFFF])
    scores = np.copysign(np.abs(keys >> 32).astype(np.int32).view(np.float32), keys, dtype=np.float32)
    return [TopItems(*pair) for pair in zip(chosen, scores, strict=True)]
