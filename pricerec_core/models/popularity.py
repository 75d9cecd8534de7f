"""The baseline that knows nothing about the user."""

from typing import Any

import numpy as np

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.ranker import Ranker


class ItemPop(Ranker):
    """An item's score is the number of users who bought it in training."""

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any]:
        return {"buyers": train.matrix().sum(axis=0)}

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self.learned["buyers"], (len(users), 1))

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        return {"buyers": self.learned["buyers"][item]}
