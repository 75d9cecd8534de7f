"""A file that is written again is open to nobody new, at any moment."""

import os
import stat

import pytest

import pricerec_core as pr
from pricerec_core.storage import atomic_write
from tests.helpers import purchases

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs Unix permissions")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_text("old")
    return tmp_path / "old"


@pytest.mark.parametrize("mode", [0o600, 0o400, 0o640, 0o666])
def test_a_saved_model_keeps_the_mode_of_the_file_that_it_replaces(old, mode):
    old.chmod(mode)
    os.utime(old, (0, 0))
    pr.ItemPop().fit(purchases([("u", "a")])).save(old)
    assert mode_of(old) == mode and old.stat().st_mtime > 0
    assert pr.load_model(old).known.users.tolist() == ["u"]


def test_the_scratch_file_is_private_from_its_first_byte(old):
    old.chmod(0o600)
    with atomic_write(old) as scratch:
        assert mode_of(scratch) == 0o600
        scratch.write_text("new")
        assert mode_of(scratch) == 0o600


def test_a_new_file_gets_the_usual_mode(old):
    with atomic_write(old.with_name("new")) as scratch:
        scratch.write_text("new")
    assert mode_of(old.with_name("new")) == mode_of(old)
