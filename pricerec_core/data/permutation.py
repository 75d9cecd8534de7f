"""Purchases as they would be if buyers chose at random within each category."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases

# Most swaps succeed, so after this many rounds hardly a purchase is left with its buyer but by chance.
_ROUNDS = 12


def permute_buyers(data: Purchases, seed: int = 0) -> Purchases:
    """A null for price habits: within each category, purchases swap their buyers at random.

    Every item keeps its prices and its number of buyers, and every user their number of items in each category.
    As in the real data, nobody has an item twice. Repeat purchases are left out.

    Args:
        data: The real purchases.
        seed: Fixes the swaps.
    """
    rng = np.random.default_rng([seed, 3])
    user, item = data.rows["user"].to_numpy(copy=True), data.rows["item"].to_numpy()
    category = data.item_categories[item]

    def pairs(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return users.astype(np.int64) * len(data.items) + items

    for _ in range(_ROUNDS):
        mixed = np.argsort(category + rng.random(len(item)))[rng.integers(2) :]
        left, right = mixed[:-1:2], mixed[1::2]
        wanted = [pairs(user[right], item[left]), pairs(user[left], item[right])]
        clashes = pd.Index(np.concatenate([pairs(user, item), *wanted])).duplicated(keep=False)[len(item) :]
        swaps = (category[left] == category[right]) & ~clashes.reshape(2, -1).any(axis=0)
        user[left[swaps]], user[right[swaps]] = user[right[swaps]], user[left[swaps]]

    rows = data.rows.assign(user=user).sort_values(["user", "item"], ignore_index=True)
    return replace(data, rows=rows, repeats=data.repeats[:0])
