"""Passes over a block of scores, a row a user and a column an item, that NumPy would make several times over."""

import numpy as np

from pricerec_core.kernels.compiler import serial
from pricerec_core.kernels.simd import prefetch

_PREFETCHED_ENTRIES = 100


@serial
def add_gathered(
    scores: np.ndarray, weights: np.ndarray, table: np.ndarray, rows: np.ndarray, cells: np.ndarray | None
) -> None:
    """scores += weights[:, None] * table[rows][:, cells], in place."""
    for customer, row in enumerate(rows):
        own, weight, values = scores[customer], weights[customer], table[row]
        for item in range(len(own)):
            own[item] += weight * (values[item] if cells is None else values[cells[item]])


@serial
def sparse_product(weights: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A mostly empty array times a CSR matrix. scipy would make a sparse result, several times more slowly."""
    result, present = np.empty_like(weights), np.empty(len(starts), np.uint32)
    for row in range(len(weights)):
        own, sums, count = weights[row], result[row], 0
        for item in range(len(own)):
            present[np.uint64(count)], sums[item] = item, 0
            count += own[item] != 0
        for nth in range(count):
            for line in range(0, _PREFETCHED_ENTRIES, 16):
                later = starts[present[min(nth + 2, count - 1)]] + line
                prefetch(columns, later)
                prefetch(values, later)
            item, weight = present[nth], own[present[nth]]
            for entry in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                sums[np.uint32(columns[entry])] += weight * values[entry]
    return result


@serial
def bend(raw: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The root of x = max(raw × scale, 0), and 8x + 1, which overwrites `raw`."""
    root, flat = np.empty(raw.size, np.float32), raw.reshape(-1)
    for n in range(len(flat)):
        score = max(flat[n] * scale, np.float32(0))
        root[n], flat[n] = np.sqrt(score), np.float32(8) * score + np.float32(1)
    return root.reshape(raw.shape), raw
