"""Accuracy on real data, against independent runs. PUP's figure on Amazon Beauty is from its authors' own model."""

import pytest

import pricerec_core as pr
from pricerec_core.metrics.ranking import REPORTED
from pricerec_core.storage import data_folder
from tests.helpers import needs, needs_beauty


@needs_beauty
@pytest.mark.parametrize(
    ("model", "recall"),
    [
        pytest.param(pr.PUP(epochs=30), 0.120, marks=pytest.mark.slow),
        (pr.BPRMF(weight_decay=1e-5), 0.127),
        pytest.param(pr.EASE(penalty=500), 0.123, marks=pytest.mark.slow),
    ],
    ids=["PUP", "BPR-MF", "EASE"],
)
def test_recall_at_the_same_settings_is_within_4_percent(model, recall):
    split = pr.load_dataset("amazon-beauty").k_core(5).split("per-user")
    results = pr.Runner().run({"model": model.where_it_applies(patience=None)}, split, seeds=[0, 1])
    assert results.per_user("model", "recall@50").mean(axis=None) == pytest.approx(recall, rel=0.04)


@needs(data_folder() / "yelp-2020")
def test_yelp_2020_has_the_papers_shape_and_its_itempop_row():
    data = pr.load_dataset("yelp-2020")
    assert data.summary().tolist() == [24_385, 20_092, 89, 594_196]
    assert sorted(pr.price_levels(data).unique()) == [0, 1, 2, 3]
    split = data.split("per-user")
    found = pr.evaluate(pr.ItemPop().fit(split.train), split).mean()[REPORTED]
    assert found.tolist() == pytest.approx(
        pr.Study.paper_table("pup_2_baselines_yelp").loc["ItemPop"].tolist(), rel=0.05
    )
