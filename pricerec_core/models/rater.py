"""The base of all rating models."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import id_list
from pricerec_core.data.known import KnownRatings
from pricerec_core.data.ratings import Ratings
from pricerec_core.errors import Diverged, require
from pricerec_core.models.base import Model
from pricerec_core.models.fitted import Fitted, FittedRecord

STARS = (1.0, 5.0)


def observed(train: Ratings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The user, the item and the value of each rating."""
    return train.rows["user"].to_numpy(), train.rows["item"].to_numpy(), train.rows["rating"].to_numpy()


class Rater(Model):
    """Predicts ratings. A subclass writes `learn` and `predict_rows`, both on a scale of one to five stars."""

    # Tuning gives a rating model a split of its own training rows, so this is a validation error there.
    tuned_on: ClassVar = ("rmse", -1)

    known = FittedRecord(KnownRatings)
    star_range = Fitted[np.ndarray]()  # the stars that the two ends of the data's scale stand for
    correction = Fitted[np.ndarray]()  # the stars that are added to each of `predict_rows`

    def learn(self, train: Ratings) -> dict[str, Any] | None:
        """Find what `predict_rows` needs. Set it on `Fitted` attributes, or return it to be added to `self.learned`.

        Every user and item of `train` has ratings.
        """
        raise NotImplementedError

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """A rating for each pair of positions in the training data's `users` and `items`."""
        raise NotImplementedError

    def find_correction(self, train: Ratings) -> float:
        """For a model whose fitted predictions run too low or too high."""
        return 0.0

    def fit(self, train: Ratings) -> Self:
        """Learn afresh from the ratings in `train`, and return this model."""
        require(isinstance(train, Ratings), f"fit takes Ratings, not {type(train).__name__}.")
        require(len(train), "There are no ratings to train on.")
        train = train.without_unused()
        stars = np.interp(train.rows["rating"], train.scale, STARS)
        train = replace(train, rows=train.rows.assign(rating=stars))
        with self._learning() as learned:
            self.known = KnownRatings.of(train)
            learned.update(self.learn(train) or {})
            self.star_range, self.correction = np.array(STARS), np.array(self.find_correction(train))
        return self

    def predict(self, users: Any, items: Any) -> pd.DataFrame:
        """A prediction for each pair, clipped to the scale.

        Where the user or the item is not in the training data, the other's mean rating stands in, and where
        neither is, the mean of all. The `source` column says which.

        Args:
            users: User ids.
            items: As many item ids, one for each user.
        """
        users, items = id_list(users), id_list(items)
        require(len(users) == len(items), f"There are {len(users)} users but {len(items)} items.")
        user, item = self.known.users.get_indexer(users), self.known.items.get_indexer(items)
        cases = [(user >= 0) & (item >= 0), user >= 0, item >= 0]
        source = np.select(cases, ["model", "user mean", "item mean"], "overall mean")
        prediction = self.predict_on_scale(user, item)
        return pd.DataFrame({"user": users, "item": items, "prediction": prediction, "source": source})

    def predict_on_scale(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """As `predict`, for positions in the training data. An id that it lacks is at -1."""
        known, both_known = self.known, (user >= 0) & (item >= 0)
        stars = np.select([user >= 0, item >= 0], [known.user_means[user], known.item_means[item]], known.mean)
        stars[both_known] = self.predict_rows(user[both_known], item[both_known]) + self.correction
        if not np.isfinite(stars).all():
            raise Diverged(f"{type(self).__name__} diverged. Raise its penalties, such as gamma.")
        return np.interp(stars, self.star_range, known.scale)  # which also clips them
