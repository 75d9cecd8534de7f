"""A table of weights that is read through a sparse matrix and trained by Adam, in numba.

A step reads only some rows of `matrix @ weight`. Adam still moves every weight, but its gradient is
summed row by row and never stored. Threads write only rows that they own, and add in a fixed order,
so the result is the same for any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import get_num_threads, prange
from numba.extending import register_jitable
from scipy import sparse

from pricerec_core.kernels.compiler import inlined, inner, threaded
from pricerec_core.kernels.design import Optimiser
from pricerec_core.kernels.simd import LANES, filled, load, magnitude, prefetch, sqrt, store, uniform, where_less

Adam = tuple[float, ...]

# Work is counted in neighbours read. Below the last figure, a thread costs more to start than it saves.
_OUTPUT_COST, _UPDATE_COST, _WORK_PER_THREAD = 16, 8, 20_000
# Rows of the table that fit in a core's own cache, rows to read ahead, and floats in a cache line.
_CACHED_ROWS, _AHEAD, _CACHE_LINE = 2048, 8, 16


class Links(NamedTuple):
    """A CSR matrix with sorted indices. If `values` is empty, every entry is one."""

    starts: np.ndarray
    neighbours: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Links:
        matrix = matrix.sorted_indices()
        values = matrix.data[: 0 if (matrix.data == 1).all() else None].astype(np.float32)
        return cls(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), values)


class State(NamedTuple):
    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    # Each row of the table has an inbox, for the outputs that send it a gradient in this step and their shares.
    inbox_starts: np.ndarray
    inbox_ends: np.ndarray
    senders: np.ndarray
    shares: np.ndarray


@register_jitable
def aligned_zeros(rows: int, columns: int) -> np.ndarray:
    """Padded to whole blocks, and starting on a cache line so that no vector load straddles two."""
    columns += -columns % LANES
    memory = np.zeros(rows * columns + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[start : start + rows * columns].reshape(rows, columns)


@inlined
def dropout_mask(key: int, position: int, rate: float) -> Any:
    # The odd factor spreads the positions' runs of counters over the whole range.
    return where_less(uniform(key + position * 0x9E3779B1), rate, 0.0, 1 / (1 - rate))


@inlined
def _share(block: Any, values: np.ndarray, entry: int) -> Any:
    return values[entry] * block if len(values) else block


@inner
def sum_rows(links: Links, table: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """sums = (matrix @ table)[rows]. Long rows take turns on each stretch of the table, while it is cached."""
    starts, neighbours, values = links
    long = np.empty((len(rows), 3), np.uint32)  # its place in `rows`, its next entry and its end
    for column in range(0, table.shape[1], LANES):
        count = 0
        for n, row in enumerate(rows):
            prefetch(neighbours, starts[rows[min(n + _AHEAD, len(rows) - 1)]])
            block, first, last = filled(0.0), starts[row], starts[row + 1]
            if last - first > 4 + 4 * len(table) // _CACHED_ROWS:
                long[count, 0], long[count, 1], long[count, 2] = n, first, last
                count += 1
            else:
                for entry in range(first, last):
                    block += _share(load(table, neighbours[entry], column), values, entry)
            store(sums, n, column, block)
        for limit in range(_CACHED_ROWS, len(table) + _CACHED_ROWS, _CACHED_ROWS):
            for nth in range(count):
                place, at, last = long[nth, 0], np.uint64(long[nth, 1]), long[nth, 2]
                prefetch(neighbours, long[min(nth + 4, count - 1), 1])
                if at < last and neighbours[at] < limit:
                    block = load(sums, place, column)
                    while at < last and neighbours[at] < limit:
                        block += _share(load(table, neighbours[at], column), values, at)
                        at += np.uint64(1)
                    store(sums, place, column, block)
                    long[nth, 1] = at


@inner
def share_outputs(links: Links, rows: np.ndarray, threads: int) -> np.ndarray:
    """Ranges of `rows` that take equally long to sum."""
    starts, total = links.starts, np.int64(0)
    for row in rows:
        total += np.int64(starts[row + 1] - starts[row]) + _OUTPUT_COST
    bounds, done, n = np.empty(threads + 1, np.int64), np.int64(0), 0
    for thread in range(threads + 1):
        while done < total * thread // threads:
            done += np.int64(starts[rows[n] + 1] - starts[rows[n]]) + _OUTPUT_COST
            n += 1
        bounds[thread] = n
    return bounds


@threaded
def multiply(links: Links, table: np.ndarray, rows: np.ndarray, product: np.ndarray, threads: int) -> None:
    bounds = share_outputs(links, rows, threads)
    for n in prange(threads):
        sum_rows(links, table, rows[bounds[n] : bounds[n + 1]], product[bounds[n] : bounds[n + 1]])


@inlined
def _flush(block: Any, floor: float) -> Any:
    """Decaying values would end as denormal floats, which many CPUs process very slowly."""
    return where_less(magnitude(block), floor, 0.0, block)


@inlined
def move(state: State, row: int, column: int, gradient: Any, adam: Adam) -> None:
    rate, epsilon, beta1, beta2, decay = adam
    weight = load(state.weight, row, column)
    gradient = _flush(gradient + decay * weight, 1e-17)
    mean = _flush(beta1 * load(state.mean, row, column) + (1 - beta1) * gradient, 1e-30)
    variance = _flush(beta2 * load(state.variance, row, column) + (1 - beta2) * gradient * gradient, 1e-36)
    store(state.mean, row, column, mean)
    store(state.variance, row, column, variance)
    store(state.weight, row, column, weight - rate * mean / (sqrt(variance) + epsilon))


@inner
def update_rows(
    links: Links, state: State, rows: np.ndarray, gradient: np.ndarray, first: int, last: int, adam: Adam
) -> None:
    """Adam on the table's rows `first` to `last`, given the `gradient` by (matrix @ weight)[rows]."""
    starts, neighbours, values = links
    inbox_starts, ends, senders, shares = state.inbox_starts, state.inbox_ends, state.senders, state.shares
    for row in range(first, last):
        ends[np.uint64(row)] = inbox_starts[np.uint64(row)]
    for n, sender in enumerate(rows):
        prefetch(neighbours, starts[rows[min(n + _AHEAD, len(rows) - 1)]])
        for entry in range(starts[sender], starts[sender + 1]):
            row = neighbours[entry]
            if row >= last:
                break
            if row >= first:
                at = ends[row]
                senders[at], ends[row] = n, at + 1
                if len(values):
                    shares[at] = values[entry]
    width = gradient.shape[1]
    for row in range(first, last):
        prefetch(senders, inbox_starts[np.uint64(min(row + 2 * _AHEAD, last))])
        for column in range(0, width, LANES):
            # Each inbox ends in a mispredicted branch, which would keep the CPU from reading ahead by itself.
            for line in range(0, LANES, _CACHE_LINE):
                later = (row + _AHEAD) * width + column + line
                prefetch(state.weight, later)
                prefetch(state.mean, later)
                prefetch(state.variance, later)
            block = filled(0.0)
            for letter in range(inbox_starts[np.uint64(row)], ends[np.uint64(row)]):
                block += _share(load(gradient, senders[letter], column), shares, letter)
            move(state, row, column, block, adam)


