"""What every ranking model must do. Any Ranker that pricerec_core exports is tested here."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import pricerec_core as pr
from pricerec_core.data.purchases import Purchases
from pricerec_core.models import neural
from tests.helpers import ROOT, code_blocks, exported, purchases, split_of

DOCUMENTED = {"__name__": __name__}
exec(code_blocks(ROOT / "docs" / "adding-a-model.md", "python").partition("\nsplit = ")[0], DOCUMENTED)
RANKERS = [*exported(pr.Ranker), DOCUMENTED["NearBudget"]()]
RANKERS += [pr.PUP(device="cpu:0"), pr.PUP(use_price=False, use_category=False)]
if torch.cuda.is_available():
    RANKERS += [model.but(device="cuda") for model in RANKERS if "device" in model.get_params()]
TRAINED = [model for model in RANKERS if isinstance(model, neural.TorchRanker)]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def fitted(model, *data, **settings):
    return model.where_it_applies(**{"epochs": 3} | settings).fit(*data)


def all_scores(model):
    return model.scores(model.known.users)


def assert_same(first, second):
    pd.testing.assert_frame_equal(all_scores(first), all_scores(second), check_exact=True)


@each([model for model in RANKERS if not isinstance(model, pr.ItemPop | pr.OwnFavourites)])
def test_it_finds_the_one_item_missing_from_a_users_club(model):
    pairs = [
        (f"{club}{user}", f"{club}{item}", user % 8 == item)
        for club in "abc"
        for user in range(24)
        for item in range(8)
    ]
    split = split_of([pair[:2] for pair in pairs if not pair[2]], [], [pair[:2] for pair in pairs if pair[2]])
    found = pr.evaluate(fitted(model, split.train, epochs=20, batch_size=64, dim=16), split, k=1)
    assert found["recall@1"].mean() > 0.9


@each(RANKERS)
def test_a_user_who_bought_everything_and_fewer_pairs_than_a_batch(model):
    data = purchases([("all", item) for item in "abc"] + [("u", "a"), ("v", "b")])
    assert np.isfinite(all_scores(fitted(model, data))).all(axis=None)


@each(TRAINED)
def test_nobody_has_a_negative(model):
    with pytest.raises(pr.InputError, match="every item"):
        fitted(model, purchases([(user, item) for user in "uv" for item in "ab"]))


@each(RANKERS)
def test_row_order_changes_nothing(model, small_split):
    lines = small_split.train.to_frame()
    lines["time"] = lines["time"].dt.floor("90D")
    splits = [Purchases.from_lines(rows).split("per-user") for rows in (lines, lines.sample(frac=1, random_state=0))]
    assert_same(*(fitted(model, split.train) for split in splits))


@each(RANKERS)
def test_a_seed_fixes_the_result_and_global_generators_are_untouched(model, small_split):
    def global_state():
        return random.getstate(), np.random.get_state()[1].tobytes(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = global_state()
    first = fitted(model, small_split.train, dropout=0.5)
    again = fitted(model, small_split.test, dropout=0.5).fit(small_split.train)
    assert_same(first, again)
    assert_same(first, first)
    assert global_state() == before


@each(RANKERS)
def test_held_out_rows_change_nothing_that_is_fitted(model):
    data = pr.simulate_purchases(users=60, items=50).to_frame()
    late = data["time"] > data["time"].quantile(0.7)
    late &= data["item"].isin(data.loc[~late, "item"])
    changed = data.assign(user=data["user"].mask(late, "0-new" + data["user"]), price=data["price"].mask(late, 1e4))
    assert_same(*(fitted(model, Purchases.from_lines(lines).split().train) for lines in (data, changed)))


@each(RANKERS)
def test_ids_are_text_and_unknown_ones_are_named(model, small_split):
    model = fitted(model, small_split.train)
    assert model.scores([42]).equals(model.scores("42"))
    with pytest.raises(pr.InputError, match="'042'"):
        model.scores(["042"])


@each(RANKERS)
def test_recommendations_are_the_best_real_candidates(model, small_split):
    model, rows = fitted(model, small_split.train), small_split.train.to_frame()
    bought = rows.loc[rows["user"] == "42", "item"].tolist()
    candidates = model.scores("42").iloc[0].drop(bought).sort_values(ascending=False)
    assert model.recommend(42, k=5, include_bought=False)["score"].tolist() == pytest.approx(
        candidates.iloc[:5].tolist()
    )
    everything = model.recommend("42", k=10**9, include_bought=False)
    assert everything.set_index("item")["score"].to_dict() == pytest.approx(candidates.to_dict())
    assert everything["rank"].tolist() == list(range(1, len(candidates) + 1))
    stock = [bought[0], candidates.index[-1], "new to the model"]
    assert model.recommend("42", items=stock, include_bought=False)["item"].tolist() == [candidates.index[-1]]
    assert set(model.recommend("42", items=stock, include_bought=True)["item"]) == set(stock[:2])
    assert model.recommend(["stranger", "42"], k=1)["source"].tolist() == ["popular", "model"]


@each(RANKERS)
def test_explanations_add_up_to_the_score(model, small_split):
    for data in (small_split.train, small_split.train.sample_users(30)):
        model, user = fitted(model, data), data.users[3]
        if type(model).score_terms is pr.Ranker.score_terms:
            with pytest.raises(pr.InputError, match="not a sum"):
                model.explain(user, data.items[0])
        else:
            sums = [model.explain(user, item).sum() for item in data.items]
            np.testing.assert_allclose(sums, model.scores(user).iloc[0], atol=1e-5)


@each(RANKERS)
def test_a_saved_model_recommends_the_same(model, small_split, tmp_path):
    model = fitted(model, small_split.train)
    model.save(tmp_path / "shop.model")
    loaded = pr.load_model(tmp_path / "shop.model")
    assert repr(loaded) == repr(model)
    pd.testing.assert_frame_equal(loaded.recommend(), model.recommend(), check_exact=True)


@each(RANKERS)
def test_an_unfitted_model_says_so(model):
    with pytest.raises(pr.InputError, match="not been fitted"):
        model.but().scores(["u"])


@each(RANKERS)
def test_every_setting_matters(model, small_split):
    other_values = {"dim": 32, "quantization": "uniform", "decay_at": (0.9,), "batch_size": 100, "neighbours": 2}
    other_values |= {"without": ("trend",), "weight_decay": 1e-4, "horizon": 0}
    model = model.where_it_applies(epochs=3, dropout=0.1)
    usual = all_scores(model.but().fit(small_split.train))
    one_branch = not model.get_params().get("use_price", True)
    idle = {"device", "patience"} | ({"alpha", "category_dim", "price_levels", "quantization"} if one_branch else set())
    for name, value in model.get_params().items():
        if name not in idle:
            other = other_values.get(name)
            if other is None:
                other = not value if isinstance(value, bool) else 2 * value or 1
            assert not all_scores(model.but(**{name: other}).fit(small_split.train)).equals(usual), name


@each(RANKERS)
def test_the_search_space_holds_valid_settings(model):
    for name, values in model.search_space.items():
        assert [getattr(model.but(**{name: value}), name) for value in values] == sorted(set(values))


@each(TRAINED)
@pytest.mark.parametrize("patience", [2, 4])
def test_early_stopping_keeps_the_best_epoch(model, patience, small_split, monkeypatch):
    planned = iter([0.1, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0])
    monkeypatch.setattr(neural.ValidationScore, "__call__", lambda self, model: next(planned))
    stopped = fitted(model, small_split.train, small_split.validation, epochs=30, decay_at=(), patience=patience)
    assert len(stopped.history.loss) == 2 + patience
    assert_same(stopped, fitted(model, small_split.train, epochs=2, decay_at=()))


def test_patience_is_counted_after_the_last_cut(small_split, monkeypatch):
    monkeypatch.setattr(neural.ValidationScore, "__call__", lambda self, model: 0.0)
    model = pr.PUP(epochs=30, patience=2).fit(small_split.train, small_split.validation)
    assert len(model.history.loss) == 24 + 2


def test_early_stopping_follows_validation_ndcg(small_split):
    model = pr.BPRMF(epochs=8).fit(small_split.train, small_split.validation)
    found = pr.evaluate(model, small_split, k=50, on="validation")["ndcg@50"].mean()
    assert found == pytest.approx(model.history.validation_ndcg.max())


@each(TRAINED)
def test_divergence_names_the_setting_and_leaves_no_half_fitted_model(model, small_split):
    model = model.but(learning_rate=1e37, weight_decay=1e3, batch_size=100)
    with pytest.raises(pr.InputError, match="learning_rate"):
        model.fit(small_split.train)
    with pytest.raises(pr.InputError, match="not been fitted"):
        model.scores(["42"])


def test_leaky_negatives_spare_future_purchases(small_split, monkeypatch):
    drawn, draw = [], neural.TripleSampler.draw
    monkeypatch.setattr(neural.TripleSampler, "draw", lambda *given: drawn.append(draw(*given)) or drawn[-1])
    future = (
        small_split.validation.matrix(small_split.train.users) + small_split.test.matrix(small_split.train.users)
    ).toarray()
    for split in (small_split, small_split.leak_negatives()):
        pr.BPRMF(epochs=1).fit(split.train)
    assert [future[user, other].any() for user, _, other in (triples.T for triples in drawn)] == [True, False]


@pytest.mark.parametrize(
    "settings",
    [{"epochs": 0}, {"epochs": 2.5}, {"dropout": 1}, {"weight_decay": "tiny"}, {"alpha": np.inf},
     {"learning_rate": np.nan}, {"quantization": "log"}, {"category_dim": 64}, {"decay_at": (15, 24)},
     {"batch_size": 0.5}, {"epoch": 3}],
)  # fmt: skip
def test_a_bad_setting_is_named(settings):
    with pytest.raises(pr.InputError, match=next(iter(settings))):
        pr.PUP().but(**settings)


def test_a_setting_takes_its_declared_type():
    model = pr.PUP(weight_decay="5e-8", epochs=np.int64(3), decay_at=[0.5], alpha=1)
    assert repr(model) == repr(pr.PUP(weight_decay=5e-8, epochs=3, decay_at=(0.5,), alpha=1.0))


def test_a_missing_device_is_named(small_split):
    with pytest.raises(pr.InputError, match="device='cuda:99'"):
        pr.PUP(device="cuda:99").fit(small_split.train)


def test_dollar_signs_are_levels_already():
    data = replace(purchases([("u", "a", 0, 1.0), ("u", "b", 0, 4.0)]), prices_are_levels=True)
    assert pr.price_levels(data).tolist() == [0, 3]
