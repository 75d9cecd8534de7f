"""The base of all rating models, and their two metrics."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import id_list
from pricerec_core.data.ratings import Ratings, RatingSplit
from pricerec_core.errors import require
from pricerec_core.models.base import Model

STARS = 5


class Rater(Model):
    """Predicts ratings. A subclass writes `learn` and `predict_rows`, both on a scale that tops out at five."""

    # Tuning gives a rating model a split of its own training rows, so this is a validation error there.
    tuned_on: ClassVar = ("rmse", -1)

    def learn(self, train: Ratings) -> dict[str, Any]:
        """Return what `predict_rows` needs. Every user and item of `train` has ratings."""
        raise NotImplementedError

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """A rating for each pair of positions in the training data's `users` and `items`."""
        raise NotImplementedError

    def fit(self, train: Ratings) -> Self:
        require(isinstance(train, Ratings), f"fit takes Ratings, not {type(train).__name__}.")
        require(len(train), "There are no ratings to train on.")
        train = train.without_unused()
        train = replace(train, rows=train.rows.assign(rating=train.rows["rating"] * STARS / train.scale[1]))
        with self._learning(
            users=train.users,
            items=train.items,
            scale=np.array(train.scale),
            mean=np.array(train.rows["rating"].mean()),
            user_means=train.mean("rating", "user"),
            item_means=train.mean("rating", "item"),
        ) as learned:
            learned.update(self.learn(train))
        return self

    def predict(self, users: Any, items: Any) -> pd.DataFrame:
        """A prediction for each user and the item beside it, clipped to the scale.

        Where one of the two is not in the training data, the other's mean rating stands in, and where
        neither is, the mean of all. The `source` column says which.
        """
        users, items = id_list(users), id_list(items)
        require(len(users) == len(items), f"There are {len(users)} users but {len(items)} items.")
        user, item = self.learned["users"].get_indexer(users), self.learned["items"].get_indexer(items)
        source = np.array(["overall mean", "item mean", "user mean", "model"])[2 * (user >= 0) + (item >= 0)]
        return pd.DataFrame({"user": users, "item": items, "prediction": self._predict(user, item), "source": source})

    def _predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        learned, known = self.learned, (user >= 0) & (item >= 0)
        means = [learned["user_means"][user], learned["item_means"][item]]
        stars = np.select([user >= 0, item >= 0], means, learned["mean"])
        stars[known] = self.predict_rows(user[known], item[known])
        require(np.isfinite(stars).all(), f"{type(self).__name__} diverged. Raise its penalties, such as gamma.")
        return (stars * learned["scale"][1] / STARS).clip(*learned["scale"])

    def _errors(self, test: Ratings) -> tuple[np.ndarray, int]:
        require(len(test), "There are no ratings to test on.")
        user = self.learned["users"].get_indexer(test.users)[test.rows["user"]]
        item = self.learned["items"].get_indexer(test.items)[test.rows["item"]]
        return self._predict(user, item) - test.rows["rating"].to_numpy(), int(((user < 0) | (item < 0)).sum())

    def fit_and_measure(self, split: RatingSplit) -> pd.DataFrame:
        """One run of an experiment: each user's influence on the metrics, whose means are the RMSE and MAE.

        To first order, each metric moves with the mean of these values when users are resampled
        (the delta method), so models can be compared user by user as ranking models are.
        """
        errors, fallbacks = self.fit(split.train)._errors(split.test)
        user, users = split.test.rows["user"].to_numpy(), split.test.users
        rmse, mae = np.sqrt(np.mean(errors**2)), np.mean(np.abs(errors))
        excess = {"rmse": (errors**2 - rmse**2) / (2 * rmse or 1), "mae": np.abs(errors) - mae}
        influence = {
            name: np.bincount(user, each, len(users)) * len(users) / len(errors) for name, each in excess.items()
        }
        per_user = pd.DataFrame(influence, users) + np.array([rmse, mae])
        per_user.attrs["fallbacks"] = fallbacks
        return per_user


def evaluate_ratings(model: Rater, test: Ratings) -> pd.Series:
    """RMSE and MAE. `attrs["fallbacks"]` counts the ratings of users or items that the model never saw."""
    errors, fallbacks = model._errors(test)
    metrics = pd.Series({"rmse": np.sqrt(np.mean(errors**2)), "mae": np.mean(np.abs(errors))})
    metrics.attrs["fallbacks"] = fallbacks
    return metrics
