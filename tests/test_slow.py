"""Checks of the method that take minutes. Run them with `make test-slow`."""

import pandas as pd
import pytest

import pricerec_core as pr
from tests.helpers import needs_beauty

pytestmark = pytest.mark.slow


def simulated_split(effect, seed):
    return pr.simulate_purchases(users=2000, items=2000, price_effect=effect, seed=seed).k_core(5).split("per-user")


def price_ablation_verdict(pup, split):
    """The claim "price helps" as notebook 05 tests it, less Holm's correction for that notebook's other claims."""
    runner, priced = pr.Runner(), pup.but(use_category=False)
    results = runner.run({"price": priced, "bare": priced.but(use_price=False)}, split, range(3))
    results |= runner.run({"placebo": priced}, split.shuffle_prices, range(3))
    return pr.judge([pr.Claim("Price helps", results.beats(["price"], ["bare", "placebo"]))])["verdict"][0]


@pytest.mark.parametrize(("effect", "data_sets", "least", "most"), [(1.0, 10, 8, 10), (0.0, 20, 0, 3)])
def test_the_price_ablation_finds_what_is_planted_and_little_else(effect, data_sets, least, most):
    pup = pr.tune({"PUP": pr.PUP()}, simulated_split(effect, seed=100)).best["PUP"]
    verdicts = pd.Series([price_ablation_verdict(pup, simulated_split(effect, seed)) for seed in range(data_sets)])
    print(effect, verdicts.value_counts().to_dict())
    assert least <= (verdicts == "replicated").sum() <= most


@pytest.mark.parametrize(
    ("name", "k", "expected"),
    [
        ("complete-journey", 10, {"BPR-MF": [0.062, 0.082], "EASE": [0.066, 0.087]}),
        pytest.param("amazon-beauty", 5, {"BPR-MF": [0.127, 0.049], "EASE": [0.123, 0.054]}, marks=needs_beauty),
    ],
)
def test_tuned_baselines_are_as_strong_as_independent_runs_of_them(name, k, expected):
    split = pr.load_dataset(name).k_core(k).split("per-user")
    best = pr.tune({"BPR-MF": pr.BPRMF(), "EASE": pr.EASE()}, split).best
    found = pr.Runner().run(best, split, range(3)).means("recall@50", "ndcg@50")
    print(name, found)
    assert (found.to_numpy() >= 0.96 * pd.DataFrame(expected).T.to_numpy()).all()
