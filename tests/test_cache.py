"""The cache may miss, but must never answer with the score of other code."""

import textwrap
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import pricerec_core as pr
from tests.helpers import python

RUN = """
    import importlib, pathlib, pricerec_core as pr
    split = pr.simulate_purchases(60, 200).split("per-user")
    def run(model):
        runner = pr.Runner()
        print(runner.run({"m": model}, split).means("ndcg@50").iloc[0, 0], runner.trained)
    def edit(name, old, new):
        path = pathlib.Path("pricerec_core", name)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
"""


def session(folder, script):
    """The score and the number of runs trained, for each `run` of a new process in a copy of the package."""
    done = python(textwrap.dedent(RUN) + textwrap.dedent(script), cwd=folder)
    assert done.returncode == 0, done.stderr
    return [(float(score), int(trained)) for score, trained in map(str.split, done.stdout.splitlines())]


def trained(model, split):
    runner = pr.Runner()
    runner.run({"m": model}, split, seeds=[0, 1])
    return runner.trained


def test_an_edit_to_a_file_that_a_kernel_uses_is_compiled_and_retrained(package_copy):
    """numba by itself would notice only the first edit, which is to the file of the kernel."""
    session(
        package_copy,
        """
        edit("kernels/simd.py", "LANES, TILE =", "SIGN = +1\\nLANES, TILE =")
        edit("kernels/top_items.py", "import numpy as np", "import numpy as np; from .simd import SIGN")
        edit("kernels/top_items.py", "= _ordered(bits[row, item]),", "= SIGN * _ordered(bits[row, item]),")
        """,
    )
    (before,) = session(package_copy, "run(pr.ItemPop()); edit('kernels/simd.py', 'SIGN = +1', 'SIGN = -1 * 1')")
    (after,) = session(package_copy, "run(pr.ItemPop())")
    assert after[0] < before[0] and after[1] == 1


def test_reloaded_code_is_never_answered_from_the_cache_nor_stored_in_it(package_copy):
    script = """
        from pricerec_core.models import popularity
        run(popularity.ItemPop())
        edit("models/popularity.py", "return np.tile", "return -np.tile")
        run(popularity.ItemPop())  # edited, but the old code is still loaded
        run(importlib.reload(popularity).ItemPop())
        edit("models/popularity.py", "return -np.tile", "return np.tile")
        importlib.reload(pr.loaded_code)
        run(popularity.ItemPop())  # the file is as it was, but the edited code is loaded
    """
    first, not_reloaded, reloaded, file_restored = session(package_copy, script)
    assert first[0] == not_reloaded[0] > reloaded[0] == file_restored[0]

    script = """
        run(pr.ItemPop())
        pr.ItemPop.score_rows = lambda self, users: -self.buyers[None].repeat(len(users), 0)
        run(pr.ItemPop())
        edit("models/popularity.py", "An item's score", "The score of an item")
        edit("plots.py", "BLUE, ORANGE, GREY =", "WHITE = 1\\nBLUE, ORANGE, GREY =")
    """
    restarted, patched = session(package_copy, script)
    assert restarted == (first[0], 0) and patched == (reloaded[0], 1)
    assert session(package_copy, "run(pr.ItemPop())") == [restarted], "docstrings and plots decide no result"


def test_another_version_of_a_numeric_library_retrains(small_split, monkeypatch):
    assert [trained(pr.ItemPop(), small_split) for _ in range(2)] == [1, 0]
    monkeypatch.setattr(np, "__version__", "2.4.999")
    assert trained(pr.ItemPop(), small_split) == 1


def test_a_users_class_follows_any_edit_to_its_helpers(small_split):
    helpers = [partial(np.multiply, 1)]

    class Mine(pr.ItemPop):
        def score_rows(self, users):
            return helpers[0](super().score_rows(users))

    before = pr.Runner().run({"m": Mine()}, small_split).per_user("m")
    helpers[0] = partial(np.multiply, -1)
    assert not pr.Runner().run({"m": Mine()}, small_split).per_user("m").equals(before)
    assert trained(Mine(), small_split) == 1, "seeds that change nothing still share a run"


def test_a_users_class_is_cached_under_the_version_that_it_declares(small_split):
    class Mine(pr.ItemPop):
        bend: object = None

        cache_version: ClassVar = 1

    class Child(Mine):
        pass

    class VersionedChild(Mine):
        cache_version: ClassVar = "a"

    models = [Mine(), Child(), VersionedChild(), Mine(bend=np.sqrt)]
    assert [trained(model, small_split) for model in models] == [1, 1, 1, 1]
    assert [trained(model, small_split) for model in models] == [0, 1, 0, 1]
    Mine.cache_version = 2
    assert [trained(model, small_split) for model in models] == [1, 1, 1, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:900] + b"junk" + data[904:]]
)
def test_a_damaged_file_is_trained_again(damage, small_split, tmp_path):
    first = pr.Runner().run({"m": pr.ItemPop()}, small_split)
    (file,) = (tmp_path / "cache").rglob("*.parquet")
    file.write_bytes(damage(file.read_bytes()))
    pd.testing.assert_frame_equal(pr.Runner().run({"m": pr.ItemPop()}, small_split).runs["m"][0], first.runs["m"][0])
    assert trained(pr.ItemPop(), small_split) == 0


def test_a_cache_that_cannot_be_written_loses_no_result(small_split, tmp_path, caplog):
    caplog.set_level("WARNING", "pricerec")
    (tmp_path / "a file").touch()
    results = pr.Runner(tmp_path / "a file").run({"m": pr.ItemPop()}, small_split)
    assert len(results.per_user("m")) and "not cached" in caplog.text
