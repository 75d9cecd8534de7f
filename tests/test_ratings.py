"""The contract of every rating model, and the mathematics of each against autograd."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from sklearn.mixture import GaussianMixture

import pricerec_core as pr
from pricerec_core.data.datasets import WHISKY
from pricerec_core.data.grades import scaled_pricing
from pricerec_core.data.simulate import plant_ratings
from pricerec_core.metrics.rating import fit_and_measure
from pricerec_core.storage import data_folder
from pricerec_core.training.least_squares import Side, solve_rows
from tests.helpers import exported, needs

DATA = pr.simulate_ratings(users=80, items=70, ratings_per_user=20).drop_expenditure(0.3)
TRAIN, TEST = DATA.split()
EARPS = [pr.EARP(variant=variant, biases=biases) for variant in "EUM" for biases in (False, True)]
RATERS = [model.where_it_applies(anchors=5) for model in exported(pr.Rater) if type(model) is not pr.EARP] + EARPS
FACTORED = [model for model in RATERS if isinstance(model, pr.PMF) and not isinstance(model, pr.LLORMA)]
SPENDERS = [model for model in RATERS if isinstance(model, pr.EARP | pr.CPMF | pr.CoMF | pr.RatingFM)]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda m: type(m).__name__ + getattr(m, "variant", ""))


def ratings(rows, scale=(1, 5)):
    return pr.Ratings.from_lines(pd.DataFrame(rows, columns=["user", "item", "rating", "expenditure"]), scale)


def predictions(model, data=TEST):
    rows = data.to_frame()
    return model.predict(rows["user"], rows["item"])["prediction"].to_numpy()


def objective(model, train):
    """The model's objective from its docstring, in float64, and the tensors that it learns."""
    user, item, rating = (torch.tensor(train.rows[name].to_numpy()) for name in ("user", "item", "rating"))
    user, item, spent = user.long(), item.long(), torch.tensor(train.rows["expenditure"].to_numpy())
    users, items = (torch.tensor(model.learned[f"{side}_vectors"]).double() for side in ("user", "item"))
    pricing, learned, penalties = torch.tensor(scaled_pricing(train))[item], [], []

    def free(values, strength, rows=None, weights=1.0):
        """A learned table. Its penalty counts once for each of `rows`, or once."""
        learned.append(values.clone().requires_grad_())
        squares = learned[-1].reshape(len(values), -1).square().sum(1)
        per_rating = rows is not None and model.penalise == "rating"
        penalties.append(strength * (weights * squares[rows] if per_rating else squares).sum())
        return learned[-1]

    guess, weights = 0, 1.0
    if isinstance(model, pr.EARP):
        sentiment = torch.tensor(model.sentiment.to_numpy()).double()
        w = free(sentiment[:1], model.beta) if model.variant == "E" else free(sentiment, model.beta, user)[user]
        grades = pr.Grades(*model.learned["grades"]) if model.variant == "M" else None
        features = torch.tensor(grades.posterior(train.pricing))[item] if grades else pricing[:, None]
        guess, users, items = (w * features).sum(1), users[:, features.shape[1] :], items[:, features.shape[1] :]
    if isinstance(model, pr.BiasedMF) or getattr(model, "biases", False):
        guess = guess + rating.mean() + free(users[:, 0], model.bias_penalty, user)[user]
        guess, users, items = guess + free(items[:, -1], model.bias_penalty, item)[item], users[:, 1:-1], items[:, 1:-1]
    if isinstance(model, pr.CoMF):
        known, logs = ~spent.isnan(), spent[~spent.isnan()].log()
        weights = torch.cat([torch.ones(len(user)), torch.full([len(logs)], model.expenditure_weight)])
        user, item = torch.cat([user, user[known]]), torch.cat([item, item[known] + len(train.items)])
        rating = torch.cat([rating, 5 * (logs - logs.min()) / (logs.max() - logs.min())])
    p, q = free(users, model.gamma, user, weights)[user], free(items, model.gamma, item, weights)[item]
    guess = guess + (p * q).sum(1)
    if isinstance(model, pr.CPMF):
        guess = guess * (1 - (torch.tensor(model.learned["cost"])[user] - pricing) ** 2)
    if isinstance(model, pr.RatingFM):
        shared = free(torch.tensor(model.learned["shared"]), model.gamma)
        guess = guess + pricing * (shared[0] + (p + q) @ shared[1:])
    np.testing.assert_allclose(guess[: len(train)].detach().clip(1, 5), predictions(model, train), atol=1e-4)
    return (weights * (rating - guess) ** 2).sum() + sum(penalties), learned


