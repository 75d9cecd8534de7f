"""The evidence that comes from sales alone: likeness to a customer's items, popularity, trends and reorders."""

from collections.abc import Collection, Iterator

import numpy as np
from scipy import sparse

from pricerec_core.kernels.scoring import bend, sparse_product
from pricerec_core.models.reasons import BOUGHT_BEFORE, GOES_WITH_HISTORY, SELLS_WELL
from pricerec_core.shop.price_blend.evidence import Histories, OwnItems, Signal, Table
from pricerec_core.shop.price_blend.reorders import RHYTHMS, TIMING
from pricerec_core.shop.price_blend.statistics import Statistics, unit_rows

BOUGHT_NEXT = "often bought after their recent items"
DUE = "they are due to buy it again"


def scaled(matrix: sparse.csr_array, by_row: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(by_row.astype(np.float32), np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _shares(weights: sparse.csr_array) -> sparse.csr_array:
    return scaled(weights, 1 / weights.sum(axis=1))


def likeness(shop: Statistics, who: Histories) -> list[np.ndarray]:
    """Three raw scores: EASE's, and one and two steps from the recent items along what is bought next."""
    head, own = shop.head, _shares(who.owned)
    if len(head) == own.shape[1]:
        ease = np.ascontiguousarray(shop.ease.scores(own, shop.bought), np.float32)
    else:
        ease = np.zeros(own.shape, np.float32)
        for row, scores in zip(ease, shop.ease.scores(own[:, head], shop.bought), strict=True):
            row[head] = scores
    followers = shop.followers.indptr, shop.followers.indices, shop.followers.data
    one_step = sparse_product(_shares(who.recent).toarray(), *followers)
    return [ease, one_step, sparse_product(one_step, *followers)]


def sales_signals(shop: Statistics, who: Histories, without: Collection[str]) -> list[Signal]:
    """Those that are not of the parts in `without`. Every one is zero for an item without sales."""
    signals = [*_for_all_items(shop, who), *(_for_reorders(who) if len(who.rhythms) else ())]
    return [signal for signal in signals if signal.part not in without]


def _for_all_items(shop: Statistics, who: Histories) -> Iterator[Signal]:
    assert shop.units is not None
    kinds = [
        ("EASE", "similar items", GOES_WITH_HISTORY, 0.4),
        ("one step", "bought next", BOUGHT_NEXT, 0.1),
        ("two steps", "bought next", BOUGHT_NEXT, 0.4),
    ]
    for (name, part, term, prior), raw, unit in zip(kinds, likeness(shop, who), shop.units, strict=True):
        # A root and a logarithm between them can bend the raw score into the shape that the data asks for.
        root, shifted = bend(raw, 1 / unit)
        yield Signal(f"{name}, root", part, term, 0.1, Table(root))
        yield Signal(f"{name}, log", part, term, prior, Table(np.log(shifted, out=shifted)))

    taste = unit_rows(who.owned @ shop.tastes) @ shop.tastes.T
    yield Signal("taste", "taste", "suits their broad taste", 0.5, Table(taste))
    everybody = np.zeros_like(who.moment)
    yield Signal("buyers", "popularity", SELLS_WELL, 0.1, Table(np.log1p(shop.buyers)[None], rows=everybody))
    beyond_ease = (shop.buyers > 0).astype(np.float32)
    beyond_ease[shop.head] = 0
    yield Signal(
        "too rare for EASE",
        "similar items",
        "too rare to compare with their items",
        0,
        Table(beyond_ease[None], rows=everybody),
    )
    for window, trend in enumerate(shop.trends):
        term = "sells more than usual at this time"
        yield Signal(f"trend {window + 1}", "trend", term, 0.2, Table(trend, rows=who.moment))


def _for_reorders(who: Histories) -> Iterator[Signal]:
    amounts = {
        "bought before": who.owned.data,
        "times bought": np.log1p(who.times_bought.data),
        "bought lately": np.sqrt(who.recent.data),
    }
    for name, values in amounts.items():
        yield Signal(name, "repeats", BOUGHT_BEFORE, 1, OwnItems(values, who))
    for name, values in zip(RHYTHMS, who.rhythms, strict=True):
        yield Signal(name, "repeats", DUE if name in TIMING else BOUGHT_BEFORE, 0, OwnItems(values, who))
