"""From per-user metrics to a difference, with an interval that covers the spread over users and over seeds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, stats

ALPHA = 0.05


class Variance(NamedTuple):
    """One source's part in an estimate's variance, and the degrees of freedom with which it is known."""

    value: float
    freedom: float


@dataclass(frozen=True)
class Contrast:
    """An estimated difference.

    Attributes:
        baseline: The mean of the side that is subtracted.
        t_test_p: The plain t-test over users, which ignores the seeds.
        unit: "%" if the estimate is in per cent of the baseline.
    """

    name: str
    estimate: float
    variances: tuple[Variance, ...] = (Variance(np.nan, np.nan),)
    baseline: float = np.nan
    t_test_p: float = np.nan
    unit: str = ""

    @property
    def error(self) -> float:
        return float(np.sqrt(sum(part.value for part in self.variances)))

    def margin(self, alpha: float = ALPHA) -> float:
        """Banerjee's rule: each variance gets the t of its own degrees of freedom.

        Pooling the degrees, as Satterthwaite does, covers too little when a few seeds happen to agree.
        """
        return float(np.sqrt(sum(value * stats.t.isf(alpha / 2, freedom) ** 2 for value, freedom in self.variances)))

    def interval(self, alpha: float = ALPHA) -> pd.Series:
        margin = self.margin(alpha)
        return pd.Series({"mean": self.estimate, "low": self.estimate - margin, "high": self.estimate + margin})

    @property
    def p(self) -> float:
        """The alpha at which the interval just reaches zero."""

        def overshoot(log_alpha: float) -> float:
            return self.margin(10**log_alpha) - abs(self.estimate)

        if not overshoot(0) < 0:  # no difference, or no estimate
            return 1.0
        return 0.0 if overshoot(-100) < 0 else 10 ** optimize.brentq(overshoot, -100, 0)


def _pooled(parts: list[Variance]) -> Variance:
    """Satterthwaite's sum, which suits two samples of many users."""
    total = sum(part.value for part in parts)
    spread = sum(part.value**2 / part.freedom for part in parts)
    return Variance(total, total**2 / spread if spread else np.inf)


def _over_users(groups: list[np.ndarray]) -> Variance:
    return _pooled([Variance(group.mean(axis=1).var(ddof=1) / len(group), len(group) - 1) for group in groups])


def _variances(groups: list[np.ndarray], placebo: bool) -> tuple[Variance, ...]:
    """Of the sum of the groups' means. Each group has a row a user, and a column a seed or just one column."""
    over_users = _over_users(groups)
    seed_means = np.asarray(sum(group.mean(axis=0) for group in groups))
    if (seeds := len(seed_means)) == 1:
        return (over_users,)
    over_seeds = seed_means.var(ddof=1) / seeds
    # One user's luck with one seed is in both variances, and must count once.
    luck = 0.0
    for group in groups:
        less_users_means = group - group.mean(axis=1, keepdims=True)
        luck += less_users_means.var(axis=0, ddof=1).sum() / (seeds - 1) / (seeds * len(group))
    # The real prices are one more draw like the shuffles, and no number of seeds averages their luck out.
    times = seeds + 1 if placebo else 1
    return Variance(max(over_users.value - times * luck, 0), over_users.freedom), Variance(
        times * over_seeds, seeds - 1
    )


def contrast(
    name: str,
    left: pd.DataFrame | pd.Series,
    right: Any = 0.0,
    paired: bool = True,
    percent: bool = False,
    placebo: bool = False,
) -> Contrast:
    """The mean of `left` less that of `right`. Users and seeds are both treated as random samples.

    Args:
        name: What the difference is called in tables.
        left: A row a user and, if it has seeds, a column a seed.
        right: The same, or a number.
        paired: Whether the two sides are the same users.
        percent: Whether to give it in per cent of the mean of `right`, unless that is zero.
        placebo: Whether `right` has prices shuffled afresh for each seed, while `left` has the one real set.
    """
    left = pd.DataFrame(left).dropna()
    right = pd.DataFrame(right, left.index, [0]) if np.isscalar(right) else pd.DataFrame(right).dropna()
    if paired:
        left, right = left.align(right, join="inner", axis=0)
    if min(len(left), len(right)) < 2:
        return Contrast(name, np.nan)
    first, second = left.to_numpy(dtype=float), right.to_numpy(dtype=float)
    difference, baseline = first.mean() - second.mean(), second.mean()

    def groups(first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        return [first - second] if paired else [first, -second]

    t_test_p = Contrast(name, difference, (_over_users(groups(first, second)),)).p
    if not (percent and baseline):
        return Contrast(name, difference, _variances(groups(first, second), placebo), baseline, t_test_p)
    # The delta method: to first order, a ratio R = a / b varies as (a - R b) / b does.
    ratio, scale = first.mean() / baseline, 100 / abs(baseline)
    variances = _variances(groups(scale * first, scale * ratio * second), placebo)
    return Contrast(name, scale * difference, variances, baseline, t_test_p, "%")
