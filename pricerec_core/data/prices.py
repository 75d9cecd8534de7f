"""Price levels, and the willingness to pay that they reveal (PUP, Sections II and V-C2)."""

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require


def quantize(prices: np.ndarray, reference: np.ndarray, levels: int, quantization: str) -> np.ndarray:
    """The level, 0 to `levels` - 1, of each price among the `reference` prices of its category.

    "uniform" cuts the range into equal widths. "rank" uses the share of strictly cheaper items.

    >>> quantize(np.array([1000]), np.array([200, 3000]), 10, "uniform")
    array([2])
    >>> quantize(np.array([1, 2, 90]), np.array([1, 2, 3, 90]), 4, "rank")
    array([0, 1, 3])
    """
    require(quantization in ("rank", "uniform"), f"quantization is 'rank' or 'uniform', not {quantization!r}.")
    require(levels >= 1, f"The number of price levels must be 1 or more, not {levels}.")
    if not len(reference) or np.ptp(reference) == 0:
        return np.zeros(len(prices), dtype=int)
    if quantization == "rank":
        level = np.searchsorted(np.sort(reference), prices) * levels // len(reference)
    else:
        # The margin keeps a price that lies exactly on an edge from rounding into the level below.
        level = np.floor((prices - reference.min()) / np.ptp(reference) * levels + 1e-9)
    return level.clip(0, levels - 1).astype(int)


def price_levels(data: Purchases, levels: int = 10, quantization: str = "rank") -> pd.Series:
    """Every item's level within its category. Edges are fitted on the items that have rows in `data`.

    Prices that are tiers already stay so, but for those above `levels`, which join the top level.
    """
    prices = data.item_prices.to_numpy()
    if data.prices_are_levels:
        return pd.Series(prices.astype(int).clip(max=levels) - 1, index=data.items, name="level")
    has_rows = np.bincount(data.rows["item"], minlength=len(prices)) > 0
    level = np.zeros(len(prices), dtype=int)
    for members in data.catalogue.groupby("category").indices.values():
        level[members] = quantize(prices[members], prices[members][has_rows[members]], levels, quantization)
    return pd.Series(level, index=data.items, name="level")


def level_counts(data: Purchases, levels: int = 10, quantization: str = "rank") -> pd.Series:
    """How many items each user bought at each level of each category."""
    item = data.rows["item"].to_numpy()
    purchases = pd.DataFrame(
        {
            "user": pd.Categorical.from_codes(data.rows["user"], data.users),
            "category": data.catalogue["category"].array[item],
            "level": price_levels(data, levels, quantization).to_numpy()[item],
        }
    )
    return purchases.groupby(["user", "category", "level"]).size().rename("purchases")


def cwtp(data: Purchases, levels: int = 10, quantization: str = "rank") -> pd.Series:
    """Category willingness to pay: the highest level that each user bought in each category."""
    bought = level_counts(data, levels, quantization).reset_index()
    return bought.groupby(["user", "category"])["level"].max().rename("cwtp")


def cwtp_entropy(data: Purchases, levels: int = 10, quantization: str = "rank") -> pd.Series:
    """The entropy, in nats, of each user's CWTP over their categories. Equal levels give 0.

    Users who bought from one category say nothing about consistency, and are left out.
    """
    counts = cwtp(data, levels, quantization).reset_index().groupby(["user", "cwtp"]).size()
    categories = counts.groupby("user").transform("sum")
    terms = counts / categories * np.log(categories / counts)
    entropy = terms[categories >= 2].groupby("user").sum()
    return entropy.set_axis(entropy.index.astype("str")).rename("entropy")


def level_concentration(data: Purchases, levels: int = 10, quantization: str = "rank") -> pd.Series:
    """For each user, the chance that two of their purchases from one category share a level."""
    at_level = level_counts(data, levels, quantization)
    in_category = at_level.groupby(["user", "category"]).sum()
    same, every = ((counts * (counts - 1)).groupby("user").sum() for counts in (at_level, in_category))
    share = (same / every).dropna()
    return share.set_axis(share.index.astype("str")).rename("concentration")
