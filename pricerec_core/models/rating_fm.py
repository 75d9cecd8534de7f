"""FM for ratings: a factorization machine (Rendle, 2010) on the user, the item and the scaled pricing."""

import numpy as np

from pricerec_core.data.grades import scaled_pricing
from pricerec_core.data.ratings import Ratings
from pricerec_core.models.alternating import ITEMS, USERS, ridge
from pricerec_core.models.fitted import Fitted
from pricerec_core.models.pmf import BiasedMF, starting_biases
from pricerec_core.models.rater import observed


class RatingFM(BiasedMF):
    """r = BiasedMF's prediction + ṽ_j (w + z·P_i + z·Q_j), where w is the pricing's weight and z its vector.

    Its settings are those of `BiasedMF`, and `gamma` penalises w and z too.
    """

    pricing = Fitted[np.ndarray]()
    w = Fitted[np.ndarray]()
    z = Fitted[np.ndarray]()

    def learn(self, train: Ratings) -> None:
        user, item, rating = observed(train)
        self.pricing, self.w, self.z = scaled_pricing(train), np.zeros(()), np.zeros(self.rank)
        centred, price = rating - self.known.mean, self.pricing[item].astype(np.float32)
        latent = self.starting_factors(train, carry_mean=False)
        of_users, of_items = starting_biases(train, self.bias_penalty)
        factors = self.factors(train, [of_users, latent, of_items])
        (users, items), P, Q = factors.tables, latent.users, latent.items

        def sweep() -> float:
            z_between_biases = np.pad(self.z, 1).astype(np.float32)
            # P_i meets Q_j + ṽ_j z, and the terms without P_i move to the target.
            factors.aim(centred - (self.pricing * (self.w + Q @ self.z))[item])
            factors.solve(USERS, items + np.outer(self.pricing, z_between_biases))
            # Likewise Q_j meets P_i + ṽ_j z.
            factors.aim(centred - price * (self.w + P @ self.z)[user])
            user_rows = users.take(user, axis=0)
            factors.solve(ITEMS, user_rows + np.outer(price, z_between_biases), by_rating=True)
            # w meets ṽ_j, and z meets ṽ_j (P_i + Q_j).
            features = (user_rows + items.take(item, axis=0))[:, :-1].astype(float)
            features[:, 0] = 1
            features *= price[:, None]
            shared, objective = ridge(features, centred - factors.products(), self.gamma)
            self.w, self.z = shared[0], shared[1:]
            return objective + factors.penalty()

        self.minimise(sweep, latent)
        self.user_bias, self.item_bias = of_users.users.flatten(), of_items.items.flatten()

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        slope = self.w + (self.P @ self.z)[user] + (self.Q @ self.z)[item]
        return super().predict_rows(user, item) + self.pricing[item] * slope
