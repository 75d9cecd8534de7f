"""Accuracy on Amazon Beauty, against independent runs. PUP's figure is from its authors' own model."""

import pytest

import pricerec_core as pr
from tests.helpers import needs_beauty


@needs_beauty
@pytest.mark.parametrize(
    ("model", "recall"),
    [(pr.PUP(epochs=30), 0.120), (pr.BPRMF(weight_decay=1e-5), 0.127), (pr.EASE(penalty=500), 0.123)],
    ids=["PUP", "BPR-MF", "EASE"],
)
def test_recall_at_the_same_settings_is_within_4_percent(model, recall):
    split = pr.load_dataset("amazon-beauty").k_core(5).split("per-user")
    results = pr.Runner().run({"model": model.where_it_applies(patience=None)}, split, seeds=[0, 1])
    assert results.per_user("model", "recall@50").mean(axis=None) == pytest.approx(recall, rel=0.04)
