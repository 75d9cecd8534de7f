import os
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import pricerec_core as pr
from pricerec_core.experiments import source
from pricerec_core.experiments.runs import Run
from pricerec_core.experiments.tuning import next_point
from tests.helpers import python

MODELS = {"popular": pr.ItemPop(), "small": pr.PUP(epochs=2, dim=16), "large": pr.PUP(epochs=2), "ease": pr.EASE()}


class Scripted(pr.ItemPop):
    """Logs each fit to `log`, and fails in the way named by `fault` on the log's second fit."""

    log: str = ""
    fault: str = ""
    seed: int = 0

    def learn(self, train, validation):
        with Path(self.log).open("a") as file:
            file.write("x")
        if self.fault and Path(self.log).read_text() == "xx":
            os._exit(1) if self.fault == "die" else 1 / 0
        time.sleep(0.05)
        return super().learn(train, validation)


def stable(results):
    return results.table.drop(columns="seconds")


def test_the_table_has_a_row_a_run_and_says_where_it_came_from(small_split):
    results = pr.Runner().run(MODELS, small_split, seeds=[0, 1])
    row = results.table.set_index(["label", "seed"]).loc["large", 1]
    direct = pr.evaluate(pr.PUP(epochs=2, seed=1).fit(small_split.train, small_split.validation), small_split)
    assert results.per_user("large")[1].to_dict() == direct["ndcg@50"].to_dict()
    assert row["recall@100"] == pytest.approx(direct["recall@100"].mean())
    assert (row["model"], row["data"]) == ("PUP", small_split.fingerprint)
    assert '"epochs": 2' in row["settings"] and "numba=" in row["versions"] and row["seconds"] >= 0


def test_only_what_is_missing_is_trained(small_split):
    runner = pr.Runner()
    first = runner.run(MODELS, small_split, seeds=[0, 1])
    assert runner.trained == 6  # the two models without a seed run once
    pd.testing.assert_frame_equal(runner.run(MODELS, small_split, seeds=[0, 1]).table, first.table)
    assert runner.trained == 6
    for model, split in [
        (pr.PUP(epochs=3), small_split),
        (MODELS["large"], small_split.shuffle_prices()),
        (MODELS["large"], small_split.leak_negatives()),
    ]:
        runner.run({"changed": model}, split)
    assert runner.trained == 9


def test_changing_a_notebooks_class_or_its_helper_retrains_it(small_split):
    def trained(helper, method):
        cell = {"pr": pr, "__name__": "__main__"}
        code = f"""
            def helper(scores): return {helper}
            class Mine(pr.ItemPop):
                def score_rows(self, users): return {method}
        """
        exec(textwrap.dedent(code), cell)
        runner = pr.Runner()
        runner.run({"mine": cell["Mine"]()}, small_split)
        return runner.trained

    plain = "helper(super().score_rows(users))"
    versions = [
        ("scores", plain),
        ("scores", plain),
        ("-scores", plain),
        ("scores", f"2 * {plain}"),
        ("scores", f"3 * {plain}"),
    ]
    assert [trained(*version) for version in versions] == [1, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("file", "edit", "retrained"),
    [
        ("training/kernel.py", "X = 1", {pr.PUP}),
        ("models/neighbours.py", "X = 1", {pr.EASE}),
        ("metrics/ranking.py", "X = 1", {pr.PUP, pr.EASE}),
        ("metrics/rating.py", "X = 1", {pr.PMF}),
        ("training/kernel.py", "# a comment", set()),
        ("plots.py", "X = 1", set()),
    ],
)
def test_an_edit_retrains_just_the_models_that_it_can_affect(file, edit, retrained, small_split, monkeypatch):
    splits = {pr.PUP: small_split, pr.EASE: small_split, pr.PMF: pr.simulate_ratings(users=20).split()}
    before, read = {kind: Run(kind(), split).key for kind, split in splits.items()}, Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + edit.encode() * (path == source.PACKAGE / file))
    monkeypatch.setattr(source, "_read_module", source._read_module.__wrapped__)
    assert {kind for kind in before if Run(kind(), splits[kind]).key != before[kind]} == retrained


def test_a_killed_process_leaves_only_finished_runs(tmp_path):
    script = f"""
        import pricerec_core as pr
        from tests.test_runner import Scripted
        runner = pr.Runner()
        model = Scripted(log={str(tmp_path / "log")!r}, fault="die")
        runner.run({{"m": model}}, pr.simulate_purchases(30, 30).split(), range(3))
        print(runner.trained)
    """
    killed, resumed = (python(textwrap.dedent(script)) for _ in range(2))
    assert (killed.returncode, resumed.stdout) == (1, "2\n")


def test_a_failed_write_is_never_read(small_split, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pd.DataFrame, "to_parquet", lambda self, path, **_: (path.write_text("half"), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            pr.Runner().run({"m": pr.ItemPop()}, small_split)
    runner = pr.Runner()
    runner.run({"m": pr.ItemPop()}, small_split)
    assert runner.trained == 1


def test_two_runners_that_share_a_cache_train_each_run_once(small_split, tmp_path):
    grid = {"m": Scripted(log=str(tmp_path / "log"))}
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: pr.Runner().run(grid, small_split, range(4)), "12")
    pd.testing.assert_frame_equal(first.table, second.table)
    assert (tmp_path / "log").read_text() == "xxxx"


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_gives_the_serial_table_even_if_a_worker_dies(small_split, scheduler, tmp_path):
    grid = MODELS | {"fatal": Scripted(log=str(tmp_path / "log"), fault="die"), "torch": pr.GCMC(epochs=2)}
    (tmp_path / "log").write_text("x")
    spread = pr.Runner(tmp_path / "cluster", scheduler).run(grid, small_split, range(2))
    assert len((tmp_path / "log").read_text()) >= 4, "the fit that died was run again"
    pd.testing.assert_frame_equal(stable(spread), stable(pr.Runner().run(grid, small_split, range(2))))


def test_a_failure_on_the_cluster_keeps_the_other_runs(small_split, scheduler, tmp_path):
    (tmp_path / "log").write_text("x")
    with pytest.raises(ZeroDivisionError):
        pr.Runner(scheduler=scheduler).run(
            {"bad": Scripted(log=str(tmp_path / "log"), fault="raise")} | MODELS, small_split
        )
    runner = pr.Runner()
    runner.run(MODELS, small_split)
    assert runner.trained == 0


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
