"""EARP: expenditure-aware rating prediction (Shi et al., arXiv 1610.05464).

Our copy of the paper lacks most displayed equations, so these are reconstructed from its prose, and "our
reading" marks what that leaves open. As in the paper, i is a user and j a business. The predictions are:

    EARP-E   r = P_i·Q_j + w ṽ_j       inside Eq. 5: one weight for everybody
    EARP-U   r = P_i·Q_j + w_i ṽ_j     inside Eq. 6: a weight for each user
    EARP-M   r = P_i·Q_j + W_i·D_j     inside Eq. 8: a weight for each user and grade of expenditure

E and U are written as special cases of M, in which D is the one column ṽ and W the one column of weights.
M with one grade is not U, though the paper says so: each row of D sums to 1, which makes W a plain user bias.

`predict` and `objective` state the model, for NumPy arrays or torch tensors. The paper's solver follows `gradient`,
and our default one restates the model as least squares problems, so a change must be made in all three. The tests
hold both solvers to autograd's derivative of `objective`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.grades import Grades, scaled_pricing
from pricerec_core.data.ratings import Ratings
from pricerec_core.errors import require
from pricerec_core.models.alternating import Columns, ridge
from pricerec_core.models.descent import best_step_count, steps_down
from pricerec_core.models.fitted import Fitted, FittedRecord
from pricerec_core.models.pmf import LEAST_PENALTY, PMF, starting_biases
from pricerec_core.models.rater import observed
from pricerec_core.models.settings import setting

Array = Any  # of NumPy or of torch
_HELD_OUT = 0.1  # the share of the training ratings on which gradient descent is stopped


@dataclass(frozen=True)
class Parameters:
    """For m users, n businesses, rank k and T grades."""

    P: Array  # m × k: the users' latent factors
    Q: Array  # n × k: the businesses' latent factors
    W: Array  # m × T: each user's sentiment on each grade. In EARP-E every row is the same w
    D: Array  # n × T: each business's positioning. It comes from the expenditures, and is not learned
    mean: Array  # the mean rating, which only a model with biases uses
    user_bias: Array | None = None  # the biases are our addition
    item_bias: Array | None = None


def predict(theta: Parameters, i: Array, j: Array) -> Array:
    """The estimated rating of each user in `i` for the business beside them in `j`."""
    taste = (theta.P[i] * theta.Q[j]).sum(1)
    expenditure_term = (theta.W[i] * theta.D[j]).sum(1)
    if theta.user_bias is None or theta.item_bias is None:
        return taste + expenditure_term
    return taste + expenditure_term + theta.mean + theta.user_bias[i] + theta.item_bias[j]


def objective(model: EARP, theta: Parameters, i: Array, j: Array, rating: Array) -> Array:
    """Eqs. 5, 6 and 8: the observed ratings' squared error + γ (‖P‖² + ‖Q‖²) + β ‖W‖².

    That is our reading of the paper, `penalise="vector"`. Solved exactly it overfits, so under our default,
    "rating", a user's or business's penalty counts once for each of their ratings.
    """

    def squared_norm(table: Array, owner_of_each_rating: Array) -> Array:
        counted = table[owner_of_each_rating] if model.penalise == "rating" else table
        return (counted**2).sum()

    total = ((rating - predict(theta, i, j)) ** 2).sum()
    total = total + model.gamma * (squared_norm(theta.P, i) + squared_norm(theta.Q, j))
    if model.variant == "E":
        total = total + model.beta * theta.W[0, 0] ** 2  # there is only one w; that β penalises it is our reading
    else:
        total = total + model.beta * squared_norm(theta.W, i)
    if model.biases:
        total = total + model.bias_penalty * (squared_norm(theta.user_bias, i) + squared_norm(theta.item_bias, j))
    return total


def gradient(model: EARP, theta: Parameters, i: Array, j: Array, rating: Array) -> dict[str, np.ndarray]:
    """The derivative of `objective` by each of the learned tables."""
    users, businesses = len(theta.P), len(theta.Q)
    E = sparse.coo_array((predict(theta, i, j) - rating, (i, j)), (users, businesses))  # the errors
    per_rating = model.penalise == "rating"
    m = np.bincount(i, minlength=users) if per_rating else np.ones(users)  # how often each user's penalty counts
    n = np.bincount(j, minlength=businesses) if per_rating else np.ones(businesses)
    halves = {
        "P": E @ theta.Q + model.gamma * m[:, None] * theta.P,
        "Q": E.T @ theta.P + model.gamma * n[:, None] * theta.Q,
    }
    if model.variant == "E":
        halves["W"] = (E @ theta.D).sum() + model.beta * theta.W[:1]
    else:
        halves["W"] = E @ theta.D + model.beta * m[:, None] * theta.W
    if theta.user_bias is not None and theta.item_bias is not None:
        halves["user_bias"] = E.sum(axis=1) + model.bias_penalty * m * theta.user_bias
        halves["item_bias"] = E.sum(axis=0) + model.bias_penalty * n * theta.item_bias
    return {name: 2 * half for name, half in halves.items()}


class EARP(PMF):
    """PMF plus a term for what the business costs.

    It also takes the settings of `PMF`: rank (k), gamma (γ), penalise, corrected, sweeps, tolerance, seed and device.

    Args:
        variant: "E", "U" or "M".
        grade_count: The number T of grades in EARP-M.
        beta: The penalty β on w or W.
        biases: Adds the mean rating, a user bias and a business bias, which the paper's models lack.
        bias_penalty: The penalty on those two biases.
        solver: "least squares", or the paper's "gradient descent", which ignores sweeps, tolerance and device.
    """

    variant: Literal["E", "U", "M"] = setting("M")
    grade_count: int = setting(5, ge=1, le=100)
    beta: float = setting(0.1, ge=LEAST_PENALTY)
    biases: bool = setting(False)
    bias_penalty: float = setting(0.04, ge=LEAST_PENALTY)
    solver: Literal["least squares", "gradient descent"] = setting("least squares")

    published_settings: ClassVar = {
        "gamma": 0.08,
        "beta": 0.1,
        "grade_count": 5,
        "penalise": "vector",
        "solver": "gradient descent",
        "corrected": False,
    }

    theta = FittedRecord(Parameters)
    mixture = Fitted[np.ndarray]()  # EARP-M's grades: a row of means, one of deviations and one of shares

    def find_D(self, train: Ratings) -> np.ndarray:
        """The positioning of each business, from its pricing v_j: the mean of the expenditures there (Eq. 2).

        A business with no expenditure gets the median pricing (E, U) or the grades' shares φ (M). That, and
        weighting each grade's density by φ, are our reading. The steps that this calls are in data/grades.py.
        """
        if self.variant != "M":
            return scaled_pricing(train)[:, None]  # ṽ: log v, scaled to run from 0 to 1
        grades = Grades.fit(train, self.grade_count)  # Algorithm 1: a Gaussian mixture of all expenditures, by EM
        self.mixture = np.array(grades)
        return grades.posterior(train.pricing.to_numpy())  # D_jt ∝ φ_t N(v_j | μ_t, σ_t²); each row sums to 1

    def learn(self, train: Ratings) -> None:
        """Minimise `objective` over P, Q and W."""
        solve = self.by_gradient_descent if self.solver == "gradient descent" else self.by_least_squares
        self.theta = solve(train, self.find_D(train))

    def by_gradient_descent(self, train: Ratings, D: np.ndarray) -> Parameters:
        """The paper's Algorithm 2. Its exact minimum overfits, so we count the steps on held-out ratings first."""
        rng = np.random.default_rng(self.seed)
        P, Q = (rng.normal(0, 0.1, (len(ids), self.rank)) for ids in (train.users, train.items))
        if not self.biases:  # P·Q starts at the mean rating
            P[:, 0] = Q[:, 0] = np.sqrt(self.known.mean)
        biases = (np.zeros(len(P)), np.zeros(len(Q))) if self.biases else ()
        start = Parameters(P, Q, np.zeros((len(P), D.shape[1])), D, self.known.mean, *biases)

        def steps_on(ratings: Ratings) -> Iterator[tuple[Parameters, float]]:
            rows = observed(ratings)
            return steps_down(start, lambda at: objective(self, at, *rows), lambda at: gradient(self, at, *rows))

        fitted_on, held_out = train.split(1 - _HELD_OUT, self.seed)
        i, j, rating = observed(held_out)
        count = best_step_count(steps_on(fitted_on), lambda at: np.square(predict(at, i, j) - rating).mean())
        theta, values = start, []
        for theta, value in islice(steps_on(train), count):  # noqa: B007
            values.append(value)
        self.objective = np.array(values)
        return theta

    def by_least_squares(self, train: Ratings, D: np.ndarray) -> Parameters:
        """Our default, alternating least squares.

        As the paper notes, the prediction is [P_i, W_i]·[Q_j, D_j]. So with Q held still, each user's P_i and
        W_i are a ridge regression, and with P and W held still, so is each Q_j.
        """
        _, j, rating = observed(train)  # the user, business and value of each rating
        shares_w = self.variant == "E"

        # Each `Columns` is one product in the prediction. A side with a penalty is learned, and one without is fixed.
        W_and_D = Columns(np.zeros((len(train.users), D.shape[1])), D, user_penalty=None if shares_w else self.beta)
        P_and_Q = self.starting_factors(train, carry_mean=not self.biases)  # without biases, P·Q starts near the mean
        of_users, of_items = starting_biases(train, self.bias_penalty)
        columns = [W_and_D, of_users, P_and_Q, of_items] if self.biases else [W_and_D, P_and_Q]
        offset = self.known.mean if self.biases else 0.0
        # `factors.sweep` solves for all users, then all businesses. It updates the columns in place, and returns
        # the objective. `factors.products` gives each rating's sum of the columns' products.
        factors = self.factors(train, columns, offset)

        def sweep_with_shared_w() -> float:
            """EARP-E's w is one more ridge regression, of all that the other terms leave unexplained on ṽ."""
            factors.sweep()
            W_and_D.users[:] = 0  # so that the products leave w out
            unexplained = rating - offset - factors.products()
            W_and_D.users[:], error_and_penalty_of_w = ridge(D[j], unexplained, self.beta)
            return error_and_penalty_of_w + factors.penalty()

        self.minimise(sweep_with_shared_w if shares_w else factors.sweep, P_and_Q)  # sets self.P and self.Q
        biases = (of_users.users.flatten(), of_items.items.flatten()) if self.biases else ()
        return Parameters(self.P, self.Q, W_and_D.users.copy(), W_and_D.items.copy(), self.known.mean, *biases)

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return predict(self.theta, user, item)

    def penalty_names(self) -> list[str]:
        names = ["gamma"]
        if self.variant != "E":  # EARP-E's one weight has all the ratings behind it, so β is not worth a trial
            names.append("beta")
        if self.biases:
            names.append("bias_penalty")
        return names

    @property
    def grades(self) -> pd.DataFrame:
        """The mean, deviation and share of each grade of expenditure."""
        require(self.variant == "M", "Only EARP-M has grades.")
        return Grades(*self.mixture).to_frame()

    @property
    def sentiment(self) -> pd.DataFrame:
        """W, in stars out of five: a row a user, a column a grade. E and U have the one column "pricing"."""
        return pd.DataFrame(self.theta.W, self.known.users, self._grade_labels)

    @property
    def positioning(self) -> pd.DataFrame:
        """D: a row a business, a column a grade. For E and U its one column is ṽ."""
        return pd.DataFrame(self.theta.D, self.known.items, self._grade_labels)

    @property
    def _grade_labels(self) -> pd.Index:
        return self.grades.index if self.variant == "M" else pd.Index(["pricing"])
