"""CoMF: collective factorization of ratings and expenditures. A reconstruction."""

from typing import ClassVar

import numpy as np

from pricerec_core.data.grades import log_scaled, recorded_expenditures
from pricerec_core.data.ratings import Ratings
from pricerec_core.models.alternating import Factors
from pricerec_core.models.pmf import PMF
from pricerec_core.models.rater import STARS, observed
from pricerec_core.models.settings import setting


class CoMF(PMF):
    """PMF whose user vectors must also predict the expenditures, log-scaled to the stars' range.

    Each business has two rows of Q: first one to be rated, then one to be paid. It also takes the settings of `PMF`.

    Args:
        expenditure_weight: How many times an expenditure's squared error counts.
    """

    expenditure_weight: float = setting(0.1, ge=1e-6)

    search_space: ClassVar = {"expenditure_weight": (1e-5, 1e-4, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)}

    def learn(self, train: Ratings) -> None:
        user, item, rating = observed(train)
        recorded = train.rows["expenditure"].notna().to_numpy()
        spent = max(STARS) * log_scaled(recorded_expenditures(train))
        all_users = np.concatenate([user, user[recorded]])
        all_items = np.concatenate([item, item[recorded] + len(train.items)])
        weights = np.concatenate([np.ones(len(rating)), np.full(len(spent), self.expenditure_weight)])

        latent = self.starting_factors(train, carry_mean=True)
        latent.items = np.tile(latent.items, (2, 1))
        factors = Factors(all_users, all_items, [latent], self.penalise == "rating", self.device, weights)
        factors.aim(np.sqrt(weights) * np.concatenate([rating, spent]), np.sqrt(weights))
        self.minimise(factors.sweep, latent)
