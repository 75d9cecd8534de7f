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
from pricerec_core.data import amazon_games
from pricerec_core.data.datasets import WHISKY
from pricerec_core.data.grades import scaled_pricing
from pricerec_core.data.simulate import plant_ratings
from pricerec_core.kernels.least_squares import Regressions, Side, solve_rows
from pricerec_core.metrics.rating import measure_run
from pricerec_core.models import earp
from pricerec_core.models.rater import observed
from pricerec_core.storage import data_folder
from tests.helpers import CUDA, exported, needs

DATA = pr.simulate_ratings(users=80, items=70, ratings_per_user=20).drop_expenditure(0.3)
TRAIN, TEST = DATA.split()
EARPS = [pr.EARP(variant=variant, biases=biases) for variant in "EUM" for biases in (False, True)]
PAPERS_EARP = pr.EARP(**pr.EARP.published_settings)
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


def earp_objective(model, train):
    """earp.py's own objective, in float64, and the tensors that it is differentiated by."""
    values = {name: value for name, value in vars(model.theta).items() if value is not None}
    tensors = {name: torch.tensor(value).double() for name, value in values.items()}
    if model.variant == "E":
        tensors["W"] = tensors["W"][:1]
    learned = [value.requires_grad_() for name, value in tensors.items() if name not in ("D", "mean")]
    theta = earp.Parameters(**tensors | {"W": tensors["W"].expand(len(train.users), -1)})
    user, item, rating = map(torch.tensor, observed(train))
    return earp.objective(model, theta, user, item, rating), learned


def objective(model, train):
    """The model's objective from its docstring, in float64, and the tensors that it learns."""
    if isinstance(model, pr.EARP):
        return earp_objective(model, train)
    user, item, rating = map(torch.tensor, observed(train))
    spent = torch.tensor(train.rows["expenditure"].to_numpy())
    pricing, learned, penalties = torch.tensor(scaled_pricing(train))[item], [], []

    def free(values, strength, rows=None, weights=1.0):
        """A learned table. Its penalty counts once for each of `rows`, or once."""
        learned.append(torch.tensor(values).double().requires_grad_())
        squares = learned[-1].reshape(len(values), -1).square().sum(1)
        per_rating = rows is not None and model.penalise == "rating"
        penalties.append(strength * (weights * squares[rows] if per_rating else squares).sum())
        return learned[-1]

    guess, weights = 0, 1.0
    if isinstance(model, pr.BiasedMF):
        guess = rating.mean() + free(model.user_bias, model.bias_penalty, user)[user]
        guess = guess + free(model.item_bias, model.bias_penalty, item)[item]
    if isinstance(model, pr.CoMF):
        known, logs = ~spent.isnan(), spent[~spent.isnan()].log()
        weights = torch.cat([torch.ones(len(user)), torch.full([len(logs)], model.expenditure_weight)])
        user, item = torch.cat([user, user[known]]), torch.cat([item, item[known] + len(train.items)])
        rating = torch.cat([rating, 5 * (logs - logs.min()) / (logs.max() - logs.min())])
    p, q = free(model.P, model.gamma, user, weights)[user], free(model.Q, model.gamma, item, weights)[item]
    guess = guess + (p * q).sum(1)
    if isinstance(model, pr.CPMF):
        guess = guess * (1 - (torch.tensor(model.cost)[user] - pricing) ** 2)
    if isinstance(model, pr.RatingFM):
        shared = free(np.r_[model.w, model.z], model.gamma)
        guess = guess + pricing * (shared[0] + (p + q) @ shared[1:])
    corrected = guess[: len(train)].detach() + float(model.correction)
    np.testing.assert_allclose(corrected.clip(1, 5), predictions(model, train), atol=1e-4)
    return (weights * (rating - guess) ** 2).sum() + sum(penalties), learned


@pytest.mark.parametrize(
    ("penalise", "penalty"), [("vector", 0.5 * (5 + 25) + 2 * 1.25), ("rating", 0.5 * (10 + 25) + 2 * 2.5)]
)
def test_earps_prediction_and_objective_on_a_worked_example(penalise, penalty):
    P, Q, W, D = [[1, 2]], [[0, 3], [4, 0]], [[0.5, 1]], [[0.8, 0.2], [0, 1]]
    theta, i, j = earp.Parameters(*map(np.array, (P, Q, W, D, 99))), np.array([0, 0]), np.array([0, 1])
    assert earp.predict(theta, i, j).tolist() == pytest.approx([6 + 0.6, 4 + 1])
    found = earp.objective(pr.EARP(gamma=0.5, beta=2, penalise=penalise), theta, i, j, np.array([5, 3]))
    assert found == pytest.approx(1.6**2 + 2**2 + penalty)


