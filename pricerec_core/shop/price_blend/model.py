"""Our own model: a weighted sum of signals that a shop can name, price among them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import InputError, require
from pricerec_core.models.fitted import Fitted, FittedRecord
from pricerec_core.models.ranker import Ranker, UsesPriceLevels
from pricerec_core.models.reasons import Scored
from pricerec_core.models.settings import setting
from pricerec_core.shop.price_blend import signals
from pricerec_core.shop.price_blend.reasons import reasons
from pricerec_core.shop.price_blend.statistics import Statistics, gather

PARTS = ("similar items", "bought next", "taste", "popularity", "trend", "category", "price")
_TOP_CANDIDATES, _RANDOM_CANDIDATES = 300, 400
_TEACHING_USERS, _SCORES_PER_BLOCK = 4000, 2**20


class PriceBlend(UsesPriceLevels, Ranker):
    """A weighted sum of EASE's score, what is bought next, taste, popularity, trend, and category and price habits.

    The weights are learned inside the training rows. Signals from their earlier 80% must pick the last
    20% out of each customer's likeliest candidates, by the softmax loss. The signals are then rebuilt
    from all the rows. It also takes the settings of `UsesPriceLevels`.

    Args:
        penalty: EASE's, before it is scaled by the root of the mean history's length.
        without: Those of `PARTS` to leave out.
        repeats: Whether buying an item again counts too. Lists then hold reorders.
    """

    penalty: float = setting(50.0, ge=1e-3)
    without: tuple[str, ...] = setting(())
    repeats: bool = setting(False)

    shop = FittedRecord(Statistics)
    weights = Fitted[np.ndarray]()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.without) < set(PARTS), f"without lists some of {PARTS}, not {self.without!r}.")

    def _gather(self, data: Purchases) -> Statistics:
        shop = gather(data, self.item_attributes(data)["level"], self.price_levels, self.penalty, self.repeats)
        sample = signals.histories(shop).take(data.users.get_indexer(data.sample_users(100).users))
        sizes = [np.sqrt(np.square(raw).mean()) or 1 for raw in signals.likeness(shop, sample)]
        return replace(shop, units=np.array(sizes, np.float32))

    def _signals(self, shop: Statistics, who: signals.Histories) -> Iterator[signals.Signal]:
        return (signal for signal in signals.signals(shop, who, self.repeats) if signal.part not in self.without)

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        examples = list(self._examples(train))
        shop = self._gather(train)
        priors = np.array([signal.prior for signal in self._signals(shop, signals.histories(shop).take(np.arange(1)))])
        weights = fit_softmax(priors, *map(np.concatenate, zip(*examples, strict=True))) if examples else priors
        self.shop, self.weights = shop, weights.astype(np.float32)

    def _examples(self, train: Purchases) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """By customer and candidate: the signals, the credit for a purchase, and whether it could be shown."""
        try:
            inner = train.split(train.cut, self.repeats, validate=False)
        except InputError:  # Too few rows or dates to hold any out: the prior weights stand.
            return
        past, future = inner.train, inner.test
        future = future.select(future.users.isin(past.users)[future.rows["user"]]).sample_users(_TEACHING_USERS)
        shop, rng, items = self._gather(past), np.random.default_rng(0), len(train.items)
        rows, targets, size = past.users.get_indexer(future.users), future.matrix(), max(8, _SCORES_PER_BLOCK // items)
        top = min(_TOP_CANDIDATES, items)
        for block in (slice(first, first + size) for first in range(0, len(rows), size)):
            who = signals.histories(shop).take(rows[block])
            found = list(self._signals(shop, who))
            shown = (who.times_bought.toarray() == 0) | self.repeats
            guess = np.where(shown, _blend(who, found, [signal.prior for signal in found]), -np.inf)
            order = np.argpartition(-guess, top - 1, axis=1)
            # Some unlikely items keep the weights sensible far down the list as well.
            extra = top + rng.choice(items - top, min(_RANDOM_CANDIDATES, items - top), replace=False)
            at = np.arange(len(order))[:, None], order[:, np.r_[np.arange(top), extra]]
            # A heavy buyer teaches more than a light one, but not in proportion.
            credit = targets[block].toarray()[at] / np.sqrt(targets[block].sum(axis=1))[:, None]
            yield np.stack([signal.at(at[1]) for signal in found], axis=2), credit, shown[at]

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        who = signals.histories(self.shop).take(users)
        return _blend(who, self._signals(self.shop, who), self.weights)

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        who, terms = signals.histories(self.shop).take(np.array([user])), defaultdict[str, float](float)
        for weight, signal in zip(self.weights, self._signals(self.shop, who), strict=True):
            terms[signal.term] += weight * signal.at(np.array([[item]])).item()
        return terms

    def score_with_reasons(self, users: np.ndarray) -> Scored:
        if type(self).score_rows is not PriceBlend.score_rows:  # a subclass's own score has other reasons
            return super().score_with_reasons(users)
        return self._with_reasons(signals.histories(self.shop).take(users))

    def score_basket(self, counts: sparse.csr_array) -> Scored:
        return self._with_reasons(signals.Histories.of_basket(counts))

    def _with_reasons(self, who: signals.Histories) -> Scored:
        found = list(self._signals(self.shop, who))
        return Scored(_blend(who, found, self.weights), partial(reasons, self.shop, who, found, self.weights))

    @property
    def lists_reorders(self) -> bool:
        return self.repeats


def _blend(who: signals.Histories, found: Iterable[signals.Signal], weights: Iterable[float]) -> np.ndarray:
    scores = np.zeros(who.recent.shape, np.float32)
    for weight, signal in zip(weights, found, strict=True):
        signal.add_to(scores, weight)
    return scores


def fit_softmax(priors: np.ndarray, features: np.ndarray, credit: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Minimise -Σ credit × log softmax(features·w) + |w - priors|² / 2, with a softmax for each customer."""
    from scipy import optimize, special  # a fifth of a second, which serving need not spend

    taught = credit.any(axis=1)
    features, credit, hidden = features[taught].astype(float), credit[taught], np.where(shown[taught], 0, -np.inf)
    flat, bought = features.reshape(-1, len(priors)), np.nonzero(credit)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (flat @ weights).reshape(credit.shape)
        log_chances, away = special.log_softmax(scores + hidden, axis=1), weights - priors
        excess = credit.sum(axis=1, keepdims=True) * np.exp(log_chances) - credit
        return away @ away / 2 - credit[bought] @ log_chances[bought], excess.ravel() @ flat + away

    if not taught.any():
        return priors
    return optimize.minimize(loss, priors, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
