"""Made-up data with known structure, for checking that the methods find what is there and nothing else."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.data.ratings import Ratings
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


class PlantedRatings(NamedTuple):
    """Simulated ratings and the truth behind them: the grades' means and each user's sentiment on each."""

    ratings: Ratings
    grade_means: np.ndarray
    sentiment: pd.DataFrame


def plant_ratings(
    users: int = 1000,
    items: int = 600,
    ratings_per_user: int = 50,
    expenditure_effect: float = 1.0,
    relative_effect: float = 1.0,
    grade_effect: float = 1.0,
    grade_mixing: float = 1.0,
    seed: int = 0,
) -> PlantedRatings:
    """One to five stars, with spending in five peaks, shaped as the EARP paper describes Dianping.

    Its observations are planted with these strengths, of which 0 is none:
    `expenditure_effect`: ratings rise with the expenditure.
    `relative_effect`: they rise with the expenditure less the user's own usual spending.
    `grade_mixing`: a user visits, and a business serves, more than one grade.
    `grade_effect`: each user has a sentiment of their own on each grade, as EARP-M assumes.
    """
    require(min(users, ratings_per_user) >= 1 and items >= 20, "There must be users, ratings and 20 or more items.")
    rng = np.random.default_rng(seed)
    means, shares = np.array([20.0, 50, 100, 180, 350]), np.array([0.26, 0.32, 0.2, 0.13, 0.09])
    first_item = np.r_[0, np.cumsum(shares * items)].round().astype(int)
    activity = np.ceil(ratings_per_user * rng.lognormal(-0.125, 0.5, users)).astype(int)
    user = np.repeat(np.arange(users), activity)

    def sometimes_other(grade: np.ndarray, chance: float, other: np.ndarray) -> np.ndarray:
        return np.where(rng.random(len(grade)) < chance * grade_mixing, other, grade)

    grade = sometimes_other(rng.choice(5, users, p=shares)[user], 0.8, rng.choice(5, len(user), p=shares))
    item = first_item[grade] + (np.diff(first_item)[grade] * rng.random(len(user)) ** 1.5).astype(int)
    served = sometimes_other(grade, 0.06, (grade + rng.choice([-1, 1], len(user))).clip(0, 4))
    spent = (means[served] * rng.normal(1, 0.08, items)[item] * rng.normal(1, 0.1, len(user))).round().clip(1)

    log_spent, sentiment = np.log(spent / 60), grade_effect * rng.normal(0, 0.4, (users, 5))
    user_taste, item_taste = (rng.normal(0, 0.35, (count, _TASTE_RANK)) for count in (users, items))
    stars = 3.85 + rng.normal(0, 0.25, users)[user] + rng.normal(0, 0.3, items)[item] + rng.normal(0, 0.45, len(user))
    stars += np.einsum("nr,nr->n", user_taste[user], item_taste[item]) + sentiment[user, grade]
    stars += 0.1 * expenditure_effect * log_spent
    stars += 0.1 * relative_effect * (log_spent - (np.bincount(user, log_spent) / activity)[user])
    lines = pd.DataFrame({"user": user, "item": item, "rating": stars.round().clip(1, 5), "expenditure": spent})
    planted = pd.DataFrame(sentiment, pd.RangeIndex(users).astype("str"), range(1, 6))
    return PlantedRatings(Ratings.from_lines(lines, (1, 5)), means, planted)


def simulate_ratings(**options: Any) -> Ratings:
    """The ratings of `plant_ratings`, which takes the same options."""
    return plant_ratings(**options).ratings