@each([model for model in RATERS if isinstance(model, pr.PMF)])
@pytest.mark.parametrize("device", ["cpu:0", CUDA])
def test_plain_torch_finds_what_the_kernel_finds(model, device):
    fast, plain = (model.but(device=name, sweeps=5, tolerance=0).fit(TRAIN) for name in ("cpu", device))
    np.testing.assert_allclose(plain.objective, fast.objective, rtol=1e-4)
    np.testing.assert_allclose(predictions(plain), predictions(fast), atol=2e-3)


@each(FACTORED)
@pytest.mark.parametrize("penalties", [{}, {"penalise": "vector", "gamma": 2.0, "beta": 3.0, "bias_penalty": 1.0}])
def test_the_objective_never_rises_and_its_gradient_vanishes(model, penalties):
    model, train = model.where_it_applies(rank=3, tolerance=0.0, **penalties), TRAIN.without_unused()

    def value_and_slope(sweeps):
        fitted = model.but(sweeps=sweeps).fit(train)
        value, learned = objective(fitted, train)
        assert fitted.objective[-1] == pytest.approx(value.item(), rel=1e-4)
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
        Regressions(side, table, other, side.arrange(targets), 1, penalties, side.arrange(scales) if scaled else None)
    )
    features = scales[:, None] * other[partner]
    for row in range(rows):
        x, y = features[own == row, 1:-1], (targets - features[:, [0, -1]] @ before[row, [0, -1]])[own == row]
        np.testing.assert_allclose(
            table[row, 1:-1], np.linalg.solve(x.T @ x + np.diag(penalties[row]), x.T @ y), atol=1e-3
        )
    assert (table[:, [0, -1]] == before[:, [0, -1]]).all()
    assert error == pytest.approx(np.square(targets - (features * table[own]).sum(1)).sum(), rel=1e-4)


@pytest.mark.parametrize("variant", "EUM")
def test_each_variant_fits_ratings_made_by_its_own_rule_and_a_simpler_one_does_not(variant):
    rng, train = np.random.default_rng(0), pr.simulate_ratings(users=60, items=100, ratings_per_user=150)
    D = pr.EARP(variant=variant).fit(train).positioning.to_numpy()
    W = np.full((60, 1), 0.9) if variant == "E" else rng.uniform(-1, 1, (60, D.shape[1]))
    user, item, _ = observed(train)
    made = replace(train, rows=train.rows.assign(rating=3 + (W[user] * D[item]).sum(1)))
    settings = {"rank": 1, "penalise": "vector", "gamma": 1e-3, "beta": 1e-3, "tolerance": 0, "sweeps": 100}
    settings["corrected"] = False
    model = pr.EARP(variant=variant, **settings).fit(made)
    assert pr.evaluate_ratings(model, made)["rmse"] < 0.01
    if variant == "E":
        assert model.sentiment["pricing"].nunique() == 1
    else:
        simpler = pr.EARP(variant="E" if variant == "U" else "U", **settings).fit(made)
        assert pr.evaluate_ratings(simpler, made)["rmse"] > 0.05


@each([model for model in RATERS if isinstance(model, pr.PMF)])
def test_it_beats_the_user_and_item_means_where_tastes_differ(model):
    train, test = pr.simulate_ratings(users=300, items=150, ratings_per_user=80).split()
    error, *means = (
        pr.evaluate_ratings(each.but().fit(train), test)["rmse"] for each in (model, pr.UserMean(), pr.ItemMean())
    )
    assert error < 0.9 * min(means)


@each(SPENDERS)
def test_expenditures_change_its_predictions(model):
    real, shuffled = (predictions(model.but().fit(train)) for train in (TRAIN, TRAIN.shuffle_expenditure()))
    assert np.abs(real - shuffled).max() > 0.01