@each(FACTORED)
@pytest.mark.parametrize("penalties", [{}, {"penalise": "vector", "gamma": 2.0, "beta": 3.0, "bias_penalty": 1.0}])
def test_the_objective_never_rises_and_its_gradient_vanishes(model, penalties):
    model, train = model.where_it_applies(rank=3, tolerance=0.0, **penalties), TRAIN.without_unused()

    def value_and_slope(sweeps):
        fitted = model.but(sweeps=sweeps).fit(train)
        value, learned = objective(fitted, train)
        assert fitted.learned["objective"][-1] == pytest.approx(value.item(), rel=1e-4)
        return value.item(), max(gradient.abs().max().item() for gradient in torch.autograd.grad(value, learned))

    values, slopes = zip(*map(value_and_slope, [1, 2, 3, 4, 5, 6, 1500]), strict=True)
    assert (np.diff(values) < 1e-7 * values[0]).all()
    assert slopes[0] > 0.5 and slopes[-1] < 2e-3


@given(st.integers(0, 1000), st.integers(1, 150), st.integers(1, 6), st.booleans())
def test_the_solver_equals_a_dense_ridge_regression_for_each_row(seed, rows, width, scaled):
    rng = np.random.default_rng(seed)
    own, partner = (rows * rng.random(400) ** 3).astype(int), rng.integers(9, size=400)
    table, other = (rng.normal(size=(count, width + 2)).astype("f4") for count in (rows, 9))
    targets, scales = rng.normal(size=400), rng.random(400) if scaled else np.ones(400)
    side, penalties, before = Side.of(own, partner, rows), rng.uniform(0.5, 2, (rows, width)).astype("f4"), table.copy()
    error = solve_rows(
        side, table, other, side.arrange(targets), 1, penalties, side.arrange(scales) if scaled else None
    )
    features = scales[:, None] * other[partner]
    for row in range(rows):
        x, y = features[own == row, 1:-1], (targets - features[:, [0, -1]] @ before[row, [0, -1]])[own == row]
        np.testing.assert_allclose(
            table[row, 1:-1], np.linalg.solve(x.T @ x + np.diag(penalties[row]), x.T @ y), atol=1e-3
        )
    assert (table[:, [0, -1]] == before[:, [0, -1]]).all()
    assert error == pytest.approx(np.square(targets - (features * table[own]).sum(1)).sum(), rel=1e-4)


def test_earp_u_with_equal_weights_predicts_as_earp_e():
    shared, personal = pr.EARP(variant="E").fit(TRAIN), pr.EARP(variant="U").fit(TRAIN)
    assert not np.allclose(predictions(shared), predictions(personal))
    (weight,) = shared.sentiment["pricing"].unique()
    personal.learned["user_vectors"][:, 0] = weight
    for name in ("user_vectors", "item_vectors"):
        personal.learned[name][:, 1:] = shared.learned[name][:, 1:]
    np.testing.assert_array_equal(predictions(personal), predictions(shared))


