"""Expenditure-aware rating prediction (Shi et al., 2016), reconstructed from the paper's prose."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pricerec_core.data.grades import Grades, scaled_pricing
from pricerec_core.data.ratings import Ratings
from pricerec_core.errors import require
from pricerec_core.models.base import setting
from pricerec_core.models.rating_baselines import PMF, observed, penalty, ridge
from pricerec_core.training.alternating import Columns


class EARP(PMF):
    """PMF plus a term for what the business costs, with the penalty `beta` on its weights.

    "E": r = p_i·q_j + w ṽ_j, with one weight for everybody. ṽ is the log pricing, scaled to 0..1.
    "U": r = p_i·q_j + w_i ṽ_j, with a weight for each user.
    "M": r = p_i·q_j + W_i·D_j, where D_j is the business's posterior over `grade_count` grades.

    `biases` adds the mean rating, a user bias and an item bias, which the paper's models lack.
    """

    variant: str = setting("M", choices=("E", "U", "M"))
    grade_count: int = setting(5, least=1, below=101)
    beta: float = penalty(0.1)
    biases: bool = setting(False, choices=(False, True))
    bias_penalty: float = penalty(0.04)

    published_settings: ClassVar = {"gamma": 0.08, "beta": 0.1, "grade_count": 5}

    def penalty_names(self) -> list[str]:
        # EARP-E's one weight has all the ratings behind it, so its penalty is not worth a trial.
        return ["gamma"] + ["beta"] * (self.variant != "E") + ["bias_penalty"] * self.biases

    def learn(self, train: Ratings) -> dict[str, Any]:
        found = {}
        if self.variant == "M":
            grades = Grades.fit(train, self.grade_count)
            features, found["grades"] = grades.posterior(train.pricing.to_numpy()), np.array(grades)
        else:
            features = scaled_pricing(train)[:, None]
        offset = self.learned["mean"] * self.biases
        weights = np.zeros((len(train.users), features.shape[1]))
        expenditure = Columns(weights, features, None if self.variant == "E" else self.beta, None)
        columns = self.columns(train, self.bias_penalty if self.biases else None)
        factors = self.factors(train, [expenditure, *columns], offset)
        if self.variant != "E":
            return self.solve(factors, offset) | found
        _, item, rating = observed(train)

        def sweep() -> float:
            factors.sweep()
            factors.tables[0][:, 0] = 0
            factors.tables[0][:, :1], objective = ridge(features[item], rating - offset - factors.products(), self.beta)
            return objective + factors.penalty()

        return self.solve(factors, offset, sweep)

    @property
    def grades(self) -> pd.DataFrame:
        """The mean, deviation and share of each grade of expenditure."""
        require(self.variant == "M", "Only EARP-M has grades.")
        return Grades(*self.learned["grades"]).to_frame()

    @property
    def sentiment(self) -> pd.DataFrame:
        """W, in stars out of five: a row a user, a column a grade. E and U have the one column "pricing"."""
        return self._expenditure_columns("user")

    @property
    def positioning(self) -> pd.DataFrame:
        """D: a row a business, a column a grade. For E and U its one column is ṽ."""
        return self._expenditure_columns("item")

    def _expenditure_columns(self, side: str) -> pd.DataFrame:
        labels = self.grades.index if self.variant == "M" else ["pricing"]
        return pd.DataFrame(self.learned[f"{side}_vectors"][:, : len(labels)], self.learned[f"{side}s"], labels)
