"""The settings that each profile gives to the models."""

import json
import shutil
from functools import partial

import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.experiments.checks import assert_personal
from pricerec_core.experiments.final_round import final_round
from pricerec_core.storage import published_folder


@pytest.fixture
def study(tmp_path):
    def study(profile, kind="purchases"):
        return pr.Study(
            "any",
            f"simulated-{kind}",
            profile,
            str(tmp_path),
            {"users": 80 if kind == "purchases" else 20, "items": 80},
            kind=kind,
        )

    return study


def test_the_full_profile_returns_the_trial_that_is_best_on_validation_rows(study):
    study = study("full")
    split = study.split("per-user")
    (best,) = study.tuned({"EASE": pr.EASE()}, split).values()
    trials = pd.read_csv(study.folder / "tuning.csv")
    assert len(trials) == len(pr.EASE.search_space["penalty"]) and trials["settings"].is_unique

    def score(penalty):
        return pr.evaluate(pr.EASE(penalty=penalty).fit(split.train), split, 50, on="validation")["ndcg@50"].mean()

    assert score(best.penalty) == pytest.approx(trials["validation ndcg@50"].max())
    assert score(best.penalty) == max(map(score, pr.EASE.search_space["penalty"])) > score(pr.EASE().penalty)


def test_a_stored_search_is_not_repeated_unless_it_was_asked_something_else(study, tmp_path):
    def search(model, trials=3):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        each = study("full")
        each.profile = each.profile._replace(trials=trials, training={"epochs": 3})
        return repr(each.tuned({"m": model}, each.split("per-user"))["m"]), each.runner.trained

    first, again = search(pr.BPRMF()), search(pr.BPRMF())
    assert again == (first[0], 0) and first[1] == 3
    assert (search(pr.BPRMF(dim=8))[1], search(pr.BPRMF(), trials=4)[1]) == (3, 4)


def test_each_repeat_of_a_rating_experiment_is_tuned_on_its_own_training_rows(study):
    study = study("full", "ratings")
    study.seeds, study.profile, split = range(2), study.profile._replace(trials=3), partial(study.data.split, 0.8)
    tuned = study.tuned({"MF": pr.BiasedMF()}, split)
    used = study.run(tuned, split).table["settings"].map(json.loads)
    scores = pd.read_csv(study.folder / "tuning.csv").groupby("split")["rmse"]
    for seed in study.seeds:
        alone = pr.tune({"MF": pr.BiasedMF()}, split(seed), 6, starts={"MF": pr.BiasedMF()})
        assert used[seed] == alone.best["MF"].but(seed=seed).get_params()
        assert scores.get_group(seed).tolist() == pytest.approx(alone.trials["rmse"].tolist())
    assert scores.first().is_unique


@pytest.mark.parametrize("name", ["BPRMF", "PaDQ", "FM", "DeepFM", "GCMC", "NGCF", "PUP"])
@pytest.mark.parametrize("profile", ["full", "paper", "authors"])
def test_as_published_means_the_papers_settings_and_its_200_epochs(name, profile, study):
    other = {"learning_rate": 0.3, "weight_decay": 1.0, "batch_size": 7, "epochs": 1, "quantization": "rank"}
    (model,) = study(profile).published({name: getattr(pr, name)().where_it_applies(**other)}).values()
    assert (model.dim, model.learning_rate, model.batch_size, model.epochs) == (64, 0.01, 1024, 200)
    assert (model.weight_decay, model.decay_at, model.patience) == (5e-8, (0.2, 0.4), None)
    assert model.get_params().get("quantization", "uniform") == "uniform"
    assert model.get_params().get("attribute_scale", 1) == model.get_params().get("linear_scale", 1) == 1


def test_the_paper_profile_gives_earp_the_published_settings(study):
    (model,) = study("paper", "ratings").tuned({"M": pr.EARP(gamma=1, beta=1, grade_count=2)}, None).values()
    assert (model.penalise, model.solver, model.corrected) == ("vector", "gradient descent", False)
    assert (model.gamma, model.beta, model.grade_count) == (0.08, 0.1, 5)


@pytest.mark.parametrize("model", [pr.ItemPop(), pr.PUP(learning_rate=1e-9, use_price=False)])
def test_the_notebooks_check_fails_for_best_sellers_and_for_an_untrained_model(model):
    with pytest.raises(AssertionError, match=r"best sellers: bad$"):
        assert_personal({"good": pr.PUP(epochs=6), "bad": model})


def test_the_best_of_some_settings_is_chosen_on_validation_rows(study, small_split):
    candidates = [pr.EASE(penalty=penalty) for penalty in (0.01, 30, 1e6)]
    scores = [pr.evaluate(each.but().fit(small_split.train), small_split, 50, "validation") for each in candidates]
    best = pd.Series([found["ndcg@50"].mean() for found in scores]).idxmax()
    assert best != 0 and study("full").best_of(candidates, small_split) is candidates[best]


def test_a_user_who_was_filtered_out_is_not_called_unknown():
    study = pr.Study("any", "simulated-purchases", reading={"users": 200, "items": 2000, "purchases_per_user": 30})
    study.data = study.everything.sample_users(20)
    with pytest.raises(pr.InputError, match=r"is in the data, .* quick profile's sample"):
        study.pick_user(study.everything.users.difference(study.data.users)[0])


def test_no_experiment_replaces_a_published_result_unless_it_is_sent_there():
    assert not pr.Study("02_cwtp_entropy", "complete-journey", "full").folder.is_relative_to(published_folder())


def test_only_a_profile_that_searches_lets_deepfm_take_the_settings_of_a_better_fm(study, small_split):
    tuned = {"FM": pr.FM(batch_size=64), "DeepFM": pr.DeepFM(epochs=1, learning_rate=1e-9)}
    best = final_round(study("full"), tuned, small_split)["DeepFM"]
    schedule = {"decay_at": best.decay_at, "patience": best.patience}
    assert best.get_params() == pr.DeepFM.like(tuned["FM"]).but(**schedule).get_params()
    for profile in ("quick", "paper"):
        assert final_round(study(profile), tuned, small_split)["DeepFM"] is tuned["DeepFM"]


def test_the_final_round_trains_to_the_end_a_winner_that_stopped_too_soon(study, small_split):
    hasty = pr.BPRMF(epochs=20, batch_size=64, learning_rate=0.003, decay_at=(0.05, 0.05), patience=1)
    tuned = {"FM": pr.FM(epochs=1), "DeepFM": pr.DeepFM(epochs=1), "BPR-MF": hasty, "EASE": pr.EASE()}
    best = final_round(study("full"), tuned, small_split)
    assert best["BPR-MF"].get_params() == hasty.but(decay_at=(0.8, 0.9), patience=None).get_params()
    assert best["EASE"] is tuned["EASE"]
