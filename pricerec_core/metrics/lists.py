"""Metrics of ranked lists. Each takes `Lists`, and gives a number for each user."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require


@dataclass(frozen=True)
class Lists:
    """The top k items of some users, best first.

    Attributes:
        users: Their ids, one for each row of the arrays.
        items: Positions in `train.items`. A list with fewer than k candidates ends in -1.
        hits: Whether each of those items is one that the user went on to buy.
        relevant: How many such items each user has, in the list or not.
        train: The split's training rows, with the catalogue.
    """

    users: pd.Index
    items: np.ndarray
    hits: np.ndarray
    relevant: np.ndarray
    train: Purchases

    @property
    def k(self) -> int:
        return self.items.shape[1]

    def top(self, k: int) -> Lists:
        return replace(self, items=self.items[:, :k], hits=self.hits[:, :k])

    def total(self, by_item: np.ndarray) -> np.ndarray:
        """The sum over each list of a value for each item."""
        return np.where(self.items >= 0, by_item[self.items], 0).sum(axis=1)

    def mean(self, by_item: np.ndarray) -> np.ndarray:
        return self.total(by_item) / (self.items >= 0).sum(axis=1)


Metric = Callable[[Lists], np.ndarray]


def recall(lists: Lists) -> np.ndarray:
    """The share of the user's relevant items that are in the list."""
    return lists.hits.sum(axis=1) / lists.relevant


def capped_recall(lists: Lists) -> np.ndarray:
    """Hits over the most that a list could hold. The PUP authors' code calls this recall."""
    return lists.hits.sum(axis=1) / np.minimum(lists.relevant, lists.k)


def ndcg(lists: Lists) -> np.ndarray:
    """A hit at rank r gains 1 / log2(r + 1). The total is divided by that of a list with all its hits on top."""
    gain = 1 / np.log2(np.arange(1, lists.k + 1) + 1)
    best_possible = np.cumsum(gain)[np.minimum(lists.relevant, lists.k) - 1]
    return np.einsum("uk,k->u", lists.hits, gain) / best_possible


def hit_rate(lists: Lists) -> np.ndarray:
    """1 if the list has any hit."""
    return lists.hits.any(axis=1).astype(float)


def mrr(lists: Lists) -> np.ndarray:
    """1 over the rank of the first hit, or 0."""
    return hit_rate(lists) / (lists.hits.argmax(axis=1) + 1)


def coverage(lists: Lists) -> np.ndarray:
    """Each user's part in the share of the catalogue that is in any list. The mean over users is that share."""
    catalogue_size = len(lists.train.items)
    times_listed = np.bincount(lists.items[lists.items >= 0], minlength=catalogue_size)
    return lists.total(1 / times_listed.clip(min=1)) * len(lists.users) / catalogue_size


def novelty(lists: Lists) -> np.ndarray:
    """The list's mean of -log2(share of training users who bought the item). No buyer counts as one."""
    buyers = lists.train.matrix().sum(axis=0, dtype=float).clip(min=1)
    return lists.mean(-np.log2(buyers / len(lists.train.users)))


def price(lists: Lists) -> np.ndarray:
    """The mean price of the list's items."""
    return lists.mean(lists.train.item_prices.to_numpy())


METRICS = {each.__name__: each for each in (recall, ndcg, capped_recall, hit_rate, mrr, coverage, novelty, price)}


def cutoffs(k: int | Sequence[int]) -> list[int]:
    ks = np.atleast_1d(k).tolist()
    require(ks and all(isinstance(n, int) and n >= 1 for n in ks), f"k must be whole numbers from 1, not {k!r}.")
    return ks


def measure(lists: Lists, metrics: Iterable[str | Metric], ks: Sequence[int]) -> pd.DataFrame:
    """A row a user, and a column such as "ndcg@10" for each metric and k."""
    functions = {}
    for metric in [metrics] if isinstance(metrics, str) or callable(metrics) else metrics:
        require(callable(metric) or metric in METRICS, f"There is no metric {metric!r}, only {', '.join(METRICS)}.")
        function = METRICS[metric] if isinstance(metric, str) else metric
        name = getattr(function, "__name__", type(function).__name__)
        require(name not in functions, f"Two metrics are called {name}. Give each function a name of its own.")
        functions[name] = function
    columns = {}
    for k in ks:
        for name, function in functions.items():
            values = columns[f"{name}@{k}"] = np.asarray(function(lists.top(k)), dtype=float)
            require(values.shape == lists.users.shape, f"The metric {name} must give one number for each user.")
    return pd.DataFrame(columns, lists.users)
