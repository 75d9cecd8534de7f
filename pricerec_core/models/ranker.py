"""The base of all ranking models."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import locate, scramble
from pricerec_core.data.prices import price_levels
from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import InputError, require
from pricerec_core.models import serving
from pricerec_core.models.base import Model, setting


class Ranker(Model):
    """Scores every item for a user. A subclass writes `learn` and `score_rows`."""

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any]:
        """Return what `score_rows` needs. It is added to `self.learned`."""
        raise NotImplementedError

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        """A row of item scores for each of these positions in the training data's `users`."""
        raise NotImplementedError

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        """Named parts that add up to one score. Only additive models have them."""
        raise InputError(f"{type(self).__name__}'s score is not a sum of terms that can be named.")

    def fit(self, train: Purchases, validation: Purchases | None = None) -> Self:
        """Learn from `train`, afresh. Models that train in epochs keep the best one on `validation`."""
        require(isinstance(train, Purchases), f"fit takes Purchases, not {type(train).__name__}.")
        require(len(train), "There are no purchases to train on.")
        with self._learning(
            users=train.users,
            items=train.items,
            categories=train.catalogue["category"].cat.categories,
            item_categories=train.item_categories,
            item_prices=train.item_prices.to_numpy(),
            tie_order=np.argsort(scramble(train.items)).astype(np.int32),
            bought=train.matrix(),
        ) as learned:
            learned.update(self.learn(train, validation))
        return self

    def scores(self, users: object) -> pd.DataFrame:
        """The score of every item, for each of these user ids."""
        rows = locate(self.learned["users"], users, "user")
        return pd.DataFrame(self.score_rows(rows), self.learned["users"][rows], self.learned["items"])

    def explain(self, user: object, item: object) -> pd.Series:
        """One score, term by term. The terms add up to it."""
        (row,), (column,) = locate(self.learned["users"], [user], "user"), locate(self.learned["items"], [item], "item")
        return pd.Series(self.score_terms(row, column), dtype=float, name="contribution").rename_axis("term")

    def recommend(self, users: object = None, k: int = 10, unknown: str = "popular", **filters: Any) -> pd.DataFrame:
        """The top `k` items for these user ids, or for everybody, with the filters of `serving.Shelf`.

        A user who is not in the training data gets the best sellers, marked "popular" in the `source`
        column, or with `unknown="error"` an error.
        """
        return serving.recommend(self, users, k, unknown, serving.Shelf(**filters))


class UsesPriceLevels(Model):
    """The settings of the models that see price as a level within the item's category."""

    price_levels: int = setting(10, least=1, below=10_000)
    quantization: str = setting("rank", choices=("rank", "uniform"))

    attributes: ClassVar[tuple[str, ...]] = ("category", "level")

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        levels = price_levels(train, self.price_levels, self.quantization)
        codes = {"category": train.item_categories, "level": levels.to_numpy()}
        return {name: codes[name] for name in self.attributes}
