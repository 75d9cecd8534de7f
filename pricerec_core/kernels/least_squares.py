"""The one solver behind every rating model: a ridge regression for each user, or each item, at once."""

from typing import Any, NamedTuple

import numpy as np
from numba import get_num_threads, prange
from scipy import sparse

from pricerec_core.kernels.compiler import inlined, inner, threaded
from pricerec_core.kernels.simd import LANES, TILE, filled, load, store, total, transpose, where_less


class Side(NamedTuple):
    """The ratings, grouped by the rows of one table."""

    order: np.ndarray  # the ratings' positions, row by row
    starts: np.ndarray
    partners: np.ndarray  # in that order: each rating's row in the other table
    busiest_first: np.ndarray

    @classmethod
    def of(cls, own: np.ndarray, partners: np.ndarray, rows: int) -> Side:
        # A matrix with a column for each rating. Storing it by rows is a counting sort.
        one_a_column = np.ones(len(own), bool), own, np.arange(len(own) + 1, dtype=np.int32)
        by_row = sparse.csc_array(one_a_column, (rows, len(own))).tocsr()
        order, starts = by_row.indices.astype(np.int64), by_row.indptr.astype(np.int64)
        return cls(order, starts, partners[order].astype(np.uint32), np.argsort(-np.diff(starts), kind="stable"))

    def arrange(self, values: np.ndarray) -> np.ndarray:
        return values.astype(np.float32, copy=False)[self.order]


class Regressions(NamedTuple):
    """Minimise the sum of (target - scale × own·other)² and of penalties × own², over some columns of `own`."""

    side: Side
    own: np.ndarray
    other: np.ndarray
    targets: np.ndarray  # arranged by `side`
    first: int  # the first column that is learned
    penalties: np.ndarray  # for each row, and each column that is learned
    scales: np.ndarray | None = None  # arranged by `side`


@inlined
def _subtract_product(table: np.ndarray, row: int, left: Any, right: Any) -> None:
    store(table, row, 0, load(table, row, 0) - left * right)


@inlined
def _four(table: np.ndarray, row: int, stride: int) -> tuple[Any, ...]:
    return (
        load(table, row, 0),
        load(table, row + stride, 0),
        load(table, row + 2 * stride, 0),
        load(table, row + 3 * stride, 0),
    )


@inlined
def _add_products(start: Any, left: Any, right: Any) -> Any:
    return start + left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3]


@inner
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


@inner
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
    # Four ratings a pass quarter the traffic to the Gram matrices.
    stride, partners, begins, ends = other.shape[1], side.partners, side.starts[rows], side.starts[rows + 1]
    batch, chosen = np.zeros((4 * stride, LANES), np.float32), np.zeros(LANES, np.intp)
    errors, factor, squares = np.zeros((4, LANES), np.float32), np.zeros((1, LANES), np.float32), filled(0.0)
    for lane, row in enumerate(rows):
        for column in range(width):
            vectors[column, lane] = own[row, column]
        for a in range(size):
            ridge[a, lane] = penalties[row, a]

    for nth in range(0, ends[0] - begins[0], 4):
        for turn in range(4):
            # A row with no ratings left gets one with a factor and a target of zero.
            store(factor, 0, 0, filled(0.0))
            store(errors, turn, 0, filled(0.0))
            for lane in range(len(rows)):
                if begins[lane] + nth + turn >= ends[lane]:
                    break
                at = np.uint64(begins[lane] + nth + turn)
                chosen[lane], errors[turn, lane], factor[0, lane] = (
                    partners[at],
                    targets[at],
                    scales[at] if len(scales) else 1,
                )
            for column in range(0, stride, TILE):
                transpose(batch, turn * stride + column, other, column, chosen)
            error = load(errors, turn, 0)
            for column in range(width):
                feature = load(factor, 0, 0) * load(batch, turn * stride + column, 0)
                store(batch, turn * stride + column, 0, feature)
                error -= load(vectors, column, 0) * feature
            store(errors, turn, 0, error)
            squares += error * error
        for a in range(size):
            features = _four(batch, first + a, stride)
            store(step, a, 0, _add_products(load(step, a, 0), features, _four(errors, 0, 1)))
            for b in range(a, size):
                cell = a * size + b
                store(gram, cell, 0, _add_products(load(gram, cell, 0), features, _four(batch, first + b, stride)))

    # A Newton step from the current vectors, so that float32 rounding is corrected at the next sweep.
    pull = step.copy()
    for a in range(size):
        store(gram, a * size + a, 0, load(gram, a * size + a, 0) + load(ridge, a, 0))
        _subtract_product(step, a, load(ridge, a, 0), load(vectors, first + a, 0))
    _eliminate(gram, step, ridge)
    left = np.float64(total(squares))
    for lane, row in enumerate(rows):
        for a in range(size):
            own[row, first + a] += step[a, lane]
            left -= step[a, lane] * (np.float64(pull[a, lane]) + ridge[a, lane] * own[row, first + a])
    return left


@threaded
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


def solve_rows(problem: Regressions) -> float:
    """Write the solution into `problem.own`, and return the squared error there."""
    side, own, other, targets, first, penalties, scales = problem
    scales = np.zeros(0, np.float32) if scales is None else scales
    other = np.pad(other, ((0, 0), (0, -other.shape[1] % TILE)))
    return _solve_all(side, own, other, targets, scales, first, penalties, get_num_threads()).sum()
