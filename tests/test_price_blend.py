import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import pricerec_core as pr
from pricerec_core.data.sales import Sales
from pricerec_core.experiments.rolling import pooled, rolling_splits
from pricerec_core.kernels.links import strongest_links
from pricerec_core.kernels.scoring import walk
from pricerec_core.metrics.by_sales import ndcg_by_sales
from pricerec_core.shop.audit.trial import score, score_blends
from pricerec_core.shop.price_blend import lessons, reorders, statistics
from pricerec_core.shop.price_blend.cuts import cuts_of
from pricerec_core.shop.price_blend.evidence import Bent
from pricerec_core.shop.price_blend.habits import Lift
from pricerec_core.shop.price_blend.histories import Histories
from pricerec_core.shop.price_blend.softmax import Examples, fit_softmax
from tests.helpers import START, purchases


def test_the_weights_minimise_the_softmax_loss():
    rng = np.random.default_rng(0)
    features, shown = rng.normal(size=(60, 9, 4)).astype("f4"), rng.random((60, 9)) < 0.8
    credit, length = (features[..., 0] > 1) * shown * rng.random((60, 1)), rng.normal(size=60)
    blocks = [Examples(features[half], credit[half], shown[half], length[half]) for half in (np.s_[:25], np.s_[25:])]
    w, v = weights = torch.tensor(fit_softmax(np.full(4, 0.3), blocks), requires_grad=True)
    scores = (torch.tensor(features) * (w + torch.tensor(length)[:, None, None] * v)).sum(2)
    chances = scores.masked_fill(torch.tensor(~shown), -1e9).log_softmax(1)
    (((w - 0.3).square() + 10 * v.square()).sum() / 2 - (torch.tensor(credit) * chances).sum()).backward()
    assert w[0] > 1 and weights.grad.abs().max() < 0.01


def test_the_signals_on_a_worked_example():
    rows = [("u", "a", 0, 1, "tea"), ("u", "b", 0, 2, "tea"), ("u", "c", 30, 3, "soap"), ("v", "c", 0, 3, "soap")]
    model = pr.PriceBlend().fit(purchases(rows))
    shop = model.shop
    np.testing.assert_allclose(shop.recent.toarray(), [[0.4, 0.4, 1], [0, 0, 1]])
    # a and b go together. c follows them a month later, from one place away and from two.
    np.testing.assert_allclose(sorted(shop.followers.toarray()[:2, 2]), [0.325 / 21.325, 0.65 / 21.65], rtol=1e-5)
    who = Histories.of(shop, np.array([0]))
    found = Lift(shop.buyers, model.shelving.item_categories, size=2, caution=5).of(who, who.ones)
    np.testing.assert_allclose(found, np.log([[(1 / 0.5 + 5) / 8, (2 / 0.5 + 5) / 8]]), rtol=1e-5)


def test_the_rhythm_of_a_reorder_on_a_worked_example():
    data = purchases([("u", "a", 0), ("u", "a", 10), ("u", "a", 20), ("v", "a", 34)])
    found = reorders.Rhythms(*reorders.rhythms(data, Sales.of(data)))
    gap_of_item = (20 + 60) / 3
    assert np.diff(found.gap) == pytest.approx(np.log(gap_of_item / ((20 + gap_of_item) / 3)))
    assert np.diff(found.days_since) == pytest.approx(-np.log(15))


@pytest.mark.parametrize(("horizon", "ends"), [(7, [85, 92, 99]), (None, [79, 89, 99])])
def test_it_is_taught_on_periods_as_long_as_the_horizon(horizon, ends):
    data = purchases([("u", day, day) for day in range(100)])
    for split, end in zip(cuts_of(data, horizon, False), ends[::-1], strict=True):
        days = (split.test.rows["time"] - START).dt.days
        assert sorted(days) == list(range(end + 1 - (horizon or 20), end + 1)) and len(split.train) == days.min()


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


def test_a_reorder_is_listed_when_it_is_due():
    """Everybody buys each of six staples every 60 days, so the one bought longest ago is next."""
    rng = np.random.default_rng(0)
    rows = [(user, item, day) for user in range(150) for item in range(6) for day in range(rng.integers(60), 365, 60)]
    (split,) = rolling_splits(purchases(rows), days=7, count=1, repeats=True).values()
    models = {"blend": pr.PriceBlend(repeats=True, horizon=7), "favourites": pr.OwnFavourites()}
    found = pr.Runner().run(models, split).measure(["hit_rate"], 1).means("hit_rate@1")["hit_rate@1"]
    assert found["blend"] > 0.85 and found["favourites"] < 0.3


