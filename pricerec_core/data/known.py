"""What every fitted model keeps of its training data, so that it can be measured and used without it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import scramble
from pricerec_core.data.purchases import Purchases
from pricerec_core.data.ratings import Ratings


@dataclass(frozen=True)
class Known:
    """A ranking model's users and items. Its scores have a row and a column for each, in this order."""

    users: pd.Index
    items: pd.Index
    categories: pd.Index
    item_categories: np.ndarray  # positions in `categories`
    item_prices: np.ndarray
    tie_order: np.ndarray  # of two items with equal scores, the later one here ranks first
    bought: sparse.csr_array

    @classmethod
    def of(cls, train: Purchases) -> "Known":
        return cls(
            users=train.users,
            items=train.items,
            categories=train.catalogue["category"].cat.categories,
            item_categories=train.item_categories,
            item_prices=train.item_prices.to_numpy(),
            tie_order=np.argsort(scramble(train.items)).astype(np.int32),
            bought=train.matrix(),
        )


@dataclass(frozen=True)
class KnownRatings:
    """A rating model's users and items, and their mean ratings."""

    users: pd.Index
    items: pd.Index
    scale: np.ndarray  # the lowest and highest rating
    mean: np.ndarray
    user_means: np.ndarray
    item_means: np.ndarray

    @classmethod
    def of(cls, train: Ratings) -> "KnownRatings":
        return cls(
            users=train.users,
            items=train.items,
            scale=np.array(train.scale),
            mean=np.array(train.rows["rating"].mean()),
            user_means=train.mean("rating", "user"),
            item_means=train.mean("rating", "item"),
        )