def test_llorma_averages_weighted_local_fits():
    train = TRAIN.without_unused()
    model = pr.LLORMA(rank=2, anchors=3, bandwidth=0.15, tolerance=0.0, sweeps=300).fit(train)
    found, (user, item, rating) = model.learned, (np.array(train.rows[name]) for name in ("user", "item", "rating"))
    units = found["user_vectors"] / np.linalg.norm(found["user_vectors"], axis=1, keepdims=True)
    distance = 2 / np.pi * np.arccos((units @ units[found["near_user"][0].argmax()]).clip(-1, 1))
    np.testing.assert_allclose(found["near_user"][0], np.maximum(0, 1 - (distance / 0.15) ** 2), atol=1e-3)

    weights = found["near_user"][:, user] * found["near_item"][:, item]
    p, q = (torch.tensor(found[name], requires_grad=True) for name in ("local_users", "local_items"))
    local = (p[:, user] * q[:, item]).sum(2)
    size = p[:, user].square().sum(2) + q[:, item].square().sum(2)
    (torch.tensor(weights) * ((torch.tensor(rating) - local) ** 2 + model.gamma * size)).sum().backward()
    assert max(p.grad.abs().max(), q.grad.abs().max()) < 0.01
    near = weights.sum(0) > 0
    expected = np.average(local.detach().numpy()[:, near], axis=0, weights=weights[:, near])
    np.testing.assert_allclose(predictions(model, train)[near], expected.clip(1, 5), atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_earp_m_finds_a_planted_effect_and_only_then_beats_biased_mf(seed):
    def compared(planted):
        split = planted.ratings.split(0.8, seed)
        best = pr.tune({"EARP": pr.EARP(biases=True), "MF": pr.BiasedMF()}, split, trials=12).best
        return best["EARP"].fit(split.train), pr.Runner().run(best, split).compare("MF", "EARP", "rmse").interval()

    planted = plant_ratings(seed=seed)
    model, lead = compared(planted)
    np.testing.assert_allclose(model.grades["mean"], planted.grade_means, rtol=0.05)
    centred = [
        table.sub(table.mean(axis=1), axis=0).to_numpy().ravel()
        for table in model.sentiment.align(planted.sentiment, "left")
    ]
    assert np.corrcoef(centred)[0, 1] > 0.7
    assert lead["low"] > 0
    assert compared(plant_ratings(seed=seed, expenditure_effect=0, relative_effect=0, grade_effect=0))[1]["low"] < 0


def test_the_mixture_on_quantiles_is_as_likely_as_one_on_all_the_data():
    data = pr.simulate_ratings(users=300)
    amounts, grades = data.rows[["expenditure"]].to_numpy(), pr.Grades.fit(data)
    mixture = GaussianMixture(5, covariance_type="spherical", n_init=3, tol=1e-5, max_iter=500, random_state=0)
    best = mixture.fit(amounts).score(amounts)
    mixture.means_, mixture.weights_, mixture.precisions_cholesky_ = (
        grades.means[:, None],
        grades.shares,
        1 / grades.deviations,
    )
    assert mixture.score(amounts) > best - 0.05
    np.testing.assert_allclose(grades.posterior(amounts[:, 0]), mixture.predict_proba(amounts), atol=1e-9)
    np.testing.assert_allclose(grades.posterior([np.nan])[0], grades.shares)


def test_pricing_and_spending_skip_what_was_not_recorded():
    data = ratings([("u", "a", 3, 10), ("u", "b", 3, 0), ("v", "a", 3, 30), ("w", "a", 3, None), ("v", "c", 3, 2000)])
    assert data.pricing.fillna(-1).to_dict() == {"a": 20, "b": -1, "c": 2000}
    assert data.spending.fillna(-1).to_dict() == {"u": 10, "v": 1015, "w": -1}
    assert scaled_pricing(data).tolist() == pytest.approx([0, np.log10(1010 / 20) / 2, 1])


def test_the_placebo_keeps_the_pricings_but_moves_them():
    real, fake = TRAIN.pricing.dropna(), TRAIN.shuffle_expenditure().pricing.dropna()
    np.testing.assert_allclose(sorted(fake), sorted(real))
    assert abs(real.corr(fake)) < 0.4


@each(RATERS)
def test_metrics_agree_with_scikit_learn_and_with_their_per_user_form(model):
    model, truth = model.but().fit(TRAIN), TEST.rows["rating"]
    expected = [metric(truth, predictions(model)) for metric in (root_mean_squared_error, mean_absolute_error)]
    assert pr.evaluate_ratings(model, TEST).tolist() == pytest.approx(expected)
    assert fit_and_measure(model, DATA.split()).mean().tolist() == pytest.approx(expected)
    assert expected[0] < 1.05 * truth.std()


def test_the_per_user_standard_error_agrees_with_a_bootstrap_of_users():
    model = pr.ItemMean()
    error = pr.contrast("", fit_and_measure(model, DATA.split())["rmse"]).error
    squares, user = (predictions(model) - TEST.rows["rating"]) ** 2, TEST.rows["user"]
    draws = np.random.default_rng(0).multinomial(len(DATA.users), np.ones(len(DATA.users)) / len(DATA.users), 3000)
    assert error == pytest.approx(np.std([np.average(squares, weights=draw[user]) ** 0.5 for draw in draws]), rel=0.1)


@each(RATERS)
def test_fits_depend_on_the_training_rows_alone_and_not_on_their_order(model, tmp_path):
    rebuilt = pr.Ratings.from_lines(TRAIN.to_frame().sample(frac=1, random_state=0), TRAIN.scale)
    first = model.but().fit(TRAIN)
    model.but().fit(TEST).fit(rebuilt).save(tmp_path / "model")
    np.testing.assert_array_equal(predictions(pr.load_model(tmp_path / "model")), predictions(first))


@each(RATERS)
def test_predictions_follow_the_scale(model):
    wide = replace(TRAIN, rows=TRAIN.rows.assign(rating=20 * TRAIN.rows["rating"]), scale=(20, 100))
    found = predictions(model.but().fit(wide))
    np.testing.assert_allclose(found, 20 * predictions(model.but().fit(TRAIN)))
    assert 20 <= found.min() <= found.max() <= 100


@each(RATERS)
def test_unknown_ids_fall_back_to_a_labelled_mean(model):
    model, rows = model.but().fit(TRAIN), TRAIN.to_frame()
    found = model.predict([3, "3", "new", "new"], [5, "new", "5", "new"])
    assert found["source"].tolist() == ["model", "user mean", "item mean", "overall mean"]
    means = [rows.query(condition)["rating"].mean() for condition in ("user == '3'", "item == '5'", "rating > 0")]
    assert found["prediction"][1:].tolist() == pytest.approx(means)
    assert pr.evaluate_ratings(model, ratings([(3, 5, 4, 1), ("new", 5, 4, 1)])).attrs["fallbacks"] == 1


@each(SPENDERS)
def test_odd_expenditures_give_a_finite_fit_or_name_the_cause(model):
    def with_spending(amounts):
        return pr.Ratings.from_lines(TRAIN.to_frame().assign(expenditure=amounts))

    with pytest.raises(pr.InputError, match="No expenditure is recorded"):
        model.but().fit(with_spending(0))
    one_business_without = with_spending(TRAIN.rows["expenditure"].mask(TRAIN.rows["item"] == 0))
    assert np.isfinite(predictions(model.but().fit(one_business_without))).all()
    if getattr(model, "variant", "") == "M":
        with pytest.raises(pr.InputError, match="1 distinct expenditures, too few for 5 grades"):
            model.but().fit(with_spending(30))
    assert np.isfinite(predictions(model.where_it_applies(grade_count=1).fit(with_spending(30)))).all()


@needs(data_folder() / WHISKY.name)
def test_whisky_matches_independent_runs():
    data = pr.load_dataset("whisky").k_core(5)
    assert data.summary().tolist()[:3] == pytest.approx([480, 1123, 17178], abs=3)
    assert data.rows["expenditure"].notna().mean() == pytest.approx(0.44, abs=0.01)
    assert data.users.str.fullmatch("[0-9a-f]{10}").all()
    results = pr.Runner().run(
        {"PMF": pr.PMF(rank=5), "BiasedMF": pr.BiasedMF(rank=5)}, lambda n: data.split(0.8, n), range(3)
    )
    assert (results.means("rmse")["rmse"] / 20 < 1.03 * np.array([0.317, 0.307])).all()
