"""The rhythm in which a customer buys an item, from which PriceBlend learns when it is due."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.data.sales import Sales

# An item's usual gap starts from one purchase after this many days.
_USUAL_GAP = 60


class Rhythms(NamedTuple):
    """Each has a value for every pair of a customer and an item that they have bought."""

    sales_this_month: np.ndarray
    sales_this_season: np.ndarray
    sales_in_last_trips: np.ndarray
    bought_only_once: np.ndarray
    reordered_by_others: np.ndarray
    gap: np.ndarray
    days_since: np.ndarray
    just_bought: np.ndarray
    category_just_bought: np.ndarray
    too_early: np.ndarray
    overdue: np.ndarray


RHYTHMS = Rhythms._fields
#: Those that say when, rather than how much.
TIMING = RHYTHMS[RHYTHMS.index("days_since") :]


def rhythms(train: Purchases, sales: Sales) -> np.ndarray:
    """A row for each of `RHYTHMS`, less its mean, and a column for each of the purchases' pairs."""
    user, item = train.rows["user"].to_numpy(), train.rows["item"].to_numpy()
    ages = pd.Series(sales.age).groupby(sales.pair)
    count, since = ages.size().to_numpy(), ages.min().to_numpy()
    span = ages.max().to_numpy() - since

    # A customer's own gap between purchases starts from everybody's gap for that item.
    reorders_of_item = np.bincount(item, count - 1)
    gap_of_item = (np.bincount(item, span) + _USUAL_GAP) / (reorders_of_item + 1)
    gap = (span + gap_of_item[item]) / count
    gaps_since = (since + 3.5) / gap  # in the middle of the coming week

    trips_ago = pd.Series(sales.age.round()).groupby(sales.user).rank(method="dense").to_numpy() - 1
    since_category = pd.Series(since).groupby([user, train.item_categories[item]]).transform("min").to_numpy()
    found = Rhythms(
        sales_this_month=np.log(sales.faded(28) + 0.1),
        sales_this_season=np.log(sales.faded(112) + 0.1),
        sales_in_last_trips=np.log(np.bincount(sales.pair, 0.5 ** (trips_ago / 10)) + 0.1),
        bought_only_once=count == 1,
        reordered_by_others=np.log((reorders_of_item + 1) / (np.bincount(item) + 2))[item],
        gap=np.log(gap),
        days_since=np.log1p(since),
        just_bought=np.exp(-since / 3),
        category_just_bought=np.exp(-since_category / 5),
        too_early=np.exp(-2 * gaps_since),
        overdue=np.log1p(gaps_since),
    )
    table = np.array(found, np.float32)
    return table - table.mean(axis=1, keepdims=True)
