"""What EARP makes of expenditures: a pricing scaled to 0..1, and grades from a Gaussian mixture."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.mixture import GaussianMixture

from pricerec_core.data.ratings import Ratings
from pricerec_core.errors import require

# EM sees at most this many evenly spaced quantiles of the expenditures. In one dimension they carry
# the whole distribution, and the mixture's cost stops growing with the data.
_QUANTILES = 2000


def recorded_expenditures(data: Ratings) -> np.ndarray:
    amounts = data.rows["expenditure"].dropna().to_numpy()
    require(len(amounts), "No expenditure is recorded in the training rows, and this model needs some.")
    return amounts


def log_scaled(amounts: np.ndarray) -> np.ndarray:
    """The logarithm, stretched to run from 0 to 1.

    >>> log_scaled(np.array([10, 100, 1000])).round(3)
    array([0. , 0.5, 1. ])
    """
    logs = np.log(amounts)
    return (logs - logs.min()) / (np.ptp(logs) or 1)


def scaled_pricing(data: Ratings) -> np.ndarray:
    """ṽ for each business. One with no recorded expenditure gets the median pricing."""
    recorded_expenditures(data)
    return log_scaled(data.pricing.fillna(data.pricing.median()).to_numpy())


class Grades(NamedTuple):
    """A Gaussian mixture of expenditures, sorted by mean."""

    means: np.ndarray
    deviations: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, data: Ratings, count: int = 5) -> Grades:
        amounts = np.sort(recorded_expenditures(data))
        distinct = 1 + np.count_nonzero(np.diff(amounts))
        require(distinct >= count, f"There are {distinct} distinct expenditures, too few for {count} grades.")
        size = max(2, min(len(amounts), _QUANTILES))
        sample = amounts[((np.arange(size) + 0.5) * len(amounts) / size).astype(int)]
        # Without a floor, a grade could shrink onto one popular round price.
        floor = (0.05 * np.median(sample)) ** 2
        # EM finds only a local optimum, so it starts twice: from equal shares and from equal ratios.
        starts = [np.quantile(sample, (np.arange(count) + 0.5) / count)]
        low, high = np.quantile(sample, [0.005, 0.995])
        starts.append(np.geomspace(low, high, 2 * count + 1)[1::2])
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            fits = [
                GaussianMixture(
                    count,
                    covariance_type="spherical",
                    tol=1e-4,
                    reg_covar=floor,
                    init_params="random",
                    random_state=0,
                    means_init=means[:, None],
                    weights_init=np.full(count, 1 / count),
                    precisions_init=(0.25 * means) ** -2,
                ).fit(sample[:, None])
                for means in starts
            ]
        best = max(fits, key=lambda fit: fit.lower_bound_)
        order = np.argsort(best.means_[:, 0])
        return cls(best.means_[order, 0], np.sqrt(best.covariances_[order]), best.weights_[order])

    def posterior(self, amounts: np.ndarray) -> np.ndarray:
        """The chance of each grade, given each amount. For NaN these are the grades' shares."""
        distance = (np.asarray(amounts)[:, None] - self.means) / self.deviations
        return softmax(np.log(self.shares) + np.nan_to_num(-(distance**2) / 2 - np.log(self.deviations)), axis=1)

    def to_frame(self) -> pd.DataFrame:
        columns = {"mean": self.means, "deviation": self.deviations, "share": self.shares}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.means) + 1, name="grade"))
