from typing import ClassVar

import numpy as np
import pandas as pd

import pricerec_core as pr
from pricerec_core.experiments.grid_search import GridSearch
from pricerec_core.models.schedule import Schedule


def test_the_search_finds_the_top_of_a_hill_and_repeats_no_point():
    search, scores = GridSearch({"x": range(9), "y": range(9)}), {}
    for _ in range(14):
        point = tuple(search.ask().values())
        scores[point] = -np.square(np.subtract(point, (7, 2))).sum()
        search.tell(scores[point])
    assert (len(scores), max(scores, key=scores.get)) == (14, (7, 2))


def test_tuning_gives_equal_budgets_and_ignores_the_test_rows(small_split):
    models = {"BPR": pr.BPRMF(epochs=2), "EASE": pr.EASE(), "ItemPop": pr.ItemPop()}
    best, trials = pr.tune(models, small_split, trials=4)
    assert trials["label"].value_counts().to_dict() == {"BPR": 4, "EASE": 4, "ItemPop": 1}
    winner = trials[trials["label"] == "EASE"].nlargest(1, "validation ndcg@50").iloc[0]
    assert winner["best"] and repr(best["EASE"]) == repr(pr.EASE(**winner["settings"]))
    other_test = type(small_split)(small_split.train, small_split.validation, small_split.test.sample_users(9))
    pd.testing.assert_frame_equal(pr.tune(models, other_test, trials=4).trials, trials)


def test_a_best_point_on_the_edge_is_flagged(small_split):
    class Narrow(pr.EASE):
        search_space: ClassVar = {"penalty": (0.01, 0.1, 1.0)}

    trials = pr.tune({"m": Narrow(penalty=0.01)}, small_split).trials
    assert len(trials) == 3 and trials.loc[trials["best"], "on_edge"].tolist() == ["penalty"]


def test_no_search_ends_below_its_start_and_settings_that_diverge_are_passed_over(small_split):
    class Hopeless(pr.BPRMF):
        search_space: ClassVar = {"learning_rate": (1e-9, 1e-8, 1e37)}

    start = Hopeless(learning_rate=0.03, epochs=20)
    best, trials = pr.tune({"m": Hopeless(learning_rate=1e-9, epochs=2)}, small_split, starts={"m": start})
    assert repr(best["m"]) == repr(start)
    assert trials["validation ndcg@50"].isna().sum() == 1


def test_a_rating_model_that_diverges_in_one_trial_is_still_tuned():
    class Brittle(pr.PMF):
        def search_grids(self):
            return [{"gamma": (0.001, 0.08, 1.0)}]

        def learn(self, train):
            super().learn(train)
            self.P *= np.nan if self.gamma == 0.001 else 1

    best, trials = pr.tune({"m": Brittle()}, pr.simulate_ratings(users=30, items=60).split(0.8))
    assert trials["rmse"].isna().sum() == 1 and best["m"].gamma != 0.001


def test_a_trial_whose_short_run_is_outside_the_best_third_is_not_trained_in_full(small_split):
    runner = pr.Runner()
    trials = pr.tune({"m": pr.BPRMF(epochs=61, dim=8)}, small_split, 12, runner).trials
    pruned = trials.index[trials["validation ndcg@50"].isna()]
    assert len(pruned) and runner.trained == 2 * 12 - 1 - len(pruned)
    for trial in pruned:
        assert trials["short run"][trial] < trials["short run"][:trial].quantile(2 / 3)


def test_the_rate_falls_at_each_stall_and_the_third_ends_training():
    schedule, factors = Schedule(200, None, patience=2), []
    for epoch, score in enumerate([1, 2, 2, 1, 3, 3, 3, 3, 3, 9]):
        factors.append(schedule.factor(epoch))
        if schedule.should_stop_after(score):
            break
    np.testing.assert_allclose(factors, [1] * 4 + [0.1] * 3 + [0.01] * 2)
    assert schedule.best_epoch == 4


def test_a_settled_model_repeats_the_kept_epochs_without_validation_rows(small_split):
    model = pr.BPRMF(epochs=200, decay_at=None, patience=1, seed=3).fit(small_split.train, small_split.validation)
    assert len(model.history.cuts) == 2 and model.history.kept_epochs < len(model.history.loss) < 200
    assert model.settled().fit(small_split.train).scores("1").equals(model.scores("1"))
