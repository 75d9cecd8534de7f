"""The two rating baselines that learn nothing but means."""

import numpy as np

from pricerec_core.data.ratings import Ratings
from pricerec_core.models.rater import Rater


class UserMean(Rater):
    """The mean of the user's ratings."""

    def learn(self, train: Ratings) -> None:
        """Every rating model already knows the means."""

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.known.user_means[user]


class ItemMean(Rater):
    """The mean of the item's ratings."""

    def learn(self, train: Ratings) -> None:
        """Every rating model already knows the means."""

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.known.item_means[item]
