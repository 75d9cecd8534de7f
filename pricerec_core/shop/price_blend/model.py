"""Our own model: a weighted sum of signals that a shop can name, price among them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.models.fitted import Fitted, FittedRecord
from pricerec_core.models.ranker import Ranker, UsesPriceLevels
from pricerec_core.models.reasons import Scored
from pricerec_core.models.settings import setting
from pricerec_core.shop.price_blend import older_files
from pricerec_core.shop.price_blend.evidence import Signal, Weighted, blend
from pricerec_core.shop.price_blend.habits import Habits, Shelving
from pricerec_core.shop.price_blend.histories import Histories
from pricerec_core.shop.price_blend.lessons import Groundwork, Settings, relative_length
from pricerec_core.shop.price_blend.reasons import reasons
from pricerec_core.shop.price_blend.signals import sales_signals
from pricerec_core.shop.price_blend.softmax import fit_softmax
from pricerec_core.shop.price_blend.statistics import Statistics

PARTS = ("similar items", "bought next", "taste", "popularity", "trend", "category", "price")
_UNTAUGHT = "PriceBlend keeps its starting weights: too few customers came back for it to learn better ones."


class PriceBlend(UsesPriceLevels, Ranker):
    """A weighted sum of EASE's score, what is bought next, taste, popularity, trends, and category and price habits.

    The weights are learned inside the training rows: at each of three earlier cuts, the signals must pick out what
    each customer bought next. The signals are then rebuilt from all the rows. An item without sales is scored by
    the habits alone. It also takes the settings of `UsesPriceLevels`.

    Args:
        penalty: EASE's, before it is scaled by the root of the mean history's length.
        without: Those of `PARTS` to leave out.
        repeats: Whether buying an item again counts too. Lists then hold reorders, when they are due.
        horizon: The days that a list must last. By default, as long as the last fifth of the purchases took.
            Under a per-user split it is a fifth of each history or, with 0, the next item.
    """

    penalty: float = setting(50.0, ge=1e-3)
    without: tuple[str, ...] = setting(())
    repeats: bool = setting(False)
    horizon: float | None = setting(None, ge=0)

    scores_new_products: ClassVar = True

    shop = FittedRecord(Statistics)
    shelving = FittedRecord(Shelving)
    signal_names = Fitted[pd.Index]()
    weights = Fitted[np.ndarray]()  # by signal, for a history of the usual length
    weights_by_length = Fitted[np.ndarray]()  # how each grows with the log of the length
    unsold_when_taught = Fitted[np.ndarray]()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(set(self.without) < set(PARTS), f"without lists some of {PARTS}, not {self.without!r}.")

    def groundwork(self, train: Purchases) -> Groundwork:
        """The part of a fit that no price enters, which is most of its time."""
        return Groundwork.of(train, self._groundwork_settings)

    @property
    def _groundwork_settings(self) -> Settings:
        return Settings(self.penalty, self.repeats, self.horizon, frozenset(self.without) - {"category", "price"})

    def fit_on(self, groundwork: Groundwork, train: Purchases) -> Self:
        """`fit`, given the groundwork of a model and data that differ from these in prices and their use alone."""
        require(groundwork.shop.bought.nnz == len(train), "This groundwork is that of other purchases.")
        require(groundwork.settings == self._groundwork_settings, "This groundwork is that of other settings.")
        with self._fitting(train):
            self._finish(groundwork, train)
        return self

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        self._finish(self.groundwork(train), train)

    def _finish(self, groundwork: Groundwork, train: Purchases) -> None:
        levels = self.item_attributes(train)["level"]
        self.shop = groundwork.shop
        self.shelving = Shelving.of(train.item_categories, self.known.item_prices, levels, self.price_levels)
        signals = self._signals(Histories.of(self.shop, np.arange(1)))
        examples = []
        for cut in groundwork.cuts:
            habits = Habits(cut.buyers, self.shelving)
            examples += [lesson.examples(self._kept(habits.signals(lesson.who))) for lesson in cut.lessons]
        if not examples:
            logging.getLogger("pricerec").warning(_UNTAUGHT)
        weights = fit_softmax(np.array([signal.prior for signal in signals]), examples)
        self.signal_names = pd.Index([signal.name for signal in signals], dtype="str")
        self.weights, self.weights_by_length = weights.astype(np.float32)
        self.unsold_when_taught = np.array(max((np.sum(cut.buyers == 0) for cut in groundwork.cuts), default=0))

    @cached_property
    def _habits(self) -> Habits:
        return Habits(self.shop.buyers, self.shelving)

    def _kept(self, signals: Iterable[Signal]) -> list[Signal]:
        return [signal for signal in signals if signal.part not in self.without]

    def _signals(self, who: Histories) -> list[Signal]:
        return sales_signals(self.shop, who, self.without) + self._kept(self._habits.signals(who))

    def _weighted(self, who: Histories, signals: Iterable[Signal]) -> list[Weighted]:
        """Those of the signals that this model has a weight for."""
        by_customer = self.weights[:, None] + self.weights_by_length[:, None] * relative_length(self.shop, who)
        weights = dict(zip(self.signal_names.tolist(), by_customer, strict=True))
        return [Weighted(signal, weights[signal.name]) for signal in signals if signal.name in weights]

    def _scored(self, who: Histories) -> Scored:
        terms = self._weighted(who, self._signals(who))
        scores = blend(terms, who.shape)
        return Scored(scores, partial(reasons, self.shop, who, terms), partial(self._scored_new, who))

    def _scored_new(self, who: Histories, categories: np.ndarray, prices: np.ndarray) -> Scored:
        """For a catalogue's products that the model has never seen."""
        new_products = self._habits.shelves_of_new(self.known.item_prices, categories, prices)
        terms = self._weighted(who, self._habits.signals(who, new_products))
        # Far more unsold products than the shop has ever launched must share the sales that launches get.
        crowding = np.log(max(len(prices) / max(int(self.unsold_when_taught), 1), 1))
        return Scored(
            blend(terms, (len(who.lengths), len(prices))) - np.float32(crowding),
            partial(reasons, self.shop, who, terms),
        )

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return self._scored(Histories.of(self.shop, users)).scores

    @staticmethod
    def score_side_by_side(models: Sequence[PriceBlend], users: np.ndarray) -> Iterator[np.ndarray]:
        """The `score_rows` of each of the models that were fitted on one groundwork, which share most of the work."""
        shop = models[0].shop
        who = Histories.of(shop, users)
        from_sales = sales_signals(shop, who, without=())
        for model in models:
            yield blend(model._weighted(who, [*from_sales, *model._habits.signals(who)]), who.shape)

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        who, terms = Histories.of(self.shop, np.array([user])), defaultdict[str, float](float)
        for signal, weights in self._weighted(who, self._signals(who)):
            terms[signal.term] += weights.item() * signal.values.at(np.array([0]), np.array([item])).item()
        return terms

    def score_with_reasons(self, users: np.ndarray) -> Scored:
        if type(self).score_rows is not PriceBlend.score_rows:  # a subclass's own score has other reasons
            return super().score_with_reasons(users)
        return self._scored(Histories.of(self.shop, users))

    def score_basket(self, counts: sparse.csr_array) -> Scored:
        return self._scored(Histories.of_basket(self.shop, counts))

    @property
    def lists_reorders(self) -> bool:
        return self.repeats

    def upgraded(self, learned: dict[str, Any], format: int) -> dict[str, Any]:
        return older_files.upgrade(learned, self.without, self.repeats) if format < 3 else learned
