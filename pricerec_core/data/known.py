"""What every fitted model keeps of its training data, so that it can be measured and used without it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import scramble
from pricerec_core.data.purchases import Purchases
from pricerec_core.data.ratings import Ratings

#: In a list of what sells now, a buyer counts half as much for each such period since they last bought the item.
HALF_LIFE_DAYS = 90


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

    # By item, for serving only. They are None unless the purchases were read from a shop's files.
    latest_prices: np.ndarray | None = None
    latest_categories: pd.Index | None = None
    names: pd.Index | None = None  # "" where unknown, as in `parents`
    parents: pd.Index | None = None
    stock: np.ndarray | None = None  # NaN where unknown
    days_unsold: np.ndarray | None = None
    recent_buyers: np.ndarray | None = None

    @classmethod
    def of(cls, train: Purchases) -> Known:
        known = cls(
            users=train.users,
            items=train.items,
            categories=train.catalogue["category"].cat.categories,
            item_categories=train.item_categories,
            item_prices=train.item_prices.to_numpy(),
            tie_order=np.argsort(scramble(train.items)).astype(np.int32),
            bought=train.matrix(),
        )
        return known if train.latest is None else known._with_latest(train, train.latest)

    def _with_latest(self, train: Purchases, latest: pd.DataFrame) -> Known:
        last_bought = train.rows["time"].to_numpy(copy=True)
        np.maximum.at(last_bought, train.repeats["row"].to_numpy(), train.repeats["time"].to_numpy())
        # Not quite the latest time, or one mistyped year would make every item look long unsold.
        now = np.quantile(last_bought, 0.99, method="lower")

        def days_since(times: np.ndarray) -> np.ndarray:
            return ((now - times) / np.timedelta64(1, "D")).clip(min=0)

        weights = 0.5 ** (days_since(last_bought) / HALF_LIFE_DAYS)
        return replace(
            self,
            latest_prices=latest["price"].fillna(train.item_prices).to_numpy(dtype=float),
            latest_categories=pd.Index(latest["category"], dtype="str"),
            names=pd.Index(latest["name"], dtype="str").fillna(""),
            parents=pd.Index(latest["parent"], dtype="str").fillna(""),
            stock=latest["stock"].to_numpy(dtype=float),
            days_unsold=days_since(latest["last_sold"].to_numpy()),
            recent_buyers=np.bincount(train.rows["item"], weights, len(train.items)),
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
    def of(cls, train: Ratings) -> KnownRatings:
        return cls(
            users=train.users,
            items=train.items,
            scale=np.array(train.scale),
            mean=np.array(train.rows["rating"].mean()),
            user_means=train.mean("rating", "user"),
            item_means=train.mean("rating", "item"),
        )
