"""The base of all ranking models."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import locate
from pricerec_core.data.known import Known
from pricerec_core.data.prices import price_levels
from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import InputError, require
from pricerec_core.models import serving
from pricerec_core.models.base import Model
from pricerec_core.models.fitted import FittedRecord
from pricerec_core.models.settings import setting


class Ranker(Model):
    """Scores every item for a user. A subclass writes `learn` and `score_rows`."""

    known = FittedRecord(Known)

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any] | None:
        """Find what `score_rows` needs. Set it on `Fitted` attributes, or return it to be added to `self.learned`."""
        raise NotImplementedError

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        """A row of item scores for each of these positions in the training data's `users`."""
        raise NotImplementedError

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        """Named parts that add up to one score. Only additive models have them."""
        raise InputError(f"{type(self).__name__}'s score is not a sum of terms that can be named.")

    def fit(self, train: Purchases, validation: Purchases | None = None) -> Self:
        """Learn afresh, and return this model.

        Args:
            train: The purchases to learn from.
            validation: Later purchases. A model that trains in epochs keeps the one that ranks them best.
        """
        require(isinstance(train, Purchases), f"fit takes Purchases, not {type(train).__name__}.")
        require(len(train), "There are no purchases to train on.")
        with self._learning() as learned:
            self.known = Known.of(train)
            learned.update(self.learn(train, validation) or {})
        return self

    def scores(self, users: object) -> pd.DataFrame:
        """The score of every item, with a row for each of these user ids."""
        rows = locate(self.known.users, users, "user")
        return pd.DataFrame(self.score_rows(rows), self.known.users[rows], self.known.items)

    def explain(self, user: object, item: object) -> pd.Series:
        """The score of one item id for one user id, term by term. The terms add up to it."""
        (row,) = locate(self.known.users, [user], "user")
        (column,) = locate(self.known.items, [item], "item")
        return pd.Series(self.score_terms(row, column), dtype=float, name="contribution").rename_axis("term")

    def recommend(self, users: object = None, k: int = 10, unknown: str = "popular", **filters: Any) -> pd.DataFrame:
        """The top items for each user.

        Args:
            users: One id or many. By default, everybody in the training data.
            k: The length of each list.
            unknown: A user who is not in the training data gets the best sellers, marked "popular" in the
                `source` column. With "error", they are an error.
            filters: Those of `serving.Shelf`.
        """
        return serving.recommend(self.known, self.score_rows, users, k, unknown, serving.Shelf(**filters))


class UsesPriceLevels(Model):
    """The settings of the models that see price as a level within the item's category.

    Args:
        price_levels: The number of levels.
        quantization: "rank" fills the levels evenly. "uniform" gives them equal widths.
    """

    price_levels: int = setting(10, ge=1, lt=10_000)
    quantization: Literal["rank", "uniform"] = setting("rank")

    attributes: ClassVar[tuple[str, ...]] = ("category", "level")

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        """Every item's code for each of `attributes`."""
        levels = price_levels(train, self.price_levels, self.quantization)
        codes = {"category": train.item_categories, "level": levels.to_numpy()}
        return {name: codes[name] for name in self.attributes}
