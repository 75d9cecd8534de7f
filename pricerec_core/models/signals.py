"""The evidence that PriceBlend weighs: for a block of customers, one number for every item, many times over."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.neighbours import ease_scores, solve_ease
from pricerec_core.training.simd import prefetch

# EASE is solved on at most this many users or, failing that, best sellers. That bounds its time and memory.
_EASE_ROWS = 6000
_FOLLOWING, _FOLLOWERS_KEPT = 10, 100
_MOMENTS, _TREND_WIDTHS = 100, (3, 15)
_PRICE_BANDS, _TASTES = 20, 32


class Histories(NamedTuple):
    """A row a customer. `recent` weights their nth-latest item by 1/n. `moment` is the time to predict for."""

    times_bought: sparse.csr_array
    recent: sparse.csr_array
    moment: np.ndarray

    def take(self, rows: np.ndarray) -> "Histories":
        return Histories(*(part[rows] for part in self))

    @classmethod
    def of_basket(cls, items: np.ndarray, catalogue_size: int) -> "Histories":
        """A new customer who has just bought these items together."""
        counts = sparse.csr_array(np.bincount(items, minlength=catalogue_size)[None].astype(np.float32))
        return cls(counts, counts.sign(), np.array([_MOMENTS - 1]))


class Signal(NamedTuple):
    """`part` is what an ablation removes, `term` what `explain` shows, and `prior` the weight before any data.

    A customer's value for an item is `table[rows[customer], cells[item]]`, where None stands for the position itself.
    """

    part: str
    term: str
    prior: float
    table: np.ndarray
    cells: np.ndarray | None = None
    rows: np.ndarray | None = None

    def at(self, items: np.ndarray) -> np.ndarray:
        """The values for a row of items for each customer."""
        rows = np.arange(len(items)) if self.rows is None else self.rows
        return self.table.take(
            rows[:, None] * self.table.shape[1] + (items if self.cells is None else self.cells[items])
        )

    def add_to(self, scores: np.ndarray, weight: float) -> None:
        rows = np.arange(len(scores)) if self.rows is None else self.rows
        cells = None if self.cells is None else self.cells.astype(np.uint32)
        _add(scores, np.float32(weight), np.ascontiguousarray(self.table, np.float32), rows.astype(np.int64), cells)


@njit(cache=True, nogil=True)
def _add(scores: np.ndarray, weight: float, table: np.ndarray, rows: np.ndarray, cells: np.ndarray | None) -> None:
    for customer, row in enumerate(rows):
        own, values = scores[customer], table[row]
        for item in range(len(own)):
            own[item] += weight * (values[item] if cells is None else values[cells[item]])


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
    for row in np.flatnonzero(np.diff(near.indptr) > _FOLLOWERS_KEPT):
        weights = near.data[near.indptr[row] : near.indptr[row + 1]]
        weights[weights <= np.partition(weights, -_FOLLOWERS_KEPT - 1)[-_FOLLOWERS_KEPT - 1]] = 0
    near.eliminate_zeros()
    return near


def _nearness(count: int, width: float) -> np.ndarray:
    return np.exp(-np.abs(np.subtract.outer(np.arange(count), np.arange(count))) / width).astype(np.float32)


def _trends(moment: np.ndarray, item: np.ndarray, items: int) -> np.ndarray:
    """By width, moment and item: the log of its sales around that moment, over those expected from its total."""
    sales = sparse.csr_array((np.ones(len(item), np.float32), (moment, item)), (_MOMENTS, items))
    per_moment, totals = sales.sum(axis=1) / len(item), sales.sum(axis=0)
    windows = [2 * _nearness(_MOMENTS, width) for width in _TREND_WIDTHS]
    ratios = [(window @ sales + 1) / (np.outer(window @ per_moment, totals) + 1) for window in windows]
    return np.log(ratios, order="C")


def _tastes(bought: sparse.csr_array) -> np.ndarray:
    """A unit column for each item, from the broadest patterns of buying. The first pattern is mere popularity."""
    from sklearn.utils.extmath import randomized_svd

    buyers = bought.sum(axis=0)
    balanced = sparse.diags_array(bought.sum(axis=1) ** -0.5) @ bought @ sparse.diags_array((buyers + 1) ** -0.5)
    _, strengths, patterns = randomized_svd(balanced, _TASTES, n_iter=3, random_state=0)
    return _unit((strengths[:, None] * patterns)[1:] * (buyers > 0), axis=0)


def _unit(vectors: np.ndarray, axis: int) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=axis, keepdims=True).clip(min=1e-4)


def gather(train: Purchases, levels: np.ndarray, level_count: int, penalty: float, repeats: bool) -> dict[str, Any]:
    """All that `signals` needs to know about the shop and its customers."""
    bought, user, item = train.matrix(), train.rows["user"].to_numpy(), train.rows["item"].to_numpy()
    later = train.repeats if repeats else train.repeats[:0]
    row, time = (
        np.r_[np.arange(len(train)), later["row"]],
        pd.concat([train.rows["time"], later["time"]], ignore_index=True),
    )
    latest = time.groupby(row).max()
    # Time is counted in hundredths of all purchases, so that a busy shop and a quiet one are treated alike.
    moment = (time.rank(method="max").to_numpy(dtype=int) * _MOMENTS - 1) // len(time)
    now = pd.Series(moment).groupby(user[row]).max().to_numpy() if train.cut == "per-user" else _MOMENTS - 1

    def like_bought(values: Any) -> sparse.csr_array:
        return sparse.csr_array((np.asarray(values, np.float32), bought.indices, bought.indptr), bought.shape)

    buyers = bought.sum(axis=0)
    head = np.sort(np.argsort(-buyers, kind="stable")[: None if len(train.users) <= _EASE_ROWS else _EASE_ROWS])
    bands = (train.item_prices.rank(method="min").to_numpy(dtype=int) - 1) * _PRICE_BANDS // len(train.items)
    return solve_ease(bought[:, head], penalty * (len(train) / len(train.users)) ** 0.5) | {
        "bought": bought,
        "times_bought": like_bought(np.bincount(row)),
        "recent": like_bought(1 / latest.groupby(user).rank(ascending=False)),
        "moment": np.full(len(train.users), now),
        "buyers": buyers,
        "head": head,
        "followers": _followers(train),
        "tastes": np.ascontiguousarray(_tastes(bought).T),
        "trends": _trends(moment, item[row], len(train.items)),
        "item_categories": train.item_categories,
        "item_levels": levels,
        "level_count": np.array(max(level_count, levels.max() + 1)),
        "item_bands": bands,
    }


def histories(shop: dict[str, Any]) -> Histories:
    return Histories(*(shop[name] for name in Histories._fields))


def _scaled(matrix: sparse.csr_array, by_row: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(by_row.astype(np.float32), np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def _shares(weights: sparse.csr_array) -> sparse.csr_array:
    return _scaled(weights, 1 / weights.sum(axis=1))


@njit(cache=True, nogil=True)
def _follow(weights: np.ndarray, starts: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A mostly empty array times a CSR matrix. scipy would make a sparse result, several times more slowly."""
    result, present = np.empty_like(weights), np.empty(len(starts), np.uint32)
    for row in range(len(weights)):
        own, sums, count = weights[row], result[row], 0
        for item in range(len(own)):
            present[np.uint64(count)], sums[item] = item, 0
            count += own[item] != 0
        for nth in range(count):
            for line in range(0, _FOLLOWERS_KEPT, 16):
                later = starts[present[min(nth + 2, count - 1)]] + line
                prefetch(columns, later)
                prefetch(values, later)
            item, weight = present[nth], own[present[nth]]
            for entry in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                sums[np.uint32(columns[entry])] += weight * values[entry]
    return result