def test_repeats_on_a_per_user_split_still_learn_the_other_weights(small_split, caplog):
    caplog.set_level("WARNING", "pricerec")
    train = small_split.train
    plain, with_repeats = (pr.PriceBlend(repeats=on).fit(train) for on in (False, True))
    assert train.cut == "per-user" and not caplog.records
    weights = dict(zip(with_repeats.signal_names, with_repeats.weights, strict=True))
    assert [weights[name] for name in plain.signal_names] == pytest.approx(plain.weights, abs=0.02)
    pr.PriceBlend().fit(purchases([("u", "a"), ("v", "b")]))
    assert "keeps its starting weights" in caplog.text


def test_own_favourites_on_a_worked_example():
    data = purchases([("u", "a", 0), ("u", "a", 10), ("u", "b", 20), ("v", "c", 20), ("w", "d", 0)])
    listed = pr.OwnFavourites(half_life=10).fit(data).recommend("u")
    assert listed["item"].tolist() == ["b", "a", "c", "d"] and listed["score"][:2].tolist() == [1, 0.75]
    assert listed["reason"].tolist() == ["they bought it before"] * 2 + ["sells well"] * 2


@pytest.fixture(scope="module")
def launches():
    """A shop in which a third of the products come out during the year."""
    lines = pr.simulate_purchases(users=500, items=300, purchases_per_user=40, price_effect=2).to_frame()
    item = lines["item"].astype(int)
    launch = pd.to_timedelta(np.where(item % 3 == 0, item * 37 % 365, 0), unit="D")
    return pr.Purchases.from_lines(lines[lines["time"] >= START + launch]).split(validate=False)


@pytest.mark.parametrize("model", [pr.PriceBlend(), pr.ColdPUP(epochs=10, batch_size=256)], ids=["blend", "pup"])
def test_real_prices_match_new_products_to_customers(model, launches):
    splits = launches, launches.shuffle_prices()
    real, shuffled = (ndcg_by_sales(model.but().fit(split.train), split, k=3)["none"] for split in splits)
    assert pr.contrast("", real, shuffled).interval()["low"] > 0


def test_a_catalogues_new_product_scores_as_an_unsold_item_of_the_training_data_does(launches):
    model, catalogue = pr.PriceBlend().fit(launches.train), launches.train.catalogue
    unsold = catalogue[launches.train.matrix().sum(axis=0) == 0][:5]
    twins = unsold.set_axis("twin of " + unsold.index)
    strange = pd.DataFrame({"category": ["?", "1"], "price": [3.0, 1e6]}, ["strange", "dear"])
    today = pd.concat([catalogue, twins, strange]).rename_axis("item").reset_index()
    lists = model.recommend(model.known.users[:40], k=len(today), items=today)
    scores = lists.pivot(index="user", columns="item", values="score")
    np.testing.assert_allclose(scores[twins.index], scores[unsold.index], atol=1e-4)
    assert np.isfinite(scores[["strange", "dear"]]).all(axis=None) and lists.attrs["unscored"] == 0
    best_ranks = lists[lists["source"] == "new"].groupby("user")["rank"].min()
    assert best_ranks.min() <= 10 < best_ranks.max()
    assert pr.EASE().fit(launches.train).recommend("1", items=today).attrs["unscored"] == 7


def test_a_fit_on_shared_groundwork_equals_a_whole_one(launches):
    groundwork, shuffled = pr.PriceBlend().groundwork(launches.train), launches.train.shuffle_prices()
    for model in (pr.PriceBlend(), pr.PriceBlend(without=("price",))):
        assert model.but().fit_on(groundwork, shuffled).scores("1").equals(model.fit(shuffled).scores("1"))


def test_ndcg_by_sales_and_pooled_cuts_on_a_worked_example():
    rows = [("u", "a", 0), ("v", "a", 0), ("v", "b", 0), ("w", "c", 0), ("x", "c", 0)]
    data = purchases([*rows, ("u", "b", 5), ("u", "new", 5), ("w", "a", 15), ("u", "c", 20)])
    first, second = rolling_splits(data, days=10, count=2).values()
    assert [len(part) for split in (first, second) for part in (split.train, split.test)] == [5, 2, 7, 2]
    found = ndcg_by_sales(pr.ItemPop().fit(first.train), first).loc["u"]
    assert found.dropna().to_dict() == pytest.approx({"none": 1, "1 to 4": 1 / np.log2(3)})
    runs = [pr.Runner().run({"pop": pr.ItemPop()}, split) for split in (first, second)]
    each = [run.per_user("pop")[0] for run in runs]
    assert pooled(runs).per_user("pop")[0].to_dict() == {"u": (each[0]["u"] + each[1]["u"]) / 2, "w": each[1]["w"]}


