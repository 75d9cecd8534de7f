"""Read-only installs, forked processes and threads."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import pricerec_core as pr
from pricerec_core.kernels import top_items
from tests.helpers import ROOT, python

FIT = """
    import pricerec_core as pr
    purchases, ratings = pr.simulate_purchases(2000, 2000), pr.simulate_ratings(users=200, items=100)
    def fit(name):
        if name == "EARP":
            return pr.EARP().fit(ratings).theta.W.sum()
        return getattr(pr, name)(epochs=2).fit(purchases).scores("1").to_numpy().round(2).sum()
"""


def run(script, cwd=ROOT, **environment):
    two_threads = {"OMP_NUM_THREADS": "2", "NUMBA_NUM_THREADS": "2"}
    command = [sys.executable, "-c", script]
    # The limit turns a hang into a failure.
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | two_threads | environment, capture_output=True, timeout=400
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_a_model_opens_and_serves_where_nothing_can_be_written(package_copy, small_split, tmp_path):
    model = pr.DeepFM(epochs=1).fit(small_split.train)
    model.save(package_copy / "shop.model")
    # Files in the way of the cache folders stop even root, whom permissions would not.
    for source in package_copy.rglob("__init__.py"):
        source.with_name("__pycache__").touch()
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package_copy / "shop.model"))
    script = "import pricerec_core as pr; print(pr.load_model('shop.model').recommend('1')['item'].tolist())"
    assert run(script, package_copy, **blocked) == f"{model.recommend('1')['item'].tolist()}\n"


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")
def test_a_forked_pool_fits_as_its_parent_did():
    script = """
    import multiprocessing, numpy
    names = ["PUP", "GCMC", "EARP"]
    here = list(map(fit, names))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        numpy.testing.assert_allclose(pool.map_async(fit, names).get(300), here, rtol=1e-3)
    """
    run(textwrap.dedent(FIT + script))


def test_two_threads_fit_at_once_under_the_threading_layer_of_macos():
    script = """
    import numba
    from concurrent.futures import ThreadPoolExecutor
    names = ["PUP", "PUP", "EARP", "PUP"]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fit, names)) == list(map(fit, names))
    print(numba.threading_layer())
    """
    assert run(textwrap.dedent(FIT + script), NUMBA_THREADING_LAYER="workqueue") == "workqueue\n"


def test_overlapping_rankings_give_blas_its_threads_back(monkeypatch):
    monkeypatch.setattr(top_items, "_SMALL_BLOCK", 1)
    monkeypatch.setattr(top_items, "_USUAL_USERS", 1)
    first_began, second_began, first_ended = Event(), Event(), Event()

    def rank(began, wait_for):
        def scores(rows):
            began.set()
            assert wait_for.wait(60)
            return np.ones((len(rows), 3))

        top_items.top_items(scores, np.arange(2), [top_items.Candidates(sparse.csr_array((2, 3)))], np.arange(3), 1)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        first = pool.submit(rank, first_began, second_began)
        first_began.wait(60)
        second = pool.submit(rank, second_began, first_ended)
        first.result()
        first_ended.set()
        second.result()
        assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} == {2}


def test_a_first_fit_says_that_it_compiles_and_can_be_interrupted(package_copy):
    script = """
import os, signal, numba.core.codegen, pricerec_core as pr
os.environ["PRICEREC_PROGRESS"] = "text"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts out ignoring it
library = numba.core.codegen.JITCodeLibrary
hook = library._object_compiled_hook.__func__
def interrupted_in_llvm(cls, module, code):
    if "sum_rows" in module.name:
        signal.raise_signal(signal.SIGINT)
    hook(cls, module, code)
library._object_compiled_hook = classmethod(interrupted_in_llvm)
try:
    pr.BPRMF().fit(pr.simulate_purchases(users=20, items=40))
except KeyboardInterrupt:
    print("stopped", signal.getsignal(signal.SIGINT) is signal.default_int_handler)
"""
    done = python(script, cwd=package_copy)
    assert done.stdout == "stopped True\n" and "Compiling" in done.stderr and "Traceback" not in done.stderr
