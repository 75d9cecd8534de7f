"""The nulls, and the statistics that are set against them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pricerec_core as pr
from pricerec_core.experiments import expenditure
from pricerec_core.experiments.nulls import Worlds
from pricerec_core.models.biased_pup import impersonal_score

RATINGS = pr.simulate_ratings(users=150, items=80, ratings_per_user=20).drop_expenditure(0.2)


@pytest.mark.parametrize("seed", range(3))
def test_permuted_buyers_keep_every_margin_and_buy_nothing_twice(seed):
    data = pr.simulate_purchases(users=200, items=100, seed=seed)
    real, null = data.to_frame(), pr.permute_buyers(data, seed).to_frame()
    for columns in (["user", "category"], ["item", "price", "time"]):
        assert real.value_counts(columns).sort_index().equals(null.value_counts(columns).sort_index())
    assert not null.duplicated(["user", "item"]).any()
    assert len(real.merge(null, on=["user", "item", "time"])) < 0.25 * len(real)


@pytest.mark.parametrize("effect", [0, 1])
def test_concentration_is_beyond_chance_only_where_price_was_planted(effect):
    worlds = Worlds.of(pr.simulate_purchases(users=400, items=300, price_effect=effect), range(3))
    assert (worlds.beyond_chance("", pr.level_concentration).interval()["low"] > 0) == effect


def test_the_luck_of_which_item_has_which_price_is_in_the_interval():
    data = pr.simulate_ratings(users=1000, items=30, ratings_per_user=30, expenditure_effect=0, relative_effect=0)
    statistic = partial(expenditure.rank_correlation, column="expenditure")
    by_users_alone = pr.contrast("", statistic(data))
    assert Worlds.of(data, range(3)).beyond_chance("", statistic).error > 2 * by_users_alone.error


def test_the_correlations_agree_with_scipy_where_users_rate_equally_often():
    data = pr.Ratings.from_lines(
        expenditure.paid_reviews(RATINGS).groupby("user").head(3).groupby("user").filter(lambda rows: len(rows) == 3)
    )
    (_, xy, zy), (_, _, xz), _ = stats.spearmanr(expenditure.paid_reviews(data)[["rating", "excess", "expenditure"]])[0]
    partial_correlation = (xy - xz * zy) / np.sqrt((1 - xz**2) * (1 - zy**2))
    assert expenditure.rank_correlation(data, "excess").mean() == pytest.approx(xy)
    assert expenditure.rank_correlation(data, "excess", "expenditure").mean() == pytest.approx(partial_correlation)


def test_slopes_and_gaps_of_weights():
    model = pr.EARP().fit(RATINGS)
    W = model.sentiment
    np.testing.assert_allclose(expenditure.slope_on_grade(model), np.polyfit(range(5), W.T, 1)[0], atol=1e-6)
    gap = W.iloc[:20].mean(axis=None) - W.iloc[100:].mean(axis=None)
    assert expenditure.weight_gap(model, W.index[:20], W.index[100:]).mean() == pytest.approx(gap, abs=1e-6)


def test_grades_spanned_on_a_worked_example():
    lines = pd.DataFrame({"user": [*"aaaaabbbbbc"], "item": range(11), "rating": 3})
    data = pr.Ratings.from_lines(lines.assign(expenditure=[9, 9, 9, 9, 11, 9, 9, 9, 9, 99, 99]), (1, 5))
    grades = pr.Grades(np.array([10, 100]), np.array([5, 5]), np.array([0.5, 0.5]))
    assert expenditure.grades_spanned(data, grades, "user").to_dict() == {"a": 1, "b": 2}


def test_the_impersonal_score_of_pup_with_price_alone_is_its_item_price_term(small_split):
    model = pr.PUP(use_category=False, epochs=1).fit(small_split.train)
    assert impersonal_score(model)[3] == pytest.approx(model.score_terms(0, 3)["item × level"], abs=1e-5)


def test_a_null_set_is_the_real_one_with_its_effect_removed():
    study = pr.Study("any", "simulated-ratings-permuted-ratings", "full", kind="ratings")
    real = pr.load_dataset("simulated-ratings").k_core(5).rows
    assert sorted(study.data.rows["rating"]) == sorted(real["rating"])
    assert abs(study.data.rows["rating"].corr(real["rating"])) < 0.02
    assert study.about.simulated
