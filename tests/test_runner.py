import os
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar

import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core import processes
from pricerec_core.experiments import runner
from tests.helpers import python

MODELS = {"popular": pr.ItemPop(), "small": pr.PUP(epochs=2, dim=16), "large": pr.PUP(epochs=2), "ease": pr.EASE()}


class Scripted(pr.ItemPop):
    """Logs each fit to `log`, and fails in the way named by `fault` on the log's second fit."""

    log: str = ""
    fault: str = ""
    seed: int = 0

    cache_version: ClassVar = 1

    def learn(self, train, validation):
        with Path(self.log).open("a") as file:
            file.write("x")
        if self.fault and Path(self.log).read_text() == "xx":
            os._exit(1) if self.fault == "die" else 1 / 0
        time.sleep(0.05)
        return super().learn(train, validation)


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


def test_long_runs_train_in_other_processes_and_give_the_same_results(small_split, tmp_path, monkeypatch):
    models = MODELS | {"torch": pr.GCMC(epochs=2)}
    here = pr.Runner(tmp_path / "here").run(models, small_split)
    monkeypatch.setattr(runner, "_LONG_RUN", 0)
    monkeypatch.setattr(processes, "cpu_count", lambda: 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(pr.PUP, "learn", None)  # so that it cannot train in this process
    side_by_side = pr.Runner(tmp_path / "side by side")
    there = side_by_side.run(models, small_split)
    for label in models:
        pd.testing.assert_frame_equal(there.per_user(label), here.per_user(label))
    assert side_by_side.trained == len(list(tmp_path.glob("side by side/runs/*.parquet"))) == 5


def test_two_runners_that_share_a_cache_train_each_long_run_once(small_split, monkeypatch):
    monkeypatch.setattr(runner, "_LONG_RUN", 0)
    monkeypatch.setattr(processes, "cpu_count", lambda: 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    grid, runners = {"m": pr.BPRMF(epochs=2)}, [pr.Runner(), pr.Runner()]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda each: each.run(grid, small_split, range(4)), runners)
    assert sum(each.trained for each in runners) == 4
    pd.testing.assert_frame_equal(first.table, second.table)
