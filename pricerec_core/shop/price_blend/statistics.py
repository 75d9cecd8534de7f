"""What PriceBlend learns about a shop once, before it scores any customer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.ease import EASESolution

# EASE is solved on at most this many users or, failing that, best sellers. That bounds its time and memory.
_EASE_ROWS = 6000
_FOLLOWING, FOLLOWERS_KEPT = 10, 100
MOMENTS, _TREND_WIDTHS = 100, (3, 15)
PRICE_BANDS, _TASTES = 20, 32


@dataclass(frozen=True)
class Statistics:
    """All that the signals need to know about a shop and its customers."""

    # By customer and item.
    bought: sparse.csr_array
    times_bought: sparse.csr_array
    recent: sparse.csr_array  # 1/n for the customer's nth-latest item
    # By customer: the time to predict for, in hundredths of all purchases.
    moment: np.ndarray
    # By item.
    buyers: np.ndarray
    followers: sparse.csr_array
    tastes: np.ndarray
    item_categories: np.ndarray
    item_levels: np.ndarray
    item_bands: np.ndarray  # of price, across all categories
    # By width, moment and item.
    trends: np.ndarray
    level_count: np.ndarray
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


def _followers(train: Purchases) -> sparse.csr_array:
    """For each item, the items that its buyers took soon after it or, at half the weight, soon before."""
    order, count = train.chronology(), len(train.items)
    user, item = train.rows["user"].to_numpy()[order], train.rows["item"].to_numpy()[order]
    after = sparse.csr_array((count, count), dtype=np.float32)
    for gap in range(1, _FOLLOWING + 1):
        same = np.flatnonzero(user[gap:] == user[:-gap])
        after += sparse.csr_array(
            (np.full(len(same), 1 / gap, np.float32), (item[same], item[same + gap])), after.shape
        )
    near = (after + after.T / 2).tocsr()
    # The 20 keeps an item with few buyers from speaking as loudly as a well-known one.
    near.data /= np.repeat(near.sum(axis=1) + 20, np.diff(near.indptr))
    for row in np.flatnonzero(np.diff(near.indptr) > FOLLOWERS_KEPT):
        weights = near.data[near.indptr[row] : near.indptr[row + 1]]
        weights[weights <= np.partition(weights, -FOLLOWERS_KEPT - 1)[-FOLLOWERS_KEPT - 1]] = 0
    near.eliminate_zeros()
    return near


def nearness(count: int, width: float) -> np.ndarray:
    return np.exp(-np.abs(np.subtract.outer(np.arange(count), np.arange(count))) / width).astype(np.float32)


def _trends(moment: np.ndarray, item: np.ndarray, items: int) -> np.ndarray:
    """By width, moment and item: the log of its sales around that moment, over those expected from its total."""
    sales = sparse.csr_array((np.ones(len(item), np.float32), (moment, item)), (MOMENTS, items))
    per_moment, totals = sales.sum(axis=1) / len(item), sales.sum(axis=0)
    windows = [2 * nearness(MOMENTS, width) for width in _TREND_WIDTHS]
    ratios = [(window @ sales + 1) / (np.outer(window @ per_moment, totals) + 1) for window in windows]
    return np.log(ratios, order="C")


def _tastes(bought: sparse.csr_array) -> np.ndarray:
    """A unit column for each item, from the broadest patterns of buying. The first pattern is mere popularity."""
    from sklearn.utils.extmath import randomized_svd

    buyers = bought.sum(axis=0)
    balanced = sparse.diags_array(bought.sum(axis=1) ** -0.5) @ bought @ sparse.diags_array((buyers + 1) ** -0.5)
    _, strengths, patterns = randomized_svd(balanced, _TASTES, n_iter=3, random_state=0)
    return unit_vectors((strengths[:, None] * patterns)[1:] * (buyers > 0), axis=0)


def unit_vectors(vectors: np.ndarray, axis: int) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=axis, keepdims=True).clip(min=1e-4)


def gather(train: Purchases, levels: np.ndarray, level_count: int, penalty: float, repeats: bool) -> Statistics:
    bought, user, item = train.matrix(), train.rows["user"].to_numpy(), train.rows["item"].to_numpy()
    later = train.repeats if repeats else train.repeats[:0]
    row, time = (
        np.r_[np.arange(len(train)), later["row"]],
        pd.concat([train.rows["time"], later["time"]], ignore_index=True),
    )
    latest = time.groupby(row).max()
    # Time is counted in hundredths of all purchases, so that a busy shop and a quiet one are treated alike.
    moment = (time.rank(method="max").to_numpy(dtype=int) * MOMENTS - 1) // len(time)
    now = pd.Series(moment).groupby(user[row]).max().to_numpy() if train.cut == "per-user" else MOMENTS - 1

    def like_bought(values: Any) -> sparse.csr_array:
        return sparse.csr_array((np.asarray(values, np.float32), bought.indices, bought.indptr), bought.shape)

    buyers = bought.sum(axis=0)
    head = np.sort(np.argsort(-buyers, kind="stable")[: None if len(train.users) <= _EASE_ROWS else _EASE_ROWS])
    bands = (train.item_prices.rank(method="min").to_numpy(dtype=int) - 1) * PRICE_BANDS // len(train.items)
    ease = EASESolution.solve(bought[:, head], penalty * (len(train) / len(train.users)) ** 0.5)
    return Statistics(
        bought=bought,
        times_bought=like_bought(np.bincount(row)),
        recent=like_bought(1 / latest.groupby(user).rank(ascending=False)),
        moment=np.full(len(train.users), now),
        buyers=buyers,
        followers=_followers(train),
        tastes=np.ascontiguousarray(_tastes(bought).T),
        item_categories=train.item_categories,
        item_levels=levels,
        item_bands=bands,
        trends=_trends(moment, item[row], len(train.items)),
        level_count=np.array(max(level_count, levels.max() + 1)),
        head=head,
        diagonal=ease.diagonal,
        item_inverse=ease.item_inverse,
        user_inverse=ease.user_inverse,
    )
