"""The statistics behind EARP's observations and its Fig. 4. Each gives a value for every user."""

import numpy as np
import pandas as pd

from pricerec_core.data.grades import Grades
from pricerec_core.data.ratings import Ratings
from pricerec_core.models.earp import EARP


def paid_reviews(data: Ratings) -> pd.DataFrame:
    """The ratings that have an expenditure. `excess` is that expenditure less the user's usual spending."""
    paid = data.to_frame().dropna(subset="expenditure")
    return paid.assign(excess=paid["expenditure"] - paid["user"].map(data.spending))


def rank_correlation(data: Ratings, column: str, given: str | None = None) -> pd.Series:
    """Each user's part in the correlation of the rating with a column. Their mean is the correlation.

    Args:
        data: The ratings. Every user counts equally, however many they gave.
        column: "expenditure" or "excess".
        given: The other of these, to hold it fixed: what it explains is first taken out of both sides.
    """
    paid = paid_reviews(data)
    weight = 1 / paid.groupby("user")["user"].transform("size")

    def mean(values: pd.Series) -> float:
        return float(np.average(values, weights=weight))

    def standardised(values: pd.Series) -> pd.Series:
        centred = values - mean(values)
        return centred / np.sqrt(mean(centred**2))

    x, y = standardised(paid[column].rank()), standardised(paid["rating"].rank())
    if given:
        z = standardised(paid[given].rank())
        x, y = standardised(x - mean(x * z) * z), standardised(y - mean(y * z) * z)
    return (x * y).groupby(paid["user"]).mean()


def grades_spanned(data: Ratings, grades: Grades, by: str) -> pd.Series:
    """For each "user" or "item" with five or more expenditures, the number of grades that those fall in."""
    paid = paid_reviews(data)
    likeliest = pd.Series(grades.posterior(paid["expenditure"].to_numpy()).argmax(axis=1), paid[by])
    counts = likeliest.groupby(by).agg(["size", "nunique"])
    return counts.loc[counts["size"] >= 5, "nunique"]


def slope_on_grade(model: EARP) -> pd.Series:
    """The least-squares slope of each user's weights over the grades."""
    steps = np.arange(model.grade_count) - (model.grade_count - 1) / 2
    return model.sentiment @ steps / np.square(steps).sum()


def weight_gap(model: EARP, these: pd.Index, those: pd.Index) -> pd.Series:
    """Each user's part in the mean weight of `these` users less that of `those`. Their mean is that gap."""
    weight = model.sentiment.mean(axis=1)
    first, second = weight[weight.index.isin(these)], weight[weight.index.isin(those)]
    both = pd.concat([first, second])
    return len(both) * pd.concat([(first - both.mean()) / len(first), (both.mean() - second) / len(second)])
