"""Tables of mean, low and high, as the figures take them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pricerec_core.experiments.contrasts import Contrast, contrast


def intervals(contrasts: Mapping[Any, Contrast]) -> pd.DataFrame:
    """A row for each contrast."""
    return pd.DataFrame({label: each.interval() for label, each in contrasts.items()}).T


def by_quantile(
    x: pd.Series, values: pd.Series | pd.DataFrame, groups: int = 10, users: pd.Series | None = None
) -> pd.DataFrame:
    """The mean of `values` in equal groups by `x`, each in a row named by its median `x`.

    Args:
        x: What the rows are grouped by. Rows with equal values stay together, which may leave fewer groups.
        values: With the same index, and perhaps a column for each seed.
        groups: Their number.
        users: Whose each row is, if a user has several. Users, and not rows, are then the sample.
    """
    means = {}
    for _, members in x.groupby(pd.qcut(x, groups, duplicates="drop")):
        own = values.reindex(members.index)
        means[members.median()] = contrast("", own if users is None else own.groupby(users).mean())
    return intervals(means)


def rank_agreement(first: pd.Series, second: pd.Series) -> pd.Series:
    """Each row's part in Spearman's correlation. Their mean is the correlation."""

    def standardised(values: pd.Series) -> pd.Series:
        ranks = values.rank()
        return (ranks - ranks.mean()) / ranks.std(ddof=0)

    return standardised(first) * standardised(second)
