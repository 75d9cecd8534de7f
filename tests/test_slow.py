"""Checks of the method that take minutes. Run them with `make test-slow`."""

import pandas as pd
import pytest

import pricerec_core as pr
from tests.helpers import needs_beauty

pytestmark = pytest.mark.slow
SHORT_ON_BEAUTY = pytest.mark.xfail(reason="tuning follows NDCG, which can cost 5% of the test recall")


def simulated_split(size, effect, seed):
    return pr.simulate_purchases(users=size, items=size, price_effect=effect, seed=seed).k_core(5).split("per-user")


def price_ablation_verdict(versions, split):
    """The claim "price helps" as notebook 05 tests it, less Holm's correction for that notebook's other claims."""
    results = pr.Runner().run(versions, split, range(3))
    results |= pr.Runner().run({"placebo": versions["price"]}, split.shuffle_prices, range(3))
    return pr.judge([pr.Claim("Price helps", results.beats(["price"], ["bare", "placebo"]))])["verdict"][0]


# PUP gains only a few per cent from the planted effect, which 2,000 users reveal in about six data sets of ten.
@pytest.mark.parametrize(
    ("size", "effect", "data_sets", "least", "most"), [(5000, 1.0, 5, 4, 5), (2000, 0.0, 20, 0, 3)]
)
def test_the_price_ablation_finds_what_is_planted_and_little_else(size, effect, data_sets, least, most):
    untuned = {"price": pr.PUP(use_category=False), "bare": pr.PUP(use_category=False, use_price=False)}
    tuned = pr.tune(untuned, simulated_split(size, effect, seed=100)).best
    verdicts = pd.Series(
        [price_ablation_verdict(tuned, simulated_split(size, effect, seed)) for seed in range(data_sets)]
    )
    print(effect, verdicts.value_counts().to_dict())
    assert least <= (verdicts == "replicated").sum() <= most


@pytest.mark.parametrize(
    ("name", "k", "expected"),
    [
        ("complete-journey", 10, {"BPR-MF": [0.062, 0.082], "EASE": [0.066, 0.087]}),
        pytest.param(
            "amazon-beauty",
            5,
            {"BPR-MF": [0.127, 0.049], "EASE": [0.123, 0.054]},
            marks=[needs_beauty, SHORT_ON_BEAUTY],
        ),
    ],
)
def test_tuned_baselines_are_as_strong_as_independent_runs_of_them(name, k, expected):
    split = pr.load_dataset(name).k_core(k).split("per-user")
    best = pr.tune({"BPR-MF": pr.BPRMF(), "EASE": pr.EASE()}, split).best
    found = pr.Runner().run(best, split, range(3)).means("recall@50", "ndcg@50")
    print(name, found)
    assert (found.to_numpy() >= 0.96 * pd.DataFrame(expected).T.to_numpy()).all()
