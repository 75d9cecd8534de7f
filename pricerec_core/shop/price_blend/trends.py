"""How much more than usual each item sells around the time of a prediction."""

import numpy as np
from scipy import sparse

from pricerec_core.data.sales import Sales

#: Half-lives in days. Sales after a customer's last one are known only under a per-user split.
HALF_LIVES_BEFORE, HALF_LIVES_AFTER = (7, 28, 112), (7, 28)
_MOST_MOMENTS, _MOST_CELLS = 200, 2**22


def trends_of(sales: Sales, items: int) -> tuple[np.ndarray, np.ndarray]:
    """Each customer's moment, and by window, moment and item: ln(its sales there / those expected from its total).

    A shop's customers all share one moment, today. Under a per-user split each has their own, to the nearest of some.
    """
    most = np.clip(_MOST_CELLS // items, 1, _MOST_MOMENTS)
    moments = np.unique(np.quantile(sales.today, np.linspace(1, 0, most), method="nearest"))
    own_moment = np.abs(np.interp(sales.today, moments, np.arange(len(moments)))).round().astype(int)

    days, day = np.unique(np.floor(sales.day), return_inverse=True)
    daily = sparse.csr_array((np.ones(len(day), np.float32), (sales.item, day)), (items, len(days)))
    share_of_day, totals = daily.sum(axis=0) / len(day), daily.sum(axis=1)
    later = days - np.floor(moments)[:, None]
    windows = [0.5 ** (np.abs(later) / half_life) * (later <= 0) for half_life in HALF_LIVES_BEFORE]
    if len(moments) > 1:
        windows += [0.5 ** (np.abs(later) / half_life) * (later > 0) for half_life in HALF_LIVES_AFTER]

    trends = np.empty((len(windows), len(moments), items), np.float32)
    for trend, window in zip(trends, windows, strict=True):
        found, expected = (daily @ window.T).T, np.outer(window @ share_of_day, totals)
        trend[:] = np.log((found + 0.5) / (expected + 0.5))
    return own_moment, trends
