"""k-core filtering: users and items with fewer than k pairs are removed, until none is left to remove."""

import numpy as np

from pricerec_core.errors import InputError, require


def _survivors(user: np.ndarray, item: np.ndarray, k: int) -> np.ndarray:
    kept = np.arange(len(user))
    while not (enough := (np.bincount(user) >= k)[user] & (np.bincount(item) >= k)[item]).all():
        kept, user, item = kept[enough], user[enough], item[enough]
    return kept


def k_core_mask(user: np.ndarray, item: np.ndarray, k: int) -> np.ndarray:
    require(k >= 1, f"k must be 1 or more, not {k}.")
    mask = np.zeros(len(user), dtype=bool)
    mask[_survivors(user, item, k)] = True
    if not mask.any():
        works, fails = 1, k
        while fails - works > 1:
            middle = (works + fails) // 2
            works, fails = (middle, fails) if len(_survivors(user, item, middle)) else (works, middle)
        raise InputError(f"The {k}-core of this data is empty. The largest k that leaves rows is {works}.")
    return mask


def suitable_k(user: np.ndarray, item: np.ndarray, keep: float) -> int:
    return next((k for k in (10, 5, 3, 2) if len(_survivors(user, item, k)) >= keep * len(user)), 1)
