"""What PriceBlend is taught on: customers at an earlier cut, some candidates for each, and what they bought next."""

import operator
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pricerec_core.data.purchases import Purchases, Split
from pricerec_core.kernels.threads import on_threads
from pricerec_core.shop.price_blend.cuts import cuts_of
from pricerec_core.shop.price_blend.evidence import Signal, Weighted, blend
from pricerec_core.shop.price_blend.histories import Histories
from pricerec_core.shop.price_blend.signals import likeness, sales_signals
from pricerec_core.shop.price_blend.softmax import Examples
from pricerec_core.shop.price_blend.statistics import Statistics, gather

# Over all the cuts: the most customers that are looked at, and enough whose purchases are among their candidates.
_MOST_CUSTOMERS, _ENOUGH_CUSTOMERS = 12_000, 4500
_SCORES_PER_BLOCK = 2**21
# Candidates for each customer.
_LIKELIEST, _RANDOM, _NEW = 200, 100, 50


def relative_length(shop: Statistics, who: Histories) -> np.ndarray:
    """The log of each history's length over the shop's mean."""
    return np.log(who.lengths * shop.bought.shape[0] / shop.bought.nnz, dtype=np.float32)


@dataclass(frozen=True)
class Lesson:
    """A block of customers, as they were at a cut. `items` has a row of candidates for each."""

    who: Histories
    items: np.ndarray
    from_sales: Examples

    def examples(self, habits: Sequence[Signal]) -> Examples:
        features = np.concatenate([self.from_sales.features, _features(habits, self.items)], axis=2)
        return self.from_sales._replace(features=features)


class Cut(NamedTuple):
    buyers: np.ndarray  # of each item, until then
    lessons: list[Lesson]


class Settings(NamedTuple):
    """Those of PriceBlend's that its groundwork depends on."""

    penalty: float
    repeats: bool
    horizon: float | None
    without: frozenset[str]


@dataclass(frozen=True)
class Groundwork:
    """The statistics of all the training rows, and the lessons of their earlier cuts."""

    shop: Statistics
    cuts: list[Cut]
    settings: Settings

    @classmethod
    def of(cls, train: Purchases, settings: Settings) -> Groundwork:
        # A per-user split holds no repeats, and could teach only that nothing is ever bought again.
        teaches_reorders = settings.repeats and train.cut == "global"
        splits = list(cuts_of(train, settings.horizon, teaches_reorders))

        def lessons_at(split: Split) -> Cut | None:
            returning = split.test.of_users(split.train.users)
            if not len(returning):
                return None
            future = returning.sample_users(_MOST_CUSTOMERS // len(splits))
            shop = _statistics(split.train, settings)
            blocks = _lessons(shop, split.train, future, teaches_reorders, settings.without)
            return Cut(shop.buyers, list(_enough(blocks, _ENOUGH_CUSTOMERS // len(splits))))

        jobs = [*(partial(lessons_at, split) for split in splits), partial(_statistics, train, settings)]
        *by_cut, shop = on_threads(operator.call, jobs, len(jobs), "PriceBlend")
        return cls(shop, [cut for cut in by_cut if cut and cut.lessons], settings)


def _statistics(data: Purchases, settings: Settings) -> Statistics:
    shop = gather(data, settings.penalty, settings.repeats)
    sample = Histories.of(shop, data.users.get_indexer(data.sample_users(100).users))
    sizes = [np.sqrt(np.square(raw).mean()) or 1 for raw in likeness(shop, sample)]
    return replace(shop, units=np.array(sizes, np.float32))


def _enough(blocks: Iterator[list[Lesson]], customers: int) -> Iterator[Lesson]:
    for block in blocks:
        yield from block
        customers -= max((len(lesson.items) for lesson in block), default=0)
        if customers <= 0:
            return


def _lessons(
    shop: Statistics, past: Purchases, future: Purchases, reorders: bool, without: Collection[str]
) -> Iterator[list[Lesson]]:
    """For one block of customers after another: a lesson on all items, and one on those without sales."""
    rng, is_new = np.random.default_rng(0), shop.buyers == 0
    users, targets = past.users.get_indexer(future.users), future.matrix()
    size = int(np.clip(_SCORES_PER_BLOCK // len(past.items), 8, 256))
    for block in np.array_split(rng.permutation(len(users)), -(-len(users) // size)):
        who, bought_next = Histories.of(shop, users[block]), targets[block].toarray()
        signals = sales_signals(shop, who, without)
        shown = (who.pair_positions < 0) | reorders
        priors = [Weighted(signal, np.full(len(block), signal.prior, np.float32)) for signal in signals]
        guess = np.where(shown, blend(priors, shown.shape), -np.inf)
        # A heavy buyer teaches more than a light one, but not in proportion.
        credit = bought_next / np.sqrt(bought_next.sum(axis=1, keepdims=True))

        lessons = []
        for items in (_candidates(guess, is_new, rng), _new_candidates(bought_next, is_new, rng)):
            at = np.arange(len(block))[:, None], items
            examples = Examples(_features(signals, items), credit[at], shown[at], relative_length(shop, who))
            if (useful := examples.credit.any(axis=1)).any():
                kept = Examples(*(field[useful] for field in examples))
                lessons.append(Lesson(Histories.of(shop, users[block][useful]), items[useful], kept))
        yield lessons


def _features(signals: Sequence[Signal], items: np.ndarray) -> np.ndarray:
    customers, features = np.arange(len(items))[:, None], np.empty((*items.shape, len(signals)), np.float32)
    for place, signal in enumerate(signals):
        features[..., place] = signal.values.at(customers, items)
    return features


def _candidates(guess: np.ndarray, is_new: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each customer: their likeliest items by `guess`, some others, and some without sales.

    A softmax over the whole catalogue would spend its effort on telling unlikely items from very unlikely ones.
    """
    items, new = guess.shape[1], np.flatnonzero(is_new)
    guess[:, rng.permutation(new)[:_NEW]] = np.inf
    top = min(_LIKELIEST + min(_NEW, len(new)), items)
    likeliest = np.argpartition(-guess, top - 1, axis=1)[:, :top]
    return np.hstack([likeliest, _others(likeliest, items, rng)])


def _others(taken: np.ndarray, items: int, rng: np.random.Generator) -> np.ndarray:
    """For each row, random items that are not in it.

    The draw does not look at scores. Their last digits vary with the machine, and must not change who is drawn.
    """
    customers = np.arange(len(taken))[:, None]
    is_taken = np.zeros((len(taken), items), bool)
    is_taken[customers, taken] = True

    # Each customer gets a stretch of one shuffled list, long enough even if it holds all that is taken.
    length = min(taken.shape[1] + _RANDOM, items)
    starts = rng.integers(items, size=customers.shape)
    stretches = rng.permutation(items).take(starts + np.arange(length), mode="wrap")
    free_first = np.argsort(is_taken[customers, stretches], axis=1, kind="stable")
    return stretches[customers, free_first[:, : length - taken.shape[1]]]


def _new_candidates(bought_next: np.ndarray, is_new: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each customer, items without sales alone: those that they went on to buy, and some others."""
    new = np.flatnonzero(is_new)
    count = min(2 * _NEW, len(new))
    luck = rng.random((len(bought_next), len(new)), np.float32) - bought_next[:, new]
    return new[np.argpartition(luck, count - 1, axis=1)[:, :count]] if count else np.empty((len(luck), 0), int)
