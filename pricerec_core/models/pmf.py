"""Matrix factorization of ratings, without biases (PMF) and with them (BiasedMF)."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np

from pricerec_core.data.ratings import Ratings
from pricerec_core.models.alternating import Columns, Factors, descend, row_products
from pricerec_core.models.fitted import Fitted
from pricerec_core.models.rater import STARS, Rater, observed
from pricerec_core.models.settings import setting

LEAST_PENALTY = 1e-4
_PAIRS_TO_CORRECT_ON = 50_000
_PENALTIES = {
    "rating": (0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.3, 0.6, 1.2, 2.5),
    "vector": (0.1, 0.2, 0.4, 0.8, 1.5, 3.0, 6.0, 12.0, 25.0, 50.0, 100.0),
}


class PMF(Rater):
    """r = P_i·Q_j (Salakhutdinov and Mnih, 2008), minimising the squared error plus γ (‖P‖² + ‖Q‖²).

    Args:
        rank: The length k of each vector.
        gamma: The penalty γ.
        penalise: With "vector", each vector's penalty counts once. With "rating" it counts once for each of
            its ratings, as under stochastic gradient descent.
        corrected: The penalty pulls predictions towards zero. This adds one number to them all, so that
            their mean is the mean rating.
        sweeps: The most sweeps of alternating least squares.
        tolerance: It stops when a sweep lowers the objective by less than this share.
        seed: Fixes the starting vectors.
        device: "cpu" solves with a kernel. Any other torch device, "cpu:0" included, runs plain torch.
    """

    rank: int = setting(10, ge=1, le=256)
    gamma: float = setting(0.08, ge=LEAST_PENALTY)
    penalise: Literal["rating", "vector"] = setting("rating")
    corrected: bool = setting(True)
    sweeps: int = setting(30, ge=1)
    tolerance: float = setting(5e-4, ge=0)
    seed: int = setting(0, ge=0)
    device: str = setting("cpu")

    settings_of_older_files: ClassVar = {"corrected": False}

    P = Fitted[np.ndarray]()
    Q = Fitted[np.ndarray]()
    objective = Fitted[np.ndarray]()  # after each sweep

    def learn(self, train: Ratings) -> None:
        latent = self.starting_factors(train, carry_mean=True)
        factors = self.factors(train, [latent])
        self.minimise(factors.sweep, latent)

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return row_products(self.P, self.Q, user, item)

    def find_correction(self, train: Ratings) -> float:
        """It is measured on users and items paired at random, since the fitted pairs hide most of the pull."""
        if not self.corrected:
            return 0.0
        user, item, _ = observed(train)
        rng = np.random.default_rng(self.seed)
        user, item = (rng.permutation(codes)[:_PAIRS_TO_CORRECT_ON] for codes in (user, item))
        predictions, correction = self.predict_rows(user, item), 0.0
        for _ in range(10):  # clipping takes back a part of each addition
            correction += self.known.mean - (predictions + correction).clip(*STARS).mean()
        return correction

    def starting_factors(self, train: Ratings, carry_mean: bool) -> Columns:
        """P and Q before the first sweep. In a model without biases, they must carry the mean rating."""
        P = np.zeros((len(train.users), self.rank))
        Q = np.random.default_rng(self.seed).normal(0, 0.1, (len(train.items), self.rank))
        if carry_mean:
            Q[:, 0] += np.sqrt(abs(self.known.mean))
        return Columns(P, Q, self.gamma, self.gamma)

    def factors(self, train: Ratings, columns: list[Columns], offset: float | np.ndarray = 0.0) -> Factors:
        """The problem of fitting these columns to the ratings less `offset`."""
        user, item, rating = observed(train)
        factors = Factors(user, item, columns, self.penalise == "rating", self.device)
        factors.aim(rating - offset)
        return factors

    def minimise(self, sweep: Callable[[], float], latent: Columns) -> None:
        """Sweep until the objective settles, and keep P and Q."""
        self.objective = descend(sweep, self.sweeps, self.tolerance)
        self.P, self.Q = latent.users.copy(), latent.items.copy()

    def penalty_names(self) -> list[str]:
        """The penalties that tuning searches."""
        return ["gamma"]

    def search_grids(self) -> list[dict[str, Any]]:
        """A grid for each way of counting penalties, since their sizes differ by the ratings in a row."""
        return [
            {**dict.fromkeys(self.penalty_names(), strengths), **self.search_space, "penalise": (counted,)}
            for counted, strengths in _PENALTIES.items()
        ]


def starting_biases(train: Ratings, penalty: float) -> tuple[Columns, Columns]:
    """The users' biases and the items'. Each is a learned column that meets a column of ones."""
    users, items = len(train.users), len(train.items)
    of_users = Columns(np.zeros((users, 1)), np.ones((items, 1)), user_penalty=penalty)
    of_items = Columns(np.ones((users, 1)), np.zeros((items, 1)), item_penalty=penalty)
    return of_users, of_items


class BiasedMF(PMF):
    """r = mean + b_i + b_j + P_i·Q_j (Koren et al., 2009). The EARP paper lacks it, and EARP-M contains a b_i.

    It also takes the settings of `PMF`.

    Args:
        bias_penalty: The penalty on the squared biases.
    """

    bias_penalty: float = setting(0.04, ge=LEAST_PENALTY)

    user_bias = Fitted[np.ndarray]()
    item_bias = Fitted[np.ndarray]()

    def learn(self, train: Ratings) -> None:
        latent = self.starting_factors(train, carry_mean=False)
        of_users, of_items = starting_biases(train, self.bias_penalty)
        factors = self.factors(train, [of_users, latent, of_items], self.known.mean)
        self.minimise(factors.sweep, latent)
        self.user_bias, self.item_bias = of_users.users.flatten(), of_items.items.flatten()

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.known.mean + self.user_bias[user] + self.item_bias[item] + super().predict_rows(user, item)

    def penalty_names(self) -> list[str]:
        return ["gamma", "bias_penalty"]
