"""The statistics behind EARP's observations and its Fig. 4."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pricerec_core.data.grades import Grades
from pricerec_core.data.ratings import Ratings
from pricerec_core.experiments.contrasts import contrast
from pricerec_core.experiments.summaries import intervals
from pricerec_core.experiments.users import by_activity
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


def peaks_at_nearest_grade(data: Ratings, grades: Grades) -> pd.Series:
    """For each business with a pricing, whether its likeliest grade is the one whose mean is nearest to it."""
    pricing = data.pricing.dropna()
    nearest = np.abs(pricing.to_numpy()[:, None] - grades.means).argmin(axis=1)
    return pd.Series(grades.posterior(pricing.to_numpy()).argmax(axis=1) == nearest, pricing.index)


def spending_thirds(data: Ratings) -> dict[str, pd.Index]:
    """The users who have recorded expenditures, in three equal groups by their spending."""
    in_order = data.spending.dropna().sort_values(kind="stable").index
    thirds = np.array_split(np.arange(len(in_order)), 3)
    return {f"{name} spenders": in_order[third] for name, third in zip(("low", "middle", "high"), thirds, strict=True)}


def weights_on(grade: int, fits: Mapping[int, EARP]) -> pd.DataFrame:
    """A row a user and a column a seed."""
    return pd.DataFrame({seed: model.sentiment[grade] for seed, model in fits.items()})


def mean_weights(fits: Mapping[int, EARP], users: pd.Index) -> pd.DataFrame:
    """A row a grade: these users' mean weight on it, with its interval over users and seeds."""
    grades = next(iter(fits.values())).grades.index
    return intervals({grade: contrast("", weights_on(grade, fits).reindex(users)) for grade in grades})


def centred_sentiment(model: EARP, data: Ratings, count: int) -> pd.DataFrame:
    """The rows of W for the most active users, by rising spending, each less its own mean."""
    active = by_activity(data).intersection(model.sentiment.index, sort=False)[:count]
    rows = model.sentiment.loc[data.spending[active].sort_values().index]
    return rows.sub(rows.mean(axis=1), axis=0).reset_index(drop=True)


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
