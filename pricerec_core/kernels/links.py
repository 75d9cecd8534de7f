"""Sums links between items a row at a time, so that only the strongest are ever stored."""

import numpy as np
from scipy import sparse

from pricerec_core.kernels.compiler import serial


@serial
def _sum_rows(
    sequence: np.ndarray, forward: np.ndarray, backward: np.ndarray, starts: np.ndarray, places: np.ndarray, keep: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    items, last = len(starts) - 1, len(sequence) - 1
    columns, values = np.zeros((items, keep), np.int32), np.zeros((items, keep), np.float32)
    totals, sums, linked = np.zeros(items, np.float32), np.zeros(items, np.float32), np.empty(items + 1, np.int32)
    strongest = np.empty(keep + 1, np.float32)  # in falling order
    for item in range(items):
        count = 0
        for entry in range(starts[item], starts[item + 1]):
            place = places[entry]
            for gap in range(forward.shape[1]):
                later, earlier = sequence[min(place + gap + 1, last)], sequence[max(place - gap - 1, 0)]
                for other, weight in ((later, forward[place, gap]), (earlier, backward[place, gap])):
                    linked[count] = other
                    count += sums[other] == 0 and weight > 0
                    sums[other] += weight
        strongest[:] = 0
        for nth in range(count):
            value, rank = sums[linked[nth]], keep
            totals[item] += value
            if value > strongest[keep]:
                while rank and value > strongest[rank - 1]:
                    strongest[rank] = strongest[rank - 1]
                    rank -= 1
                strongest[rank] = value
        kept = 0
        for nth in range(count):
            other = linked[nth]
            if sums[other] > strongest[keep]:
                columns[item, kept], values[item, kept] = other, sums[other]
                kept += 1
            sums[other] = 0
    return columns, values, totals


def strongest_links(
    sequence: np.ndarray, forward: np.ndarray, backward: np.ndarray, items: int, keep: int
) -> tuple[sparse.csr_array, np.ndarray]:
    """An item-by-item matrix of summed links, and the total of each of its rows before any link was dropped.

    Args:
        sequence: Items in order.
        forward: By place and gap - 1, the weight of the link from the item there to the one that many places later.
        backward: Likewise, to the one that many places earlier. Weights are 0 or more.
        items: The number of items.
        keep: A row keeps the links that are stronger than all but this many of its links.
    """
    places = np.argsort(sequence, kind="stable")
    starts = np.r_[0, np.cumsum(np.bincount(sequence, minlength=items))]
    columns, values, totals = _sum_rows(sequence.astype(np.int32), forward, backward, starts, places, keep)
    is_kept = values > 0
    row_starts = np.r_[0, np.cumsum(is_kept.sum(axis=1))].astype(np.int32)
    return sparse.csr_array((values[is_kept], columns[is_kept], row_starts), (items, items)).sorted_indices(), totals
