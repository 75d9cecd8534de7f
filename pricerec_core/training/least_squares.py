"""The one solver behind every rating model: a ridge regression for each user, or each item, at once."""

from typing import Any, NamedTuple

import numpy as np
from numba import get_num_threads, njit, prange

from pricerec_core.training.simd import LANES, filled, load, store, where_less


class Side(NamedTuple):
    """The ratings, grouped by the rows of one table."""

    order: np.ndarray  # the ratings' positions, row by row
    starts: np.ndarray
    partners: np.ndarray  # in that order: each rating's row in the other table
    busiest_first: np.ndarray

    @classmethod
    def of(cls, own: np.ndarray, partners: np.ndarray, rows: int) -> "Side":
        counts = np.bincount(own, minlength=rows)
        starts = np.r_[0, np.cumsum(counts)]
        order = _group(own, starts[:-1].copy())
        return cls(order, starts, partners[order].astype(np.uint32), np.argsort(-counts, kind="stable"))

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32, copy=False)[self.order]


@njit(cache=True)
def _group(own: np.ndarray, next_place: np.ndarray) -> np.ndarray:
    order = np.empty(len(own), np.int64)
    for position, row in enumerate(own):
        order[next_place[row]] = position
        next_place[row] += 1
    return order


@njit(inline="always")
def _subtract_product(table: np.ndarray, row: int, left: Any, right: Any) -> None:
    store(table, row, 0, load(table, row, 0) - left * right)


@njit(cache=True, error_model="numpy")
def _eliminate(gram: np.ndarray, step: np.ndarray, floor: np.ndarray) -> None:
    """Solve a symmetric system in each lane, in place. `floor` bounds the pivots against rounding."""
    size = len(step)
    for pivot in range(size):
        diagonal, least = load(gram, pivot * size + pivot, 0), load(floor, pivot, 0)
        inverse = 1.0 / where_less(diagonal, least, least, diagonal)
        store(gram, pivot * size + pivot, 0, inverse)
        for row in range(pivot + 1, size):
            factor = load(gram, pivot * size + row, 0) * inverse
            for column in range(row, size):
                _subtract_product(gram, row * size + column, factor, load(gram, pivot * size + column, 0))
            _subtract_product(step, row, factor, load(step, pivot, 0))
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            _subtract_product(step, row, load(gram, row * size + column, 0), load(step, column, 0))
        store(step, row, 0, load(step, row, 0) * load(gram, row * size + row, 0))


@njit(cache=True, error_model="numpy")
def _solve_lanes(
    rows: np.ndarray,
    side: Side,
    own: np.ndarray,
    other: np.ndarray,
    targets: np.ndarray,
    scales: np.ndarray,
    first: int,
    penalties: np.ndarray,
) -> float:
    """One row in each lane: the systems are too small to vectorise singly. Returns the squared error left."""
    width, size = own.shape[1], penalties.shape[1]
    vectors, gram = np.zeros((width, LANES), np.float32), np.zeros((size * size, LANES), np.float32)
    step, ridge = np.zeros((size, LANES), np.float32), np.ones((size, LANES), np.float32)
    # Two ratings a pass halve the traffic to the Gram matrices. Each has its features, then its target.
    batch = np.zeros((2 * (width + 1), LANES), np.float32)
    squares, second = np.zeros(LANES), width + 1
    for lane, row in enumerate(rows):
        vectors[:, lane], ridge[:, lane] = own[row], penalties[row]

    for nth in range(0, side.starts[rows[0] + 1] - side.starts[rows[0]], 2):
        for lane, row in enumerate(rows):
            for half in range(2):
                at, base = side.starts[row] + nth + half, np.uint64(half * second)
                if at < side.starts[row + 1]:
                    partner, scale = side.partners[at], scales[at] if len(scales) else np.float32(1)
                    for column in range(np.uint64(width)):
                        batch[base + column, lane] = scale * other[partner, column]
                    batch[base + np.uint64(width), lane] = targets[at]
                elif at < side.starts[row + 1] + 2:
                    batch[base : base + np.uint64(second), lane] = 0
        error, next_error = load(batch, width, 0), load(batch, second + width, 0)
        for column in range(width):
            error -= load(vectors, column, 0) * load(batch, column, 0)
            next_error -= load(vectors, column, 0) * load(batch, second + column, 0)
        for a in range(size):
            feature, next_feature = load(batch, first + a, 0), load(batch, second + first + a, 0)
            store(step, a, 0, load(step, a, 0) + error * feature + next_error * next_feature)
            for b in range(a, size):
                cell = load(gram, a * size + b, 0) + feature * load(batch, first + b, 0)
                store(gram, a * size + b, 0, cell + next_feature * load(batch, second + first + b, 0))
        # The targets' row is refilled before it is next read, or belongs to a finished lane and gets zero.
        store(batch, width, 0, error * error + next_error * next_error)
        squares += batch[width]
        store(batch, width, 0, filled(0.0))

    # A Newton step from the current vectors, so that float32 rounding is corrected at the next sweep.
    pull = step.copy()
    for a in range(size):
        store(gram, a * size + a, 0, load(gram, a * size + a, 0) + load(ridge, a, 0))
        _subtract_product(step, a, load(ridge, a, 0), load(vectors, first + a, 0))
    _eliminate(gram, step, ridge)
    for lane, row in enumerate(rows):
        for a in range(size):
            own[row, first + a] += step[a, lane]
            squares[lane] -= step[a, lane] * (np.float64(pull[a, lane]) + ridge[a, lane] * own[row, first + a])
    return squares.sum()


@njit(cache=True, parallel=True)
def _solve_all(
    side: Side,
    own: np.ndarray,
    other: np.ndarray,
    targets: np.ndarray,
    scales: np.ndarray,
    first: int,
    penalties: np.ndarray,
    threads: int,
) -> np.ndarray:
    errors = np.zeros(-(-len(own) // LANES))
    for thread in prange(threads):
        for group in range(thread, len(errors), threads):
            rows = side.busiest_first[group * LANES : (group + 1) * LANES]
            errors[group] = _solve_lanes(rows, side, own, other, targets, scales, first, penalties)
    return errors


def solve_rows(
    side: Side,
    own: np.ndarray,
    other: np.ndarray,
    targets: np.ndarray,
    first: int,
    penalties: np.ndarray,
    scales: np.ndarray | None = None,
) -> float:
    """Minimise the sum of (target - scale × own·other)² and of penalties × own², over some columns of `own`.

    The free columns start at `first`, and `penalties` has one for each. `targets` and `scales` are
    arranged by `side`. Returns the squared error at the minimum.
    """
    scales = np.zeros(0, np.float32) if scales is None else scales
    return _solve_all(side, own, other, targets, scales, first, penalties, get_num_threads()).sum()
