"""The verdicts in plain words, for the report and the terminal."""

import math
from dataclasses import dataclass

import pandas as pd

from pricerec_core.shop.audit.trial import Trial, every_sale
from pricerec_core.shop.audit.verdicts import Gain, ListVerdict, PriceEvidence, PriceVerdict, Verdicts, judge_price


@dataclass(frozen=True)
class Finding:
    """A verdict's headline, the sentences behind it, and the customers that it rests on."""

    headline: str
    details: list[str]
    basis: str

    def __str__(self) -> str:
        return "\n".join([self.headline, *self.details, self.basis])


def day(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%B %Y}"


def _basis(trial: Trial) -> str:
    later = "again" if trial.split.repeats else "something new"
    return (
        f"This rests on {len(trial.real_prices):,} of your {len(trial.orders.users):,} customers: "
        f"those who bought in the earlier period, and bought {later} in the latest."
    )


def _change(gain: Gain, decimals: int) -> str:
    estimate, low, high = (f"{share:+.{decimals}%}".replace("-", "−") for share in (gain.estimate, gain.low, gain.high))
    return f"{estimate} (allowing for luck, anywhere from {low} to {high})"


def lists_finding(trial: Trial, verdicts: Verdicts) -> Finding:
    """How personal lists did against best sellers in the latest period."""
    headlines = {
        ListVerdict.BETTER: "Personal lists beat your best sellers.",
        ListVerdict.WORSE: "Your best sellers beat personal lists.",
        ListVerdict.NO_CLEAR_DIFFERENCE: "Personal lists did not clearly differ from your best sellers.",
        ListVerdict.TOO_LITTLE_DATA: "Too little data to tell whether personal lists beat your best sellers.",
    }
    cut, end = every_sale(trial.split.train)["time"].max(), every_sale(trial.orders)["time"].max()
    own, popular = trial.real_prices["hits"].sum(), trial.stronger_best_sellers["hits"].sum()
    choice = "repeat purchases included" if trial.split.repeats else "leaving out what they had already bought"
    details = [
        f"From your orders up to {day(cut)}, each customer was given a top {trial.list_length}, {choice}. "
        f"By {day(end)} they had bought {own:,} of the listed products, without having seen the lists. "
        f"From a top {trial.list_length} of best sellers they had bought {popular:,}."
    ]
    gain = verdicts.over_best_sellers
    if not gain.is_measured:
        details.append(f"The two results differ for only {gain.changed:,} of the customers, so this may be luck.")
    elif popular:
        details.append(f"The difference is {_change(gain, decimals=0)}.")
    if trial.own_favourites is not None and verdicts.over_own_favourites is not None:
        details.append(_against_favourites(trial.own_favourites["hits"].sum(), verdicts.over_own_favourites))
    return Finding(headlines[verdicts.lists], details, _basis(trial))


def _against_favourites(hits: int, gain: Gain) -> str:
    rival = f"Simply listing what each customer had bought most, and most lately, would have caught {hits:,}."
    if not (gain.is_measured and hits):
        return rival
    return f"{rival} Against that, the personal lists changed the count by {_change(gain, decimals=1)}."


def _for_new_products(trial: Trial, evidence: PriceEvidence | None) -> str:
    if evidence is None or not evidence.is_measured:
        return "Too few customers bought a new product to tell whether prices help with those."
    opening = "helped" if judge_price(evidence) is PriceVerdict.HELPS else "did not clearly help"
    return (
        f"With new products, which had no sales to go by, prices {opening}. "
        f"For the {trial.real_prices['new products'].count():,} customers who bought one, they changed the accuracy "
        f"of a list of new products by {_change(evidence.over_no_prices, decimals=0)}, "
        f"and against shuffled prices by {_change(evidence.over_shuffled_prices, decimals=0)}."
    )


def _comparisons(evidence: PriceEvidence) -> str:
    return (
        f"Knowing prices changed the lists' accuracy by {_change(evidence.over_no_prices, decimals=1)}. "
        "Compared with prices shuffled among the products of each category, real ones changed it by "
        f"{_change(evidence.over_shuffled_prices, decimals=1)}."
    )


def price_finding(trial: Trial, verdicts: Verdicts) -> Finding:
    """Whether knowing prices helps to foresee what customers buy."""
    evidence = verdicts.price_evidence
    match verdicts.price:
        case PriceVerdict.HELPS:
            headline = "Price helps."
            details = ["What a customer has paid before tells you something about what they will buy next."]
        case PriceVerdict.HURTS:
            headline = "Price hurts."
            details = ["The lists were more accurate without prices, so those in recommendations.csv use none."]
        case PriceVerdict.ADDS_LITTLE:
            headline = f"Price adds less than {max(1, math.ceil(100 * evidence.at_most))}% to the lists' accuracy."
            details = [
                "There is enough data to rule out a larger gain over both no prices and shuffled ones. "
                "Customers may still care about price: the products that they bought may already reveal their budgets."
            ]
        case PriceVerdict.TOO_LITTLE_DATA:
            headline = "Too little data to tell whether price matters."
            details = ["Your orders fit both a gain worth having and none at all."]
            if not evidence.is_measured:
                changed = min(evidence.over_no_prices.changed, evidence.over_shuffled_prices.changed)
                details.append(f"Prices changed the result for only {changed:,} of the customers.")
        case PriceVerdict.EMPTY_CONTROL:
            headline = "These orders cannot show whether price matters."
            moved = (
                f"the price of only {evidence.share_moved:.1%} of the purchases" if evidence.share_moved else "no price"
            )
            details = [
                "The check compares real prices with prices shuffled among the products of each category. "
                f"Here shuffling changes {moved}, so there is nothing to compare. "
                "Most categories have one product, or products that cost about the same."
            ]
    if evidence.is_measured and verdicts.price is not PriceVerdict.EMPTY_CONTROL:
        details += [_comparisons(evidence), _for_new_products(trial, verdicts.new_product_evidence)]
    return Finding(headline, details, _basis(trial))
