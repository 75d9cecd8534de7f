"""cPMF: cost-aware PMF (after Ge et al., 2011). A reconstruction."""

import numpy as np

from pricerec_core.data.grades import scaled_pricing
from pricerec_core.data.ratings import Ratings
from pricerec_core.models.fitted import Fitted
from pricerec_core.models.pmf import PMF
from pricerec_core.models.rater import observed

_COSTS = np.linspace(0, 1, 101)


class CPMF(PMF):
    """r = (1 - (c_i - ṽ_j)²) P_i·Q_j, where ṽ is the scaled pricing and c_i the user's cost.

    Each cost is the best of 101 values from 0 to 1. Its settings are those of `PMF`.
    """

    cost = Fitted[np.ndarray]()
    pricing = Fitted[np.ndarray]()

    def learn(self, train: Ratings) -> None:
        user, item, rating = observed(train)
        self.cost, self.pricing = np.full(len(train.users), 0.5), scaled_pricing(train)
        price = self.pricing[item]
        latent = self.starting_factors(train, carry_mean=True)
        factors = self.factors(train, [latent])

        def sweep() -> float:
            factors.aim(rating, 1 - (self.cost[user] - price) ** 2)
            factors.sweep()
            # The error is a + b c + d c², so a user's squared error is a quartic in their cost c.
            d = factors.products()
            a, b = rating - d * (1 - price**2), -2 * d * price
            quartic = [np.bincount(user, term) for term in (a * a, 2 * a * b, b * b + 2 * a * d, 2 * b * d, d * d)]
            errors = np.polynomial.polynomial.polyval(_COSTS, np.array(quartic))
            self.cost = _COSTS[errors.argmin(axis=1)]
            return errors.min(axis=1).sum() + factors.penalty()

        self.minimise(sweep, latent)

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        suitability = 1 - (self.cost[user] - self.pricing[item]) ** 2
        return suitability * super().predict_rows(user, item)
