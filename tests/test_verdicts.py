import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pricerec_core as pr
from pricerec_core.experiments.contrasts import Contrast, Variance
from pricerec_core.experiments.findings import readable
from pricerec_core.experiments.verdicts import judge_contrasts, published_gain


def test_one_seed_gives_scipys_paired_and_welch_tests():
    left, right = (pd.Series(values) for values in np.random.default_rng(0).normal([[0.3], [0]], [[1], [2]], (2, 40)))
    for found, expected in [
        (pr.contrast("", left, right.iloc[::-1]), stats.ttest_rel(left, right)),
        (pr.contrast("", left, right[:25], paired=False), stats.ttest_ind(left, right[:25], equal_var=False)),
        (pr.contrast("", left, 0.5), stats.ttest_1samp(left - 0.5, 0)),
    ]:
        assert found.p == found.t_test_p == pytest.approx(expected.pvalue)
        assert found.interval()[["low", "high"]].tolist() == pytest.approx(list(expected.confidence_interval()))


def test_the_error_of_a_gain_in_per_cent_agrees_with_a_bootstrap():
    rng = np.random.default_rng(0)
    right = rng.exponential(size=2000)
    left = 1.3 * right + rng.normal(0, 0.1, 2000)
    found = pr.contrast("", pd.Series(left), pd.Series(right), percent=True)
    gains = stats.bootstrap(
        (left, right), lambda a, b: 100 * (a.mean() / b.mean() - 1), paired=True, n_resamples=999, method="basic", rng=0
    )
    assert (found.estimate, found.unit) == (pytest.approx(100 * (left.mean() / right.mean() - 1)), "%")
    assert found.error == pytest.approx(gains.standard_error, rel=0.07)


def coverage(seeds, user_spread, seed_spread, draws):
    """How often the interval holds the truth. The seeds' spread matters from about 0.1, the noise of a seed's mean."""
    rng, covered = np.random.default_rng([seeds, round(100 * seed_spread)]), 0
    for _ in range(draws):
        values = (
            rng.normal(0, user_spread, (100, 1)) + rng.normal(0, seed_spread, seeds) + rng.normal(size=(100, seeds))
        )
        found = pr.contrast("", pd.DataFrame(values))
        covered += abs(found.estimate) < found.margin()
    return covered / draws


def test_intervals_cover_the_truth_where_pooled_degrees_of_freedom_do_not():
    assert 0.93 < coverage(seeds=3, user_spread=0, seed_spread=0.2, draws=600) < 0.98


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize("user_spread", [0, 1])
@pytest.mark.parametrize("seed_spread", [0, 0.1, 0.2, 0.5, 5])
def test_intervals_cover_the_truth_at_any_spread_between_seeds(seeds, user_spread, seed_spread):
    found = coverage(seeds, user_spread, seed_spread, draws=4000)
    print(seeds, user_spread, seed_spread, found)
    assert found >= 0.94


def test_against_a_placebo_the_interval_covers_the_luck_of_the_real_prices():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        real, *shuffled = rng.normal(size=(4, 1)) + rng.normal(size=(4, 100))  # each set of prices has its own luck
        sides = pd.Series(real), pd.DataFrame(shuffled).T
        found = [pr.contrast("", *sides, placebo=placebo) for placebo in (True, False)]
        covered.append([abs(each.estimate) < each.margin() for each in found])
    as_placebo, as_plain_seeds = np.mean(covered, axis=0)
    assert as_plain_seeds < 0.9 < 0.92 < as_placebo < 0.98


def with_p(p):
    return Contrast(str(p), np.sign(p) * stats.norm.isf(abs(p) / 2), (Variance(1.0, np.inf),))


def between(low, high):
    return Contrast(
        "", (low + high) / 2, (Variance(((high - low) / 2 / stats.norm.isf(0.025)) ** 2, np.inf),), unit="%"
    )


def verdict(*p, **options):
    return pr.judge([pr.Claim("", list(map(with_p, p)), **options)])["verdict"].item()


