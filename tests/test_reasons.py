"""A list's reasons are found in bulk. They must agree with `explain`, which takes one score apart at a time."""

import numpy as np
import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.models import reasons
from pricerec_core.shop.price_blend import statistics
from tests.helpers import purchases


@pytest.mark.parametrize("model", [pr.ItemKNN(neighbours=8), pr.RP3beta(neighbours=8), pr.EASE()])
def test_a_bought_item_is_named_only_if_it_adds_most(small_split, model):
    model.fit(small_split.train)
    lists = model.recommend(model.known.users[:6], k=1000, include_bought=True).iloc[::5]
    for user, item, reason in lists[["user", "item", "reason"]].to_numpy():
        terms = model.explain(user, item)
        if terms.sum() > 1e-6:
            assert terms[reason.replace("goes with", "bought")] == pytest.approx(terms.max(), abs=1e-6)
        elif terms.sum() <= 0:
            assert reason == "fills the list"
    assert lists["reason"].nunique() > 10


@pytest.mark.parametrize("model", [pr.PUP(epochs=10), pr.FM(epochs=10), pr.PUP(epochs=10, use_price=False)])
def test_a_category_or_a_price_level_is_named_only_if_it_lifts_most(small_split, model):
    model.fit(small_split.train)
    lists = model.recommend(model.known.users[:3], k=60)
    for user, own in lists.groupby("user"):
        terms = pd.DataFrame([model.explain(user, item) for item in model.known.items], model.known.items)
        lifts = pd.DataFrame(
            {
                "from a category that suits them": terms.filter(like="user × category").sum(axis=1),
                "at a price level that suits them": terms.filter(like="user × level").sum(axis=1),
                "among their best matches": terms.filter(regex="^(?!.*user × (category|level))").sum(axis=1),
            }
        )
        lifts = (lifts - lifts.mean()).assign(**{"fills the list": 1e-9})
        assert own["reason"].tolist() == lifts.idxmax(axis=1)[own["item"]].tolist()
    assert lists["reason"].nunique() >= 3


def test_ease_serves_a_basket_like_a_customer_who_bought_it(small_split):
    for train in (small_split.train, small_split.train.sample_users(30)):
        model, user = pr.EASE().fit(train), train.users[0]
        basket = train.to_frame().query("user == @user")["item"]
        expected = model.recommend(user).drop(columns=["user", "source"])
        pd.testing.assert_frame_equal(model.recommend_for_basket(basket), expected)


@pytest.mark.parametrize(("ease_rows", "repeats"), [(6000, False), (50, True)])
def test_price_blend_gives_the_largest_term_and_its_largest_source(small_split, monkeypatch, ease_rows, repeats):
    monkeypatch.setattr(statistics, "_EASE_ROWS", ease_rows)
    monkeypatch.setattr(reasons, "_PAIRS_AT_ONCE", 100)
    model = pr.PriceBlend(repeats=repeats).fit(small_split.train)
    model.weights = np.r_[0.3, 0.3, np.full(4, 0.15), np.full(len(model.weights) - 6, 0.5)]  # so that several terms win
    shop, items, users = model.shop, model.known.items, model.known.users[:4]
    ease = np.zeros((len(items), len(items)))
    ease[np.ix_(shop.head, shop.head)] = np.eye(len(shop.head)) - shop.item_inverse / shop.diagonal
    passed_on = {
        "goes with what they bought": lambda row, item: shop.bought[[row]].toarray()[0] * ease[:, item],
        "often bought after their recent items": lambda row, item: (
            shop.recent[[row]].toarray()[0] * shop.followers.toarray()[:, item]
        ),
    }
    strongest_terms = set()
    for row, user in enumerate(users):
        terms = pd.DataFrame({item: model.explain(user, item) for item in items})
        terms.loc["sells well"] -= terms.loc["sells well"].mean()
        for item, reason in model.recommend(user, k=40)[["item", "reason"]].to_numpy():
            expected = terms[item].idxmax() if terms[item].max() > 0 else "fills the list"
            strongest_terms.add(expected)
            if expected in passed_on and (added := passed_on[expected](row, items.get_loc(item))).max() > 0:
                expected = f"goes with {items[added.argmax()]}"
            assert reason == expected
    assert strongest_terms > passed_on.keys()


def test_a_term_with_a_negative_weight_is_never_the_reason(small_split):
    model = pr.PriceBlend().fit(small_split.train)
    model.weights, model.weights_by_length = -np.abs(model.weights), 0 * model.weights
    assert set(model.recommend()["reason"]) == {"fills the list"}


def test_a_subclass_of_price_blend_is_served_by_its_own_score():
    class Dearest(pr.PriceBlend):
        def score_rows(self, users):
            return np.tile(self.known.item_prices, (len(users), 1))

    model = Dearest().fit(purchases([("u", "a"), ("v", "b", 0, 7.0)]))
    assert model.recommend("u")[["score", "reason"]].to_numpy().tolist() == [[7, "among their best matches"]]
