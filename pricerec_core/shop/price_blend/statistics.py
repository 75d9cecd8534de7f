"""What PriceBlend learns about a shop once, before it scores any customer. None of it depends on a price."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
lazy from sklearn.utils.extmath import randomized_svd

from pricerec_core.data.purchases import Purchases
from pricerec_core.data.sales import Sales
from pricerec_core.kernels.links import strongest_links
from pricerec_core.models.ease import EASESolution
from pricerec_core.shop.price_blend import reorders
from pricerec_core.shop.price_blend.trends import trends_of

# EASE is solved on at most this many users or, failing that, best sellers. That bounds its time and memory.
_EASE_ROWS = 6000
_FOLLOWING, _FOLLOWERS_KEPT, _TASTES = 10, 100, 96


@dataclass(frozen=True)
class Statistics:
    """All that the signals need to know about a shop's customers and sales."""

    # By customer and item.
    bought: sparse.csr_array
    times_bought: sparse.csr_array
    recent: sparse.csr_array  # 1/n for the customer's nth-latest item
    rhythms: np.ndarray  # a row for each of `reorders.RHYTHMS` if reorders count, and a column for each pair
    # By customer: which of the trends' moments to predict for.
    moment: np.ndarray
    # By item.
    buyers: np.ndarray
    followers: sparse.csr_array
    tastes: np.ndarray
    # By window, moment and item.
    trends: np.ndarray
    # EASE, and the items that it was solved on.
    head: np.ndarray
    diagonal: np.ndarray
    item_inverse: np.ndarray | None = None
    user_inverse: np.ndarray | None = None
    # The usual size of each raw score of likeness.
    units: np.ndarray | None = None

    @property
    def ease(self) -> EASESolution:
        return EASESolution(self.diagonal, self.item_inverse, self.user_inverse)

    @cached_property
    def log_buyers(self) -> np.ndarray:
        return np.log1p(self.buyers)

    @cached_property
    def place_in_head(self) -> np.ndarray:
        """By item, or -1."""
        places = np.full(len(self.buyers), -1)
        places[self.head] = np.arange(len(self.head))
        return places

    @cached_property
    def beyond_ease(self) -> np.ndarray:
        """1 for the items that have sales, but too few to be in the head."""
        return ((self.buyers > 0) & (self.place_in_head < 0)).astype(np.float32)


def _followers(train: Purchases) -> sparse.csr_array:
    """For each item, the items that its buyers took with it, soon after it or, at half the weight, soon before."""
    order = train.chronology()
    user, item, time = (train.rows[name].to_numpy()[order] for name in ("user", "item", "time"))
    forward, backward = np.zeros((2, len(item), _FOLLOWING), np.float32)
    for gap in range(1, _FOLLOWING + 1):
        is_same_user = user[gap:] == user[:-gap]
        days = ((time[gap:] - time[:-gap]) / np.timedelta64(1, "D")).clip(min=0).astype(np.float32)
        # Within a day the order means nothing. Beyond it, a link weakens with the months, to three tenths.
        same_day = days < 1
        closeness = 0.3 + 0.7 * np.exp2(-days.clip(max=3000) / 30)
        weight = is_same_user * np.where(same_day, np.float32(1 / gap**0.5), closeness / gap)
        forward[:-gap, gap - 1] = weight
        backward[gap:, gap - 1] = np.where(same_day, weight, weight / 2)
    near, totals = strongest_links(item, forward, backward, len(train.items), _FOLLOWERS_KEPT)
    # The 20 keeps an item with few buyers from speaking as loudly as a well-known one.
    near.data /= np.repeat(totals + 20, np.diff(near.indptr))
    return near


def _tastes(bought: sparse.csr_array) -> np.ndarray:
    """A unit row for each item, from the broadest patterns of buying. The first pattern is mere popularity."""
    buyers = bought.sum(axis=0)
    balanced = sparse.diags_array(bought.sum(axis=1) ** -0.5) @ bought @ sparse.diags_array((buyers + 1) ** -0.5)
    _, strengths, patterns = randomized_svd(balanced, _TASTES, n_iter=3, random_state=0)
    by_item = (strengths[:, None] * patterns)[1:].T * (buyers > 0)[:, None]
    return np.ascontiguousarray(unit_rows(by_item))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-4)


def gather(train: Purchases, penalty: float, repeats: bool) -> Statistics:
    bought, sales = train.matrix(), Sales.of(train, repeats)
    buyers = bought.sum(axis=0)

    def by_pair(values: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((values.astype(np.float32), bought.indices, bought.indptr), bought.shape)

    last_bought = pd.Series(sales.day).groupby(sales.pair).max()
    nth_latest = last_bought.groupby(train.rows["user"]).rank(ascending=False).to_numpy()
    moment, trends = trends_of(sales, len(train.items))
    best_sellers = np.argsort(-buyers, kind="stable")
    head = np.sort(best_sellers if len(train.users) <= _EASE_ROWS else best_sellers[:_EASE_ROWS])
    ease = EASESolution.solve(bought[:, head], penalty * np.sqrt(len(train) / len(train.users)))
    return Statistics(
        bought=bought,
        times_bought=by_pair(np.bincount(sales.pair)),
        recent=by_pair(1 / nth_latest),
        rhythms=reorders.rhythms(train, sales) if repeats else np.zeros((0, len(train)), np.float32),
        moment=moment,
        buyers=buyers,
        followers=_followers(train),
        tastes=_tastes(bought),
        trends=trends,
        head=head,
        diagonal=ease.diagonal,
        item_inverse=ease.item_inverse,
        user_inverse=ease.user_inverse,
    )