def likeness(shop: dict[str, Any], who: Histories) -> list[np.ndarray]:
    """Three raw scores: EASE's, and one and two steps from the recent items along what is bought next."""
    head, own = shop["head"], _shares(who.times_bought.sign())
    if len(head) == own.shape[1]:
        ease = np.ascontiguousarray(ease_scores(shop, shop["bought"], own), np.float32)
    else:
        ease = np.zeros(own.shape, np.float32)
        for row, scores in zip(ease, ease_scores(shop, shop["bought"], own[:, head]), strict=True):
            row[head] = scores
    followers = shop["followers"].indptr, shop["followers"].indices, shop["followers"].data
    one_step = _follow(_shares(who.recent).toarray(), *followers)
    return [ease, one_step, _follow(one_step, *followers)]


def _affinity(
    shop: dict[str, Any], own: sparse.csr_array, cells: np.ndarray, size: int, caution: float, blur: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The log of how much more than the average customer each one buys from each cell, and the items' cells.

    Each run of `size` cells is judged by itself. A purchase also counts in the cells within about `blur`
    of its own, and `caution` average purchases are added to every history.
    """
    usual = (
        np.bincount(cells, shop["buyers"], (cells.max() // size + 1) * size).reshape(-1, size).astype(np.float32) + 0.1
    )
    usual /= usual.sum(axis=1, keepdims=True)
    counts = sparse.csr_array((own.data, cells[own.indices], own.indptr), (own.shape[0], usual.size)).toarray()
    counts = counts.reshape(-1, size)
    totals = counts.sum(axis=1).reshape(own.shape[0], -1, 1)
    if blur:
        usual, counts = usual @ _nearness(size, blur), counts @ _nearness(size, blur)
    lift = (counts.reshape(-1, *usual.shape) / usual + caution) / (totals + caution)
    return np.log(lift).reshape(own.shape[0], -1), cells


@njit(cache=True, nogil=True, error_model="numpy")
def _bend(raw: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """The root of x = max(raw × scale, 0), and 8x + 1, which overwrites `raw`."""
    root, flat = np.empty(raw.size, np.float32), raw.reshape(-1)
    for n in range(len(flat)):
        score = max(flat[n] * scale, np.float32(0))
        root[n], flat[n] = np.sqrt(score), np.float32(8) * score + np.float32(1)
    return root.reshape(raw.shape), raw


def signals(shop: dict[str, Any], who: Histories, repeats: bool) -> Iterator[Signal]:
    terms = [
        ("similar items", "goes with what they bought"),
        *[("bought next", "often bought after their recent items")] * 2,
    ]
    for (part, term), prior, raw, unit in zip(terms, (0.4, 0.1, 0.4), likeness(shop, who), shop["units"], strict=True):
        # A root and a logarithm between them can bend the raw score into the shape that the data asks for.
        root, shifted = _bend(raw, 1 / unit)
        yield Signal(part, term, 0.1, root)
        yield Signal(part, term, prior, np.log(shifted, out=shifted))
    own = who.times_bought.sign()
    yield Signal("taste", "suits their broad taste", 0.5, _unit(own @ shop["tastes"], axis=1) @ shop["tastes"].T)
    yield Signal("popularity", "sells well", 0.1, np.log1p(shop["buyers"])[None], rows=0 * who.moment)
    for trend in shop["trends"]:
        yield Signal("trend", "sells more than usual at this time", 0.3, trend, rows=who.moment)
    category, level, levels = shop["item_categories"], shop["item_levels"], int(shop["level_count"])
    for history in (own, _scaled(who.recent, np.diff(own.indptr) / who.recent.sum(axis=1))):
        yield Signal(
            "category", "from a category they favour", 0.1, *_affinity(shop, history, category, category.max() + 1, 5)
        )
    prices = {
        "at their price level in this category": (category * levels + level, levels, 2, levels / 10),
        "at their price level across categories": (level, levels, 3, levels / 10),
        "near the amounts they pay": (shop["item_bands"], _PRICE_BANDS, 3, 1.5),
    }
    for term, cells in prices.items():
        yield Signal("price", term, 0, *_affinity(shop, own, *cells))
    if repeats:
        for history in (own, who.times_bought.log1p(), who.recent.sqrt()):
            yield Signal("repeats", "they bought it before", 1, history.toarray())
