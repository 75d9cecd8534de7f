"""LLORMA: local low-rank models (Lee et al., 2013)."""

from dataclasses import dataclass

import numpy as np

from pricerec_core.data.ratings import Ratings
from pricerec_core.models.alternating import Columns, Factors, descend, row_products
from pricerec_core.models.fitted import FittedRecord
from pricerec_core.models.pmf import PMF
from pricerec_core.models.rater import observed
from pricerec_core.models.settings import setting


@dataclass(frozen=True)
class LocalModels:
    """For each anchor: every user's and item's nearness to it, and their vectors in its model."""

    near_user: np.ndarray
    near_item: np.ndarray
    local_users: np.ndarray
    local_items: np.ndarray


class LLORMA(PMF):
    """The weighted mean of PMFs, each fitted to the ratings near one anchor, or a global PMF where none is near.

    Distance is (2/π) arccos of the cosine between the global PMF's vectors. A rating's weight is
    max(0, 1 - (distance / bandwidth)²) for the user times that for the item. It also takes the settings of `PMF`.

    Args:
        anchors: The number of ratings that are drawn at random as anchors.
        bandwidth: The distance at which the weight reaches zero.
    """

    anchors: int = setting(50, ge=1, le=1000)
    bandwidth: float = setting(0.8, ge=1e-3)

    local = FittedRecord(LocalModels)

    def learn(self, train: Ratings) -> None:
        super().learn(train)
        user, item, rating = observed(train)
        anchors = np.random.default_rng(self.seed).choice(len(train), min(self.anchors, len(train)), replace=False)
        near_user, near_item = self._nearness(self.P, user[anchors]), self._nearness(self.Q, item[anchors])
        local_users, local_items = [], []
        for users_weight, items_weight in zip(near_user, near_item, strict=True):
            weights = users_weight[user] * items_weight[item]
            latent = Columns(self.P, self.Q, self.gamma, self.gamma)
            factors = Factors(user, item, [latent], self.penalise == "rating", self.device, weights)
            factors.aim(np.sqrt(weights) * rating, np.sqrt(weights))
            descend(factors.sweep, self.sweeps, self.tolerance)
            local_users.append(latent.users)
            local_items.append(latent.items)
        self.local = LocalModels(near_user, near_item, np.stack(local_users), np.stack(local_items))

    def _nearness(self, vectors: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        distance = 2 / np.pi * np.arccos((units[anchors] @ units.T).clip(-1, 1))
        return (1 - (distance / self.bandwidth) ** 2).clip(min=0)

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        local = self.local
        total, weights = np.zeros((2, len(user)))
        for anchor in range(len(local.near_user)):
            weight = local.near_user[anchor, user] * local.near_item[anchor, item]
            total += weight * row_products(local.local_users[anchor], local.local_items[anchor], user, item)
            weights += weight
        return np.divide(total, weights, out=super().predict_rows(user, item), where=weights > 0)