@pytest.mark.parametrize(
    ("low", "high", "published", "expected", "above_zero"),
    [
        (-3, -1, 30, "contradicted", False),
        (-3, 1, 30, "smaller than published", False),
        (1, 14, 30, "smaller than published", True),
        (1, 16, 30, "replicated", True),
        (-1, 16, 30, "inconclusive", False),
        (1, 2, np.nan, "replicated", True),
    ],
)
def test_the_four_verdicts(low, high, published, expected, above_zero):
    (found,) = pr.judge([pr.Claim("", [between(low, high)], published)]).itertuples()
    assert (found.verdict, found.above_zero) == (expected, above_zero)
    assert (found.low, found.high) == pytest.approx((low, high))


def test_a_claim_that_needs_all_is_corrected_only_before_it_is_contradicted():
    assert verdict(0.04, 0.04, 0.04) == "replicated"
    assert verdict(-0.04) == verdict(-0.02, 0.5) == "contradicted"
    assert verdict(-0.04, 0.5) == "inconclusive"
    assert verdict(-0.04, -0.04) == "inconclusive", "two contrasts of one name are two tests"


def test_holms_method_keeps_within_a_claim():
    claims = [pr.Claim("a", [with_p(p) for p in (0.04, -0.012, 0.03, 0.001)]), pr.Claim("b", [with_p(-0.04)])]
    assert judge_contrasts(claims)["holm_p"].tolist() == pytest.approx([0.06, 0.036, 0.06, 0.004, 0.04])


def test_most_cases_are_a_majority():
    assert verdict(1e-9, 1e-9, -1e-9, needs="most") == "replicated"
    assert verdict(1e-9, 1e-9, -1e-9, -1e-9, needs="most") == "contradicted"
    assert verdict(1e-9, 0.5, -1e-9, needs="most") == verdict(0.04, 0.04, 0.5, needs="most") == "inconclusive"
    table = pd.DataFrame({"x": {"A": 12, "B": 10}, "y": {"A": 9, "B": 10}, "z": {"A": 11, "B": 10}})
    assert [published_gain(table, ["A"], ["B"], needs) for needs in ("all", "most")] == pytest.approx([-10, 10])


def test_a_claim_is_as_weak_as_its_weakest_contrast():
    sure, unsure, wrong = map(with_p, (1e-9, -0.5, -1e-9))
    table = pr.judge([pr.Claim("a", [sure]), pr.Claim("a", [sure, unsure]), pr.Claim("c", [unsure, wrong, sure])])
    assert table["verdict"].tolist() == ["replicated", "inconclusive", "contradicted"]
    assert table["comparison"].tolist() == [sure.name, unsure.name, wrong.name]


def test_no_difference_too_few_users_and_no_contrast_are_inconclusive():
    same = pd.Series([0.1, 0.2, 0.3])
    contrasts = [pr.contrast("same", same, same)], [pr.contrast("one", same[:1])], []
    assert pr.judge([pr.Claim("", each, 5.0) for each in contrasts[1:]])["verdict"].tolist() == ["inconclusive"] * 2
    assert pr.judge([pr.Claim("", contrasts[0])])["verdict"].item() == "inconclusive"


def test_the_table_says_what_a_verdict_leaves_open():
    claims = [pr.Claim("a", [between(1, 3)], 30), pr.Claim("b", [between(-1.96, 1.96)], about_price=True)]
    shown = readable(pr.judge(claims))
    assert shown["verdict"].tolist() == ["smaller than published, but above zero", "inconclusive; could detect 2.8%"]
    assert shown["evidence about price"].tolist() == ["no", "yes"]


def test_a_gain_below_zero_that_its_correction_saves_from_contradiction_is_not_called_zero():
    barely_below = [between(-4, -0.01), between(-1, 3)]
    shown = readable(pr.judge([pr.Claim("a", barely_below, 30)]))
    assert shown["verdict"].item() == "smaller than published, and perhaps reversed"
