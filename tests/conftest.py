import os
import shutil

import pytest
from hypothesis import settings

import pricerec_core as pr
from pricerec_core.storage import PACKAGE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
os.environ["PRICEREC_PROGRESS"] = "off"
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PRICEREC_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def small_split():
    return pr.simulate_purchases(users=120, items=90, categories=6, purchases_per_user=15).split("per-user")


@pytest.fixture
def package_copy(tmp_path):
    """A folder in which Python imports a copy of the package that a test may change."""
    shutil.copytree(PACKAGE, tmp_path / "copy" / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "copy"
