from typing import ClassVar

import numpy as np
import pandas as pd

import pricerec_core as pr
from pricerec_core.experiments.tuning import next_point


def test_the_search_climbs_to_the_top_of_a_hill():
    scores = {}
    for _ in range(12):
        point = next_point([9, 9], scores)
        scores[point] = -np.square(np.subtract(point, (7, 3))).sum()
    assert (len(scores), max(scores, key=scores.get)) == (12, (7, 3))


def test_every_setting_is_tried_early():
    scores = {}
    for trial in range(4):
        scores[next_point([11, 9, 3], scores)] = trial
    assert (np.ptp(list(scores), axis=0) > 0).all()


def test_tuning_gives_equal_budgets_and_ignores_the_test_rows(small_split):
    models = {"BPR": pr.BPRMF(epochs=2), "EASE": pr.EASE(), "ItemPop": pr.ItemPop()}
    best, trials = pr.tune(models, small_split, trials=4)
    assert trials["label"].value_counts().to_dict() == {"BPR": 4, "EASE": 4, "ItemPop": 1}
    winner = trials[trials["label"] == "EASE"].nlargest(1, "validation ndcg@50").iloc[0]
    assert winner["best"] and best["EASE"].penalty == winner["settings"]["penalty"]
    other_test = type(small_split)(small_split.train, small_split.validation, small_split.test.sample_users(9))
    pd.testing.assert_frame_equal(pr.tune(models, other_test, trials=4).trials, trials)


def test_a_best_point_on_the_edge_is_flagged(small_split):
    class Narrow(pr.EASE):
        search_space: ClassVar = {"penalty": (0.01, 0.1, 1.0)}

    trials = pr.tune({"m": Narrow()}, small_split).trials
    assert trials.loc[trials["best"], "on_edge"].tolist() == ["penalty"]