@pytest.mark.parametrize("keep", [1, 3, 50])
def test_the_strongest_links_are_those_of_the_dense_sum(keep):
    rng = np.random.default_rng(keep)
    sequence, (forward, backward) = rng.integers(12, size=60), rng.integers(3, size=(2, 60, 4)).astype("f4")
    dense = np.zeros((13, 13))
    for gap in range(1, 5):
        forward[-gap:, gap - 1] = backward[:gap, gap - 1] = 0
        np.add.at(dense, (sequence[:-gap], sequence[gap:]), forward[:-gap, gap - 1])
        np.add.at(dense, (sequence[gap:], sequence[:-gap]), backward[gap:, gap - 1])
    floor = np.sort(dense)[:, [-keep - 1]] if keep < 13 else 0
    links, totals = strongest_links(sequence, forward, backward, 13, keep)
    np.testing.assert_array_equal(links.toarray(), dense * (dense > floor))
    np.testing.assert_array_equal(totals, dense.sum(axis=1))


def test_blends_scored_side_by_side_score_as_they_do_alone():
    split = pr.simulate_purchases(users=150, items=400).split("global", validate=False)
    groundwork = pr.PriceBlend().groundwork(split.train)
    cases = [((), split.train), (("price",), split.train), ((), split.train.shuffle_prices())]
    models = [pr.PriceBlend(without=parts).fit_on(groundwork, train) for parts, train in cases]
    for together, (parts, train) in zip(score_blends(models, split, 5), cases, strict=True):
        alone = pr.PriceBlend(without=parts).fit(train)
        expected = score(alone, split, 5).join(ndcg_by_sales(alone, split, 10, {"new products": (0, 0)}))
        pd.testing.assert_frame_equal(together, expected)
    with pytest.raises(pr.InputError, match="other settings"):
        pr.PriceBlend(without=("trend",)).fit_on(groundwork, split.train)


@pytest.mark.parametrize("by_log", [False, True])
def test_the_kernel_bends_scores_as_numpy_does(by_log):
    rng = np.random.default_rng(0)
    raw = (rng.choice([-1, 0, 1, 1], (3, 1001)) * 10 ** rng.uniform(-9, 9, (3, 1001))).astype(np.float32)
    scores, weights = np.zeros_like(raw), np.float32([1, -2, 0.5])
    Bent(raw, np.float32(3), by_log).add_to(scores, weights)
    x = (3 * raw.astype(float)).clip(min=0)
    np.testing.assert_allclose(scores, weights[:, None] * (np.log1p(8 * x) if by_log else x**0.5), 1e-6, 2e-7)


def test_a_walk_is_repeated_products():
    baskets = sparse.random_array((7, 300), density=0.02, rng=0, dtype="f4", format="csr")
    links = sparse.random_array((300, 300), density=0.05, rng=1, dtype="f4", format="csr")
    expected = [(baskets @ links).toarray(), (baskets @ links @ links).toarray()]
    np.testing.assert_allclose(walk(baskets, links, steps=2), expected, rtol=1e-5)


def test_a_second_fit_keeps_nothing_of_the_first():
    first, second = (pr.simulate_purchases(users=60, items=items, seed=items) for items in (40, 50))
    model = pr.PriceBlend().fit(first)
    model.recommend()
    pd.testing.assert_frame_equal(model.fit(second).recommend(), pr.PriceBlend().fit(second).recommend())


@pytest.mark.parametrize("items", [30, 260, 301, 2000])
def test_candidates_are_distinct_and_hold_the_likeliest(items):
    guess = np.random.default_rng(0).random((20, items))
    drawn = lessons._candidates(guess.copy(), np.zeros(items, bool), np.random.default_rng(1))
    for row, scores in zip(drawn, guess, strict=True):
        assert len(set(row)) == len(row) == min(items, 300)
        assert set(np.argsort(-scores)[:200]) <= set(row)


def test_candidates_do_not_depend_on_the_scores_of_unlikely_items():
    rng = np.random.default_rng(0)
    guess = rng.random((20, 2000))
    jumbled = np.where(guess > 0.8, guess, 0.8 * rng.random(guess.shape))
    first, second = (
        np.sort(lessons._candidates(scores, np.zeros(2000, bool), np.random.default_rng(1)))
        for scores in (guess, jumbled)
    )
    np.testing.assert_array_equal(first, second)
