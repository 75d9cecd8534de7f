"""The small statistics behind the notebooks' figures."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pricerec_core as pr
from pricerec_core.experiments import expenditure
from pricerec_core.experiments.summaries import by_quantile, rank_agreement
from pricerec_core.experiments.users import checked_user
from tests.helpers import purchases


def test_by_quantile_on_a_worked_example():
    x, values = pd.Series([1, 2, 3, 10, 20, 30]), pd.Series([0, 0, 6, 1, 2, 3])
    by_row = by_quantile(x, values, 2)
    assert by_row["mean"].to_dict() == {2: 2, 20: 2}
    assert by_row.loc[20, "high"] == pytest.approx(stats.ttest_1samp([1, 2, 3], 0).confidence_interval().high)
    assert by_quantile(x, values, 2, users=pd.Series([*"aabccd"]))["mean"].tolist() == [3, 2.25]


@pytest.mark.parametrize("seed", range(3))
def test_rank_agreement_is_spearmans_correlation_with_ties(seed):
    first, noise = pd.DataFrame(np.random.default_rng(seed).integers(5, size=(40, 2))).T.to_numpy()
    found = rank_agreement(pd.Series(first), pd.Series(first + noise)).mean()
    assert found == pytest.approx(stats.spearmanr(first, first + noise).statistic)


def test_the_groups_and_weights_of_earps_figure_4():
    data = pr.simulate_ratings(users=90, items=60, ratings_per_user=20)
    low, middle, high = (data.spending[users] for users in expenditure.spending_thirds(data).values())
    assert len(low) == len(middle) == len(high) == 30 and low.max() <= middle.min() <= middle.max() <= high.min()

    fits = {seed: pr.EARP(seed=seed).fit(data) for seed in range(2)}
    expected = (fits[0].sentiment + fits[1].sentiment).loc[low.index].mean() / 2
    np.testing.assert_allclose(expenditure.mean_weights(fits, low.index)["mean"], expected, atol=1e-6)
    poorest = fits[0].sentiment.loc[data.spending.idxmin()]
    np.testing.assert_allclose(expenditure.centred_sentiment(fits[0], data, 90).iloc[0], poorest - poorest.mean())


def test_a_wide_grade_can_claim_a_business_that_is_nearer_to_another():
    lines = pd.DataFrame({"user": "u", "item": [*"abc"], "rating": 3, "expenditure": [10, 30, 90]})
    grades = pr.Grades(np.array([10, 100]), np.array([1, 50]), np.array([0.5, 0.5]))
    peaks = expenditure.peaks_at_nearest_grade(pr.Ratings.from_lines(lines, (1, 5)), grades)
    assert peaks.to_dict() == {"a": True, "b": False, "c": True}


def test_a_mistyped_user_gets_a_hint_in_one_line():
    data = purchases([("1043", "a"), ("0007", "a"), ("0007", "b")])
    assert (checked_user(data, ""), checked_user(data, " 1043 "), checked_user(data, 1043)) == ("0007", "1043", "1043")
    with pytest.raises(pr.InputError) as caught:
        checked_user(data, "007")
    assert caught.value._render_traceback_() == ["InputError: There is no user '007'. Similar ids are '0007'."]
    with pytest.raises(pr.InputError, match="most active users are '0007', '1043'"):
        checked_user(data, "nobody")
