import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pricerec_core as pr
from pricerec_core.experiments.verdicts import Contrast, judge_contrasts


def test_one_seed_gives_scipys_paired_and_welch_tests():
    left, right = (pd.Series(values) for values in np.random.default_rng(0).normal([[0.3], [0]], [[1], [2]], (2, 40)))
    for found, expected in [
        (pr.contrast("", left, right.iloc[::-1]), stats.ttest_rel(left, right)),
        (pr.contrast("", left, right[:25], paired=False), stats.ttest_ind(left, right[:25], equal_var=False)),
        (pr.contrast("", left, 0.5), stats.ttest_1samp(left - 0.5, 0)),
    ]:
        assert found.p == found.t_test_p == pytest.approx(expected.pvalue)
        assert found.interval()[["low", "high"]].tolist() == pytest.approx(list(expected.confidence_interval()))


@pytest.mark.parametrize("seed_spread", [0.0, 0.05, 1.0])
def test_intervals_cover_the_truth_when_seeds_differ(seed_spread):
    rng = np.random.default_rng(0)

    def draw():
        values = rng.normal(size=(400, 1)) + rng.normal(size=(400, 3)) + rng.normal(0, seed_spread, 3)
        return pr.contrast("", pd.DataFrame(values))

    draws = [draw() for _ in range(500)]
    assert 0.02 < np.mean([found.p < 0.05 for found in draws]) < 0.085
    assert seed_spread < 1 or np.mean([found.t_test_p < 0.05 for found in draws]) > 0.5


def with_p(name, p):
    return Contrast(name, np.sign(p) * stats.norm.isf(abs(p) / 2), 1.0, np.inf)


def test_verdicts_follow_holms_steps():
    claims = [pr.Claim(str(p), [with_p(str(p), p)]) for p in (0.04, -0.012, 0.03, 0.001)]
    table = judge_contrasts(claims)
    assert table["holm_p"].tolist() == pytest.approx([0.06, 0.036, 0.06, 0.004])
    assert table["verdict"].tolist() == ["inconclusive", "contradicted", "inconclusive", "replicated"]
    assert (table["low"] * table["high"] > 0).tolist() == (table["holm_p"] < 0.05).tolist()


def test_a_claim_is_as_weak_as_its_weakest_contrast():
    sure, unsure, wrong = with_p("sure", 1e-9), with_p("unsure", -0.5), with_p("wrong", -1e-9)
    table = pr.judge([pr.Claim("a", [sure]), pr.Claim("b", [sure, unsure]), pr.Claim("c", [unsure, wrong, sure])])
    assert table["verdict"].tolist() == ["replicated", "inconclusive", "contradicted"]
    assert table["comparison"].tolist() == ["sure", "unsure", "wrong"]


def test_no_difference_and_too_few_users_are_inconclusive():
    same = pd.Series([0.1, 0.2, 0.3])
    claims = [pr.Claim("same", [pr.contrast("same", same, same)]), pr.Claim("one", [pr.contrast("one", same[:1])])]
    assert pr.judge(claims)["verdict"].tolist() == ["inconclusive"] * 2
