import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import pricerec_core as pr
from tests.helpers import Fixed, purchases, python

OLD_FILES = sorted((Path(__file__).parent / "fixtures").glob("format_*/*.model"))
each_old_file = pytest.mark.parametrize("path", OLD_FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")


def rewrite(path, header=(), **arrays):
    with np.load(path) as archive:
        content = dict(archive)
    content["header"] = np.frombuffer(json.dumps(json.loads(content["header"].tobytes()) | dict(header)).encode(), "u1")
    with path.open("wb") as file:
        np.savez(file, **content | arrays)


@pytest.fixture
def saved(tmp_path, small_split):
    pr.PUP(epochs=1).fit(small_split.train).save(tmp_path / "shop.model")
    return tmp_path / "shop.model"


@each_old_file
def test_files_of_older_formats_still_give_what_they_gave(path):
    model, expected = pr.load_model(path), json.loads(path.with_name("expected.json").read_text())
    found = (
        model.scores("1").iloc[0, :4]
        if isinstance(model, pr.Ranker)
        else model.predict([1] * 4, range(4))["prediction"]
    )
    assert found.tolist() == pytest.approx(expected[path.stem], abs=1e-4)


@each_old_file
def test_an_older_file_holds_all_that_a_fresh_fit_does(path, small_split, tmp_path):
    pr.load_model(path).save(tmp_path / "again")
    old = pr.load_model(tmp_path / "again")
    train = small_split.train if isinstance(old, pr.Ranker) else pr.simulate_ratings(users=30, items=30)
    fresh = old.where_it_applies(epochs=1).fit(train)
    either = {"item_inverse", "user_inverse", "cuts"}
    assert old.learned.keys() - either == fresh.learned.keys() - either


@pytest.mark.parametrize("kind", [pr.NGCF, pr.PUP, pr.DeepFM])
def test_a_new_process_needs_neither_the_data_nor_torch(kind, tmp_path):
    data = purchases([(user, item) for n, user in enumerate(["007", "7", "NA", "é\n\0"]) for item in range(n, n + 3)])
    model = kind(epochs=1).fit(data)
    model.save(tmp_path / "m")
    script = "import sys, pricerec_core as pr; m = pr.load_model(sys.argv[1]); "
    script += "print(m.recommend().to_json(), 'torch' in sys.modules)"
    assert python(script, tmp_path / "m").stdout == f"{model.recommend().to_json()} False\n"


def test_damage_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    middle = len(whole) // 2
    for broken in (b"", whole[:middle], whole[:middle] + b"junk" + whole[middle + 4 :], pickle.dumps({})):
        saved.write_bytes(broken)
        with pytest.raises(pr.InputError, match="damaged"):
            pr.load_model(saved)


def test_nothing_is_unpickled(saved, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    rewrite(saved, **{"array/trap": np.array([Trap()])})
    with pytest.raises(pr.InputError, match="damaged"):
        pr.load_model(saved)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    ("header", "message"), [({"format": 4}, "newer pricerec"), ({"model": "os.system"}, "define that class")]
)
def test_a_newer_format_or_a_strange_class_is_refused(saved, header, message):
    rewrite(saved, header)
    with pytest.raises(pr.InputError, match=message):
        pr.load_model(saved)


def test_a_failed_save_keeps_the_old_file(saved, small_split, monkeypatch):
    before = saved.read_bytes()
    monkeypatch.setattr(np, "savez", lambda file, **_: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        pr.ItemPop().fit(small_split.train).save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_users_own_class_is_saved_too(small_split, tmp_path):
    Fixed(table={"3": 1.0}).fit(small_split.train).save(tmp_path / "m")
    assert pr.load_model(tmp_path / "m").scores("1")["3"].item() == 1