def test_the_means_on_a_worked_example():
    train = ratings([("u", "a", 1, 0), ("u", "b", 2, 0), ("v", "a", 5, 0)])
    assert pr.UserMean().fit(train).predict(["u", "v"], ["a", "b"])["prediction"].tolist() == [1.5, 5]
    assert pr.ItemMean().fit(train).predict(["u", "v"], ["a", "b"])["prediction"].tolist() == [3, 2]


def test_llorma_averages_weighted_local_fits():
    train = TRAIN.without_unused()
    model = pr.LLORMA(rank=2, anchors=3, bandwidth=0.15, tolerance=0.0, sweeps=300, corrected=False).fit(train)
    found, (user, item, rating) = model.learned, (np.array(train.rows[name]) for name in ("user", "item", "rating"))
    units = found["P"] / np.linalg.norm(found["P"], axis=1, keepdims=True)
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


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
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
    assert measure_run(model, DATA.split()).mean().tolist() == pytest.approx(expected)


def test_the_per_user_standard_error_agrees_with_a_bootstrap_of_users():
    model = pr.ItemMean().fit(TRAIN)
    error = pr.contrast("", measure_run(model, DATA.split())["rmse"]).error
    squares, user = (predictions(model) - TEST.rows["rating"]) ** 2, TEST.rows["user"]
    draws = np.random.default_rng(0).multinomial(len(DATA.users), np.ones(len(DATA.users)) / len(DATA.users), 3000)
    assert error == pytest.approx(np.std([np.average(squares, weights=draw[user]) ** 0.5 for draw in draws]), rel=0.1)


@each(RATERS)
def test_fits_depend_on_the_training_rows_alone_and_not_on_their_order(model, tmp_path):
    rebuilt = pr.Ratings.from_lines(TRAIN.to_frame().sample(frac=1, random_state=0), TRAIN.scale)
    first = model.but().fit(TRAIN)
    model.but().fit(TEST).fit(rebuilt).save(tmp_path / "model")
    np.testing.assert_array_equal(predictions(pr.load_model(tmp_path / "model")), predictions(first))


@each([*RATERS, PAPERS_EARP])
@pytest.mark.parametrize(("stretch", "shift"), [(25, -25), (1, -3), (1, -9)])
def test_predictions_follow_the_scale(model, stretch, shift):
    lines = TRAIN.to_frame().eval(f"rating = {stretch} * rating + {shift}")
    lowest, highest = stretch + shift, 5 * stretch + shift
    found = predictions(model.but().fit(pr.Ratings.from_lines(lines, (lowest, highest))))
    np.testing.assert_allclose(found, stretch * predictions(model.but().fit(TRAIN)) + shift, atol=1e-9)
    assert lowest <= found.min() <= found.max() <= highest


@each(RATERS)
def test_no_model_predicts_too_low(model):
    train, test = pr.simulate_ratings(users=400, items=200, ratings_per_user=40).split(0.6)
    assert abs(predictions(model.but().fit(train), test).mean() - test.rows["rating"].mean()) < 0.03


@each(EARPS)
@pytest.mark.parametrize("penalise", ["vector", "rating"])
def test_earps_gradient_is_autograds(model, penalise):
    train = TRAIN.without_unused()
    model = model.but(penalise=penalise, sweeps=1).fit(train)
    value, learned = earp_objective(model, train)
    found = earp.gradient(model, model.theta, *observed(train))
    for ours, theirs in zip(found.values(), torch.autograd.grad(value, learned), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_the_papers_descent_goes_down_and_stops_before_it_overfits():
    stopped = PAPERS_EARP.but().fit(TRAIN)
    assert (np.diff(stopped.objective) < 0).all()
    assert stopped.objective[-1] == pytest.approx(earp_objective(stopped, TRAIN.without_unused())[0].item())
    rivals = [PAPERS_EARP.but(solver="least squares").fit(TRAIN), pr.ItemMean().fit(TRAIN)]
    assert rivals[0].objective[-1] < stopped.objective[-1]
    assert all(pr.evaluate_ratings(stopped, TEST)["rmse"] < pr.evaluate_ratings(each, TEST)["rmse"] for each in rivals)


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


@needs(data_folder() / amazon_games.FILES[0].name)
def test_amazon_games_has_the_known_counts_and_list_prices():
    data = pr.load_dataset("amazon-games").k_core(5)
    assert data.summary().tolist()[:3] == [20_972, 8_752, 199_708]
    assert data.has_list_prices and not DATA.has_list_prices
