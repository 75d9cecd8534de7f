"""From per-user metrics to intervals, and from intervals to verdicts on claims."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

ALPHA = 0.05
_SEVERITY = {"contradicted": 0, "inconclusive": 1, "replicated": 2}


@dataclass(frozen=True)
class Contrast:
    """An estimated difference. `t_test_p` is the plain t-test over users, which ignores the seeds."""

    name: str
    estimate: float
    error: float = np.nan
    freedom: float = np.nan
    baseline: float = np.nan
    t_test_p: float = np.nan

    @property
    def p(self) -> float:
        return _two_sided_p(self.estimate, self.error, self.freedom)

    def interval(self, alpha: float = ALPHA) -> pd.Series:
        margin = self.error and self.error * stats.t.isf(alpha / 2, self.freedom)
        return pd.Series({"mean": self.estimate, "low": self.estimate - margin, "high": self.estimate + margin})


def _two_sided_p(estimate: float, error: float, freedom: float) -> float:
    if error == 0:
        return float(estimate == 0)
    return float(np.nan_to_num(2 * stats.t.sf(abs(estimate) / error, freedom), nan=1.0))


def _satterthwaite(parts: list[tuple[float, int]]) -> tuple[float, float]:
    """The standard error and degrees of freedom of a sum of variances, each with its own degrees."""
    variance = sum(part for part, _ in parts)
    spread = sum(part**2 / freedom for part, freedom in parts)
    return np.sqrt(variance), variance**2 / spread if spread else np.inf


def contrast(name: str, left: pd.DataFrame | pd.Series, right: Any = 0.0, paired: bool = True) -> Contrast:
    """The mean of `left` less that of `right`.

    Users and seeds are both treated as random samples. The variance is that of the users' means,
    plus what the seeds' means vary by beyond the users' own noise.

    Args:
        name: What the difference is called in tables.
        left: A row a user and, if it has seeds, a column a seed.
        right: The same, or a number.
        paired: Whether the two sides are the same users.
    """
    left = pd.DataFrame(left).dropna()
    right = pd.DataFrame(right, left.index, [0]) if np.isscalar(right) else pd.DataFrame(right).dropna()
    if paired:
        left, right = left.align(right, join="inner", axis=0)
    if min(len(left), len(right)) < 2:
        return Contrast(name, np.nan)
    first, second = left.to_numpy(dtype=float), right.to_numpy(dtype=float)
    groups = [first - second] if paired else [first, -second]

    by_user = [(group.mean(axis=1).var(ddof=1) / len(group), len(group) - 1) for group in groups]
    seed_means = np.asarray(sum(group.mean(axis=0) for group in groups))
    by_seed = []
    if (seeds := len(seed_means)) > 1:
        noise = sum(
            (group - group.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).sum() / len(group) for group in groups
        )
        by_seed = [(max(seed_means.var(ddof=1) - noise / (seeds - 1), 0) / seeds, seeds - 1)]
    estimate = seed_means.mean()
    t_test_p = _two_sided_p(estimate, *_satterthwaite(by_user))
    return Contrast(name, estimate, *_satterthwaite(by_user + by_seed), second.mean(), t_test_p)


class Claim(NamedTuple):
    """A statement that holds if all its contrasts are above zero.

    Args:
        statement: What is claimed.
        contrasts: The differences that it rests on.
        published: Its size in the paper.
        ours: Whether it is our addition, and in neither paper.
        headline: Whether the README shows its verdict.
    """

    statement: str
    contrasts: Sequence[Contrast]
    published: str = "not stated"
    ours: bool = False
    headline: bool = False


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


def judge_contrasts(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row a contrast. Intervals are widened by Holm's method over all the claims' distinct contrasts."""
    claims = list(claims)
    family = list({item.name: item for claim in claims for item in claim.contrasts}.values())
    factors = dict(
        zip((item.name for item in family), holm_factors(np.array([item.p for item in family])), strict=True)
    )
    rows = []
    for claim in claims:
        for item in claim.contrasts:
            _, low, high = item.interval(ALPHA / factors[item.name])
            rows.append(
                {
                    "claim": claim.statement,
                    "ours": claim.ours,
                    "headline": claim.headline,
                    "published": claim.published,
                    "comparison": item.name,
                    "estimate": item.estimate,
                    "low": low,
                    "high": high,
                    "relative": item.estimate / abs(item.baseline) if item.baseline else np.nan,
                    "holm_p": min(1.0, item.p * factors[item.name]),
                    "t_test_p": item.t_test_p,
                    "verdict": "replicated" if low > 0 else "contradicted" if high < 0 else "inconclusive",
                }
            )
    return pd.DataFrame(rows)


def judge(claims: Iterable[Claim]) -> pd.DataFrame:
    """A row a claim, showing its least favourable contrast, which decides its verdict."""
    rows = judge_contrasts(claims)
    worst_first = rows.assign(severity=rows["verdict"].map(_SEVERITY)).sort_values(["severity", "estimate"])
    return rows.loc[worst_first.drop_duplicates("claim").index].sort_index().reset_index(drop=True)
