"""RMSE and MAE, over all the test ratings and user by user."""

from typing import Protocol

import numpy as np
import pandas as pd

from pricerec_core.data.known import KnownRatings
from pricerec_core.data.ratings import Ratings, RatingSplit
from pricerec_core.errors import require

#: The metrics of which less is better.
ERRORS = ("rmse", "mae")


class Predictor(Protocol):
    """What is asked of a fitted rating model."""

    @property
    def known(self) -> KnownRatings: ...

    def predict_on_scale(self, user: np.ndarray, item: np.ndarray) -> np.ndarray: ...


def _errors(model: Predictor, test: Ratings) -> tuple[np.ndarray, pd.Series]:
    require(len(test), "There are no ratings to test on.")
    user = model.known.users.get_indexer(test.users)[test.rows["user"]]
    item = model.known.items.get_indexer(test.items)[test.rows["item"]]
    errors = model.predict_on_scale(user, item) - test.rows["rating"].to_numpy()
    metrics = pd.Series({"rmse": np.sqrt(np.mean(errors**2)), "mae": np.mean(np.abs(errors))})
    metrics.attrs["fallbacks"] = int(((user < 0) | (item < 0)).sum())
    return errors, metrics


def evaluate_ratings(model: Predictor, test: Ratings) -> pd.Series:
    """RMSE and MAE. `attrs["fallbacks"]` counts the ratings of users or items that the model never saw.

    Args:
        model: A fitted rating model.
        test: The ratings to predict.
    """
    return _errors(model, test)[1]


def measure_run(model: Predictor, split: RatingSplit) -> pd.DataFrame:
    """Each user's influence on the metrics, whose means are the RMSE and MAE.

    To first order, each metric moves with the mean of these values when users are resampled
    (the delta method), so models can be compared user by user as ranking models are.
    """
    errors, metrics = _errors(model, split.test)
    (rmse, mae), user, users = metrics, split.test.rows["user"].to_numpy(), split.test.users
    excess = {"rmse": (errors**2 - rmse**2) / (2 * rmse or 1), "mae": np.abs(errors) - mae}
    influence = {name: np.bincount(user, each, len(users)) * len(users) / len(errors) for name, each in excess.items()}
    per_user = pd.DataFrame(influence, users) + metrics.to_numpy()
    per_user.attrs = metrics.attrs
    return per_user
