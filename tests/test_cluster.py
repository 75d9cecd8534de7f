import importlib

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import pricerec_core as pr
from pricerec_core.experiments import cluster
from tests.test_runner import MODELS, Scripted

LOCAL = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


def stable(results):
    return results.table.drop(columns="seconds")


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, **LOCAL) as local:
        yield local.scheduler_address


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


def test_a_worker_runs_the_callers_class_and_not_its_own_older_copy(small_split, scheduler, tmp_path, monkeypatch):
    (tmp_path / "my_sign.py").write_text("def sign(): return 1")
    (tmp_path / "my_model.py").write_text(
        "import pricerec_core as pr, my_sign\n"
        "class Mine(pr.ItemPop):\n"
        "    def score_rows(self, users): return my_sign.sign() * super().score_rows(users)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Client(scheduler, set_as_default=False) as client:
        client.run(lambda: exec(f"import sys; sys.path.append({str(tmp_path)!r}); import my_model"))
    (tmp_path / "my_sign.py").write_text("def sign(): return -1")
    grid = {"mine": importlib.import_module("my_model").Mine(), "before the edit": pr.ItemPop()}
    there, here = (pr.Runner(scheduler=at).run(grid, small_split).means("ndcg@50") for at in (scheduler, None))
    assert there.equals(here) and here["ndcg@50"].is_unique


@pytest.mark.parametrize(("differs", "message"), [("package_code", "another version"), ("library_versions", "numpy=")])
def test_a_worker_with_other_code_or_libraries_is_refused(differs, message, small_split, scheduler, monkeypatch):
    monkeypatch.setattr(cluster, differs, lambda *_: "other")
    with pytest.raises(pr.InputError, match=message):
        pr.Runner(scheduler=scheduler).run({"m": pr.ItemPop()}, small_split)


def test_a_scheduler_without_workers_is_reported_and_waited_for_but_not_for_ever(small_split, caplog, monkeypatch):
    caplog.set_level("WARNING", "pricerec")
    monkeypatch.setattr(cluster, "_POLL", 0.1)
    with LocalCluster(n_workers=0, **LOCAL) as empty:
        runner = pr.Runner(scheduler=empty.scheduler_address)
        with monkeypatch.context() as patch, pytest.raises(pr.InputError, match="no workers for 0 s"):
            patch.setattr(cluster, "_PATIENCE", 0)
            runner.run({"m": pr.ItemPop()}, small_split)
        assert "has no workers" in caplog.text
        empty.scale(1)
        runner.run({"m": pr.ItemPop()}, small_split)
    assert runner.trained == 1


def test_searches_that_share_a_cluster_find_what_they_find_alone(small_split, scheduler, tmp_path):
    models = {"EASE": pr.EASE(), "KNN": pr.ItemKNN()}
    spread = pr.tune(models, small_split, 3, pr.Runner(tmp_path / "cluster", scheduler))
    pd.testing.assert_frame_equal(spread.trials, pr.tune(models, small_split, 3).trials)