@threaded
def _update(links: Links, state: State, rows: np.ndarray, gradient: np.ndarray, bounds: np.ndarray, adam: Adam) -> None:
    for n in prange(len(bounds) - 1):
        update_rows(links, state, rows, gradient, bounds[n], bounds[n + 1], adam)


class Table:
    """`spare_rows` follow those that the matrix reads. Padding columns get no gradient, and so stay zero."""

    def __init__(self, matrix: sparse.csr_array, width: int, spare_rows: int = 0) -> None:
        self.matrix, self.links = matrix, Links.of(matrix)
        weight, mean, variance = (aligned_zeros(matrix.shape[1] + spare_rows, width) for _ in range(3))
        _, neighbours, values = self.links
        starts = np.r_[0, np.cumsum(np.bincount(neighbours, minlength=matrix.shape[1]))].astype(np.uint32)
        senders = np.zeros(len(neighbours), np.uint16 if matrix.shape[0] <= 2**16 else np.uint32)
        self.state = State(weight, mean, variance, starts, starts.copy(), senders, values.copy())
        self.steps = 0
        #: Thread n owns the rows from bounds[n] up to bounds[n + 1]. Empty until `share_rows` is called.
        self.bounds = np.zeros(0, np.int64)

    def share_rows(self, typical_rows: np.ndarray) -> None:
        count = self.matrix.shape[1]
        work = np.cumsum(_UPDATE_COST + np.bincount(self.matrix[typical_rows].indices, minlength=count))
        threads = int(np.clip(work[-1] // _WORK_PER_THREAD, 1, get_num_threads()))
        self.bounds = np.r_[np.searchsorted(work, work[-1] * np.arange(threads) / threads), count]

    def next_step(self, optimiser: Optimiser, learning_rate: float) -> Adam:
        """Adam's constants, with its bias corrections folded into the rate and epsilon."""
        self.steps += 1
        _, decay, (beta1, beta2), epsilon = optimiser
        correction = (1 - beta2**self.steps) ** 0.5
        rate = learning_rate * correction / (1 - beta1**self.steps)
        return rate, epsilon * correction, float(beta1), float(beta2), float(decay)

    def descend(self, rows: np.ndarray, gradient: np.ndarray, optimiser: Optimiser, learning_rate: float) -> None:
        """One step. `rows` must be distinct, since an inbox has one place for each neighbour."""
        if not len(self.bounds):
            self.share_rows(rows)
        _update(self.links, self.state, rows, gradient, self.bounds, self.next_step(optimiser, learning_rate))
