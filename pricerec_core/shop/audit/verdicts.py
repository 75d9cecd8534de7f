"""The audit's two verdicts: do personal lists beat best sellers, and does price matter?"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

import pricerec_core as pr
from pricerec_core.shop.audit.trial import Trial

#: An interval is trusted only if this many customers score differently on the two sides. Most score 0 on both,
#: and with few others the interval is narrow for want of data, not because the sides are alike.
LEAST_CHANGED = 30
#: A gain that is surely below this share is too small to act on.
SMALL_GAIN = 0.05
#: A shuffle that changes the price of a smaller share of the purchases is no control.
LEAST_MOVED = 0.1


@dataclass(frozen=True)
class Gain:
    """How much better the personal lists scored than a control, as a share of the control's score.

    `low` and `high` end the 95% interval. `changed` counts the customers whose two scores differ.
    """

    estimate: float
    low: float
    high: float
    changed: int

    @property
    def is_measured(self) -> bool:
        return self.changed >= LEAST_CHANGED


def gain_over(own: pd.Series, controls: Sequence[pd.Series]) -> Gain:
    """Compare each customer's score with their score in each run of a control."""
    control = pd.concat(controls, axis=1, ignore_index=True)
    repeated = pd.concat([own] * len(controls), axis=1, ignore_index=True)
    interval = pr.contrast("gain", repeated, control).interval()
    shares = interval / control.to_numpy().mean()
    changed = ~np.isclose(repeated, control).all(axis=1)
    return Gain(shares["mean"], shares["low"], shares["high"], int(changed.sum()))


class ListVerdict(Enum):
    BETTER = auto()
    WORSE = auto()
    NO_CLEAR_DIFFERENCE = auto()
    TOO_LITTLE_DATA = auto()


def judge_lists(over_best_sellers: Gain) -> ListVerdict:
    if not over_best_sellers.is_measured:
        return ListVerdict.TOO_LITTLE_DATA
    if over_best_sellers.low > 0:
        return ListVerdict.BETTER
    if over_best_sellers.high < 0:
        return ListVerdict.WORSE
    return ListVerdict.NO_CLEAR_DIFFERENCE


class PriceVerdict(Enum):
    HELPS = auto()
    HURTS = auto()
    ADDS_LITTLE = auto()
    TOO_LITTLE_DATA = auto()
    EMPTY_CONTROL = auto()


@dataclass(frozen=True)
class PriceEvidence:
    """What real prices gained over each control, and the share of purchases whose price a shuffle changes."""

    over_no_prices: Gain
    over_shuffled_prices: Gain
    share_moved: float

    @property
    def is_measured(self) -> bool:
        return self.over_no_prices.is_measured and self.over_shuffled_prices.is_measured

    @property
    def at_most(self) -> float:
        """The most that price may add. A gain is due to price only as far as it holds over both controls."""
        return min(self.over_no_prices.high, self.over_shuffled_prices.high)


def judge_price(evidence: PriceEvidence) -> PriceVerdict:
    """The first of these verdicts that applies."""
    if evidence.share_moved < LEAST_MOVED:
        return PriceVerdict.EMPTY_CONTROL
    if not evidence.is_measured:
        return PriceVerdict.TOO_LITTLE_DATA
    if evidence.over_no_prices.low > 0 and evidence.over_shuffled_prices.low > 0:
        return PriceVerdict.HELPS
    if evidence.over_no_prices.high < 0:
        return PriceVerdict.HURTS
    if evidence.at_most < SMALL_GAIN:
        return PriceVerdict.ADDS_LITTLE
    return PriceVerdict.TOO_LITTLE_DATA


@dataclass(frozen=True)
class Verdicts:
    """The evidence from a trial, and what follows from it."""

    over_best_sellers: Gain
    price_evidence: PriceEvidence
    new_product_evidence: PriceEvidence | None = None  # None unless enough customers bought a new product
    over_own_favourites: Gain | None = None  # None unless repeats count

    @property
    def lists(self) -> ListVerdict:
        return judge_lists(self.over_best_sellers)

    @property
    def price(self) -> PriceVerdict:
        return judge_price(self.price_evidence)

    @property
    def parts_left_out(self) -> tuple[str, ...]:
        """PriceBlend's `without` for the lists that the shop gets: they use prices unless prices did harm."""
        return ("price",) if self.price is PriceVerdict.HURTS else ()


def judge_trial(trial: Trial) -> Verdicts:
    """Lists are judged by hits, which anybody can count. Price moves a product a few places, and needs NDCG.

    Args:
        trial: The result of `run_trial`.
    """
    real, favourites = trial.real_prices, trial.own_favourites

    def evidence(column: str) -> PriceEvidence:
        own = real[column].dropna()
        return PriceEvidence(
            over_no_prices=gain_over(own, [trial.no_prices[column].dropna()]),
            over_shuffled_prices=gain_over(own, [scores[column].dropna() for scores in trial.shuffled_prices]),
            share_moved=trial.share_moved,
        )

    return Verdicts(
        over_best_sellers=gain_over(real["hits"], [trial.stronger_best_sellers["hits"]]),
        price_evidence=evidence("ndcg@50"),
        new_product_evidence=evidence("new products") if real["new products"].count() >= LEAST_CHANGED else None,
        over_own_favourites=None if favourites is None else gain_over(real["hits"], [favourites["hits"]]),
    )
