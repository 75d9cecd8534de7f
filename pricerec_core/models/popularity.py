"""The baseline that knows nothing about the user."""

import numpy as np

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.fitted import Fitted
from pricerec_core.models.ranker import Ranker
from pricerec_core.models.reasons import Scored


class ItemPop(Ranker):
    """An item's score is the number of users who bought it in training."""

    buyers = Fitted[np.ndarray]()

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        self.buyers = train.matrix().sum(axis=0)

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return np.tile(self.buyers, (len(users), 1))

    def score_with_reasons(self, users: np.ndarray) -> Scored:
        return Scored.because("among the best sellers", self.score_rows(users))

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        return {"buyers": self.buyers[item]}
