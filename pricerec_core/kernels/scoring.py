"""Passes over a block of scores, a row a user and a column an item, that NumPy would make several times over."""

import numpy as np
from scipy import sparse

from pricerec_core.kernels.compiler import inlined, serial
from pricerec_core.kernels.simd import prefetch, split_float

CSR = tuple[np.ndarray, np.ndarray, np.ndarray]  # the rows' starts, the columns and the values
_PREFETCHED_ENTRIES, _ROWS_AHEAD = 100, 2
_LN_2 = np.log(2)
_ITEMS_PER_TILE = 128


def dot_products(user_vectors: np.ndarray, item_vectors: np.ndarray) -> np.ndarray:
    """`user_vectors @ item_vectors.T`, a tile of items at a time.

    For a large product OpenBLAS first copies the item vectors and clears the result. For a small one it need not.
    """
    (users, width), tiles = user_vectors.shape, len(item_vectors) // _ITEMS_PER_TILE
    if users == 1:
        return user_vectors @ item_vectors.T
    scores = np.empty((users, len(item_vectors)), np.result_type(user_vectors, item_vectors))
    tiled = tiles * _ITEMS_PER_TILE
    item_tiles = item_vectors[:tiled].reshape(tiles, _ITEMS_PER_TILE, width).swapaxes(1, 2)
    score_tiles = scores[:, :tiled].reshape(users, tiles, _ITEMS_PER_TILE).swapaxes(0, 1)
    np.matmul(user_vectors, item_tiles, out=score_tiles)
    scores[:, tiled:] = user_vectors @ item_vectors[tiled:].T
    return scores


@serial
def add_gathered(
    scores: np.ndarray, weights: np.ndarray, table: np.ndarray, rows: np.ndarray, cells: np.ndarray | None
) -> None:
    """scores += weights[:, None] * table[rows][:, cells], in place."""
    for customer, row in enumerate(rows):
        own, weight, values = scores[customer], weights[customer], table[row]
        for item in range(len(own)):
            own[item] += weight * (values[item] if cells is None else values[cells[item]])


@inlined
def _add_rows(sums: np.ndarray, rows: np.ndarray, weights: np.ndarray, matrix: CSR) -> None:
    starts, columns, values = matrix
    for nth in range(len(rows)):
        later = starts[rows[min(nth + _ROWS_AHEAD, len(rows) - 1)]]
        for line in range(0, _PREFETCHED_ENTRIES, 16):
            prefetch(columns, later + line)
            prefetch(values, later + line)
        row, weight = rows[nth], weights[nth]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            sums[np.uint32(columns[entry])] += weight * values[entry]


@serial
def _walk(baskets: CSR, links: CSR, items: int, steps: int) -> np.ndarray:
    starts, columns, values = baskets
    result = np.empty((steps, len(starts) - 1, items), np.float32)
    reached, weights = np.empty(len(links[0]), np.int32), np.empty(len(links[0]), np.float32)
    for row in range(len(starts) - 1):
        count = starts[row + 1] - starts[row]
        for nth in range(count):
            reached[nth], weights[nth] = columns[starts[row] + nth], values[starts[row] + nth]
        for step in range(steps):
            sums = result[step, row]
            sums[:] = 0
            _add_rows(sums, reached[:count], weights, links)
            if step + 1 < steps:
                count = 0
                for item in range(items):
                    reached[np.uint64(count)], weights[np.uint64(count)] = item, sums[item]
                    count += sums[item] != 0
    return result


def walk(baskets: sparse.csr_array, links: sparse.csr_array, steps: int = 1) -> np.ndarray:
    """`baskets @ links`, that times a square `links` again, and so on. scipy's sparse results would be far slower."""
    own = baskets.indptr.astype(np.int64), baskets.indices.astype(np.int64), baskets.data.astype(np.float32)
    return _walk(own, (links.indptr, links.indices, links.data), links.shape[1], steps)


@inlined
def _log(x: np.float32) -> np.float32:
    """To float32's precision, for a normal number above zero. Unlike numba's own, it can be vectorised."""
    exponent, mantissa = split_float(x)
    s = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    # ln m = 2 artanh s = 2 (s + s³/3 + s⁵/5 + ...)
    square = s * s
    tail = np.float32(2 / 5) + square * (np.float32(2 / 7) + square * np.float32(2 / 9))
    return exponent * np.float32(_LN_2) + s * (np.float32(2) + square * (np.float32(2 / 3) + square * tail))


@serial
def add_bent(scores: np.ndarray, weights: np.ndarray, raw: np.ndarray, scale: np.float32, by_log: bool) -> None:
    """scores += weights[:, None] * (ln(8x + 1) if by_log else √x), in place, where x = max(raw × scale, 0)."""
    for customer in range(len(scores)):
        own, weight, values = scores[customer], weights[customer], raw[customer]
        for item in range(len(own)):
            x = max(values[item] * scale, np.float32(0))
            own[item] += weight * (_log(np.float32(8) * x + np.float32(1)) if by_log else np.sqrt(x))
