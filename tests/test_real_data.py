"""Accuracy on real data, against figures measured with the PUP authors' own model."""

import pytest

import pricerec_core as pr
from tests.helpers import needs_beauty


@needs_beauty
def test_pup_is_as_accurate_as_the_authors_model_on_amazon_beauty():
    split = pr.load_dataset("amazon-beauty").k_core(5).split("per-user")
    recalls = [pr.evaluate(pr.PUP(epochs=30, seed=seed).fit(split.train), split)["recall@50"].mean() for seed in (0, 1)]
    assert sum(recalls) / 2 == pytest.approx(0.120, rel=0.04)
