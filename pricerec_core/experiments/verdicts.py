"""From intervals to verdicts on claims. docs/method.md gives the rules in words."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from pricerec_core.errors import require
from pricerec_core.experiments.contrasts import ALPHA, Contrast

#: From the most favourable to the least.
VERDICTS = ("replicated", "inconclusive", "smaller than published", "contradicted")
_POWER = 0.8
Needs = Literal["all", "most"]


@dataclass(frozen=True)
class Claim:
    """A statement that holds if its contrasts are above zero.

    Args:
        statement: What is claimed.
        contrasts: The differences that it rests on. With none, it is inconclusive.
        published: Its size in the paper, in the contrasts' unit, if the paper gives one.
        needs: Whether "all" the contrasts must be above zero, or "most".
        about_price: Whether it is evidence about price or spending. Such a claim must not be decided on data from
            which that effect has been taken out, and the slow tests hold the notebooks to that.
        ours: Whether it is our addition, and in neither paper.
        headline: Whether the README shows its verdict.
    """

    statement: str
    contrasts: Sequence[Contrast]
    published: float = np.nan
    _: KW_ONLY
    needs: Needs = "all"
    about_price: bool = False
    ours: bool = False
    headline: bool = False

    def __post_init__(self) -> None:
        require(isinstance(self.published, Real), f"published is a number, not {self.published!r}. Or leave it out.")
        require(self.needs in ("all", "most"), f"needs is 'all' or 'most', not {self.needs!r}.")


def _needed(count: int, needs: Needs) -> int:
    return count if needs == "all" else count // 2 + 1


def published_gain(table: pd.DataFrame, winners: Sequence[str], losers: Sequence[str], needs: Needs = "all") -> float:
    """The gain in per cent that all, or most, of these comparisons reach in a paper's table of models by metrics.

    >>> published_gain(pd.DataFrame({"ndcg": {"A": 6.0, "B": 4.0, "C": 3.0}}), ["A"], ["B", "C"])
    50.0
    """
    pairs = [(winner, loser) for winner in winners for loser in losers if winner != loser]
    gains = np.concatenate([100 * (table.loc[winner] / table.loc[loser] - 1) for winner, loser in pairs])
    return float(np.sort(gains)[-_needed(len(gains), needs)])


def holm_factors(p: np.ndarray) -> np.ndarray:
    """What Holm's step-down method multiplies each p-value by.

    >>> p = np.array([0.04, 0.01, 0.03])
    >>> p * holm_factors(p)
    array([0.06, 0.03, 0.06])
    """
    order = np.argsort(p)
    ascending, factors = np.maximum(p[order], 1e-300), np.empty(len(p))
    factors[order] = np.maximum.accumulate(ascending * np.arange(len(p), 0, -1)) / ascending
    return factors


def _comparisons(claim: Claim) -> pd.DataFrame:
    """A row for each of a claim's contrasts, with its plain 95% interval and its verdict."""
    contrasts = claim.contrasts or [Contrast("none could be made", np.nan)]
    p = np.array([item.p for item in contrasts])
    rows = []
    for item, holm_p in zip(contrasts, np.minimum(p * holm_factors(p), 1), strict=True):
        _, low, high = item.interval()
        # A claim that needs all its comparisons gains nothing by making many. One that needs most of them does.
        above_zero = low > 0 and (claim.needs == "all" or holm_p < ALPHA)
        if high < 0 and holm_p < ALPHA:
            verdict = "contradicted"
        elif claim.published > 0 and high < claim.published / 2:
            verdict = "smaller than published"
        else:
            verdict = "replicated" if above_zero else "inconclusive"
        rows.append(
            {
                "claim": claim.statement,
                "ours": claim.ours,
                "headline": claim.headline,
                "about_price": claim.about_price,
                "published": claim.published,
                "comparison": item.name,
                "unit": item.unit,
                "estimate": item.estimate,
                "low": low,
                "high": high,
                "above_zero": above_zero,
                "detectable": item.margin() + stats.norm.ppf(_POWER) * item.error,
                "holm_p": holm_p,
                "t_test_p": item.t_test_p,
                "verdict": verdict,
            }
        )
    return pd.DataFrame(rows)


def judge_contrasts(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row for each contrast of each claim."""
    return pd.concat(map(_comparisons, claims), ignore_index=True)


def judge(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row a claim, showing the contrast that decides it: the least favourable of the best that it needs.

    `above_zero` says whether as many as it needs lie wholly above zero. `detectable` is the smallest true effect
    that four experiments in five like this one would have found.
    """
    deciding = []
    for claim in claims:
        rows = _comparisons(claim)
        needed = _needed(len(rows), claim.needs)
        ranked = rows.assign(place=rows["verdict"].map(VERDICTS.index))
        best_first = ranked.sort_values(["place", "estimate"], ascending=[True, False]).index
        deciding.append(rows.loc[[best_first[needed - 1]]].assign(above_zero=rows["above_zero"].sum() >= needed))
    return pd.concat(deciding, ignore_index=True)
