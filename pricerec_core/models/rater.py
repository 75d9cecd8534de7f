"""The base of all rating models."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import id_list
from pricerec_core.data.ratings import Ratings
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
        prediction = self.predict_on_scale(user, item)
        return pd.DataFrame({"user": users, "item": items, "prediction": prediction, "source": source})

    def predict_on_scale(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """As `predict`, for positions in the training data. An id that it lacks is at -1."""
        learned, known = self.learned, (user >= 0) & (item >= 0)
        means = [learned["user_means"][user], learned["item_means"][item]]
        stars = np.select([user >= 0, item >= 0], means, learned["mean"])
        stars[known] = self.predict_rows(user[known], item[known])
        require(np.isfinite(stars).all(), f"{type(self).__name__} diverged. Raise its penalties, such as gamma.")
        return (stars * learned["scale"][1] / STARS).clip(*learned["scale"])
