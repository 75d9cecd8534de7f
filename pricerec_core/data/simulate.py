"""Made-up data with known structure, for checking that the methods find what is there and nothing else."""

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require

_TASTE_RANK = 4
_SHELF = 12


def simulate_purchases(
    users: int = 1000,
    items: int = 1000,
    categories: int = 10,
    purchases_per_user: int = 20,
    price_effect: float = 1.0,
    seed: int = 0,
) -> Purchases:
    """Each purchase is a choice from a shelf of popular items in a category that the user likes.

    The choice follows the user's taste and, with strength `price_effect`, how near the item's price
    rank is to the user's budget in that category. At 0, prices say nothing about who buys what.
    """
    require(min(users, purchases_per_user, categories) >= 1, "The sizes must be 1 or more.")
    require(items >= categories, "There must be at least as many items as categories.")
    rng = np.random.default_rng(seed)
    category = np.arange(items) * categories // items
    price_rank = rng.random(items)
    price = (np.exp(rng.normal(2.5, 0.7, categories)[category] + 2 * price_rank**2)).round(2)
    popularity = rng.lognormal(0, 0.8, items)
    popularity /= np.bincount(category, popularity)[category]
    # Category c owns the stretch from c to c + 1 of this line, shared out by popularity.
    shelf_line = np.cumsum(popularity)[:-1]
    user_taste, item_taste = (rng.normal(0, 0.8, (count, _TASTE_RANK)) for count in (users, items))
    favourites = rng.integers(categories, size=(users, 4))
    budget = rng.random((users, 1)) + rng.normal(0, 0.1, favourites.shape)

    activity = np.ceil(purchases_per_user * rng.lognormal(-0.125, 0.5, users)).astype(int)
    user = np.repeat(np.arange(users), activity)
    chosen = []
    for buyers in np.array_split(user, len(user) // 100_000 + 1):
        favourite = rng.integers(favourites.shape[1], size=len(buyers))
        spots = favourites[buyers, favourite, None] + rng.random((len(buyers), _SHELF))
        shelf = np.searchsorted(shelf_line, spots)
        utility = np.einsum("br,bsr->bs", user_taste[buyers], item_taste[shelf]) + rng.gumbel(size=shelf.shape)
        utility -= 8 * price_effect * np.abs(price_rank[shelf] - budget[buyers, favourite, None])
        chosen.append(shelf[np.arange(len(buyers)), utility.argmax(axis=1)])
    item = np.concatenate(chosen)
    time = np.datetime64("2024-01-01", "s") + rng.integers(365 * 86_400, size=len(user))
    lines = {"user": user, "item": item, "time": time, "price": price[item], "category": category[item]}
    return Purchases.from_lines(pd.DataFrame(lines))
