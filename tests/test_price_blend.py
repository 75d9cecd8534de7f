import numpy as np
import pandas as pd
import pytest
import torch

import pricerec_core as pr
from pricerec_core.shop.price_blend import signals, statistics
from pricerec_core.shop.price_blend.model import fit_softmax
from tests.helpers import purchases


def test_the_weights_minimise_the_softmax_loss():
    rng = np.random.default_rng(0)
    features, shown = rng.normal(size=(60, 9, 4)), rng.random((60, 9)) < 0.8
    credit, priors = (features[..., 0] > 1) * shown * rng.random((60, 1)), np.full(4, 0.3)
    weights = torch.tensor(fit_softmax(priors, features, credit, shown), requires_grad=True)
    chances = (torch.tensor(features) @ weights).masked_fill(torch.tensor(~shown), -1e9).log_softmax(1)
    ((weights - 0.3).square().sum() / 2 - (torch.tensor(credit) * chances).sum()).backward()
    assert weights[0] > 1 and weights.grad.abs().max() < 0.01


def test_the_signals_on_a_worked_example():
    rows = [("u", "a", 0, 1, "tea"), ("u", "b", 1, 2, "tea"), ("u", "c", 2, 3, "soap"), ("v", "c", 0, 3, "soap")]
    shop = pr.PriceBlend().fit(purchases(rows)).shop
    np.testing.assert_allclose(shop.recent.toarray(), [[1 / 3, 1 / 2, 1], [0, 0, 1]])
    np.testing.assert_allclose(shop.followers.toarray()[1], [0.5 / 21.5, 0, 1 / 21.5])
    category = next(s for s in signals.signals(shop, signals.histories(shop), False) if s.part == "category")
    found = category.at(np.arange(3)[None])[0]
    np.testing.assert_allclose(found, np.log([(2 / 0.5 + 5) / 8] * 2 + [(1 / 0.5 + 5) / 8]), rtol=1e-5)


@pytest.mark.parametrize("by", ["global", "per-user"])
def test_it_beats_ease_and_uses_price_only_where_price_matters(by):
    def lead(effect, rival):
        split = pr.simulate_purchases(price_effect=effect).split(by)
        return pr.Runner().run({"blend": pr.PriceBlend(), "rival": rival}, split).compare("blend", "rival").interval()

    assert lead(1, pr.EASE(penalty=100))["low"] > 0
    assert lead(1, pr.PriceBlend(without=("price",)))["low"] > 0.005
    assert abs(lead(0, pr.PriceBlend(without=("price",)))["mean"]) < 0.003


def test_without_price_it_is_blind_to_price(small_split):
    splits = (small_split, small_split.shuffle_prices())
    real, fake = (pr.PriceBlend(without=("price",)).fit(split.train).scores("42") for split in splits)
    pd.testing.assert_frame_equal(real, fake, check_exact=True)


@pytest.mark.parametrize("ease_rows", [50, 6000])
def test_a_basket_is_served_like_a_customer_who_bought_it(ease_rows, monkeypatch):
    monkeypatch.setattr(statistics, "_EASE_ROWS", ease_rows)
    lines = pr.simulate_purchases(users=80, items=120).to_frame()
    basket = lines.drop_duplicates("item")[:3].assign(user="new", time=lines["time"].max())
    model = pr.PriceBlend().fit(pr.read_purchases(pd.concat([lines, basket])))
    expected = model.recommend("new", max_price=30).drop(columns=["user", "source"])
    pd.testing.assert_frame_equal(model.recommend_for_basket([*basket["item"], "unknown"], max_price=30), expected)
    with pytest.raises(pr.InputError, match="knows none"):
        model.recommend_for_basket(["unknown"])


def test_repeats_as_targets():
    first = pr.simulate_purchases(users=200, items=200).to_frame()
    staples = first.sort_values("time").drop_duplicates("user")
    again = [staples.assign(time=staples["time"] + pd.Timedelta(days=days)) for days in range(30, 330, 30)]
    split = pr.read_purchases(pd.concat([first, *again])).split(repeats=True)
    assert split.train.repeats["time"].max() < split.validation.rows["time"].max()
    assert set(split.train.to_frame().merge(split.test.to_frame(), on=["user", "item"])["item"]) <= set(staples["item"])
    found = [pr.evaluate(pr.PriceBlend(repeats=on).fit(split.train), split, 1)["ndcg@1"].mean() for on in (True, False)]
    assert found[0] > 0.7 > found[1]
