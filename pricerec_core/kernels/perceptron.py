"""DeepFM's perceptron for every user and item at once. Its plain form is in models/deepfm.py."""

from typing import Any

import numpy as np

from pricerec_core.kernels.compiler import inlined, serial
from pricerec_core.kernels.simd import LANES, filled, load, store, where_less


def tiled(item_part: np.ndarray) -> np.ndarray:
    """A row an item becomes tiles of LANES items, each with a row a unit. The last tile is padded with zeros."""
    padded = np.pad(item_part, ((0, -len(item_part) % LANES), (0, 0)))
    return padded.reshape(len(padded) // LANES, LANES, item_part.shape[1]).transpose(0, 2, 1).copy()


@inlined
def _relu(block: Any) -> Any:
    return where_less(block, 0.0, 0.0, block)


@serial
def perceptron(
    user_part: np.ndarray, item_tiles: np.ndarray, second: np.ndarray, bias: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """A tile of items at a time, one in each lane, so that no user-by-item-by-unit array is ever made."""
    scores = np.empty((len(user_part), len(item_tiles) * LANES), np.float32)
    first = np.empty((len(second), LANES), np.float32)
    for number in range(len(item_tiles)):
        tile = item_tiles[number]
        for user in range(len(user_part)):
            for unit in range(len(first)):
                store(first, unit, 0, _relu(load(tile, unit, 0) + user_part[user, unit]))
            score = filled(0.0)
            # One unit at a time: the sums of several would not fit the registers of a CPU without AVX-512.
            for output in range(len(last)):
                total = filled(bias[output])
                for unit in range(len(first)):
                    total += load(first, unit, 0) * second[unit, output]
                score += _relu(total) * last[output]
            store(scores, user, number * LANES, score)
    return scores
