"""The earlier cuts of its training rows at which PriceBlend is taught."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import HELD_OUT_SHARE, Purchases, Split
from pricerec_core.data.sales import Sales

_CUTS = 3
# Shares of the purchases: the most by which one period starts before the next, and the least that is in a past.
_MOST_SHIFT, _LEAST_PAST = 0.1, 0.5


def cuts_of(train: Purchases, horizon: float | None, repeats: bool) -> Iterator[Split]:
    """Splits whose test rows are a period like the one to come. There are none if the history is too short."""
    if train.cut == "per-user":
        if np.bincount(train.rows["user"]).max() >= 3:
            yield train.split("leave-one-out" if horizon == 0 else "per-user", validate=False)
        return
    sales = Sales.of(train, repeats)
    days = np.sort(sales.day[sales.day <= sales.today[0]])

    def before(day: float, share: float) -> float:
        """The day that lies this share of the purchases earlier."""
        place = int(np.searchsorted(days, day, side="right")) - 1 - max(1, round(share * len(days)))
        return days[max(place, 0)]

    end = days[-1]
    for _ in range(_CUTS):
        if horizon is None:
            cut = before(end, HELD_OUT_SHARE)
        else:
            cut = max(end - max(horizon, 1), before(days[-1], 1 - _LEAST_PAST))
        if cut < end:
            yield train.split_at(_just_after(cut), _just_after(end), repeats=repeats)
        end = max(cut, before(end, _MOST_SHIFT))


def _just_after(day: float) -> pd.Timestamp:
    """A day's number is rounded, and the sales of that very moment must stay before the cut."""
    return pd.Timestamp(0, unit="ms") + pd.Timedelta(np.timedelta64(round(day * 86_400_000) + 1, "ms"))
