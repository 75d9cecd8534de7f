"""figures/ must say how each result was made, be safe from experiments, and still come out of today's code."""

import json

import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.commands.notebooks import defaults_of, find_notebook
from pricerec_core.experiments import manifest
from pricerec_core.storage import data_folder, published_folder
from tests.helpers import needs

FIGURES = published_folder()


@pytest.mark.parametrize("folder", sorted(FIGURES.glob("**/[0-9][0-9]_*/")), ids=lambda path: "/".join(path.parts[-3:]))
def test_a_manifest_names_a_commit_and_every_parameter(folder):
    stored = json.loads((folder / "manifest.json").read_bytes())
    assert len(stored["commit"]) == 40 and stored["versions"]
    assert stored["parameters"].keys() >= defaults_of(find_notebook(folder.name)).keys() - {"out", "scheduler"}


def test_only_a_repeat_of_a_published_result_may_replace_it(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "published_folder", lambda: tmp_path)

    def publish(profile="full", levels=10):
        study = pr.Study("02", "simulated-purchases", profile, str(tmp_path), parameters={"levels": levels})
        study.table("levels", pd.DataFrame([levels]))

    with pytest.raises(pr.InputError, match="demonstration"):
        publish("quick")
    publish()
    publish()
    with pytest.raises(pr.InputError, match="published result, made with levels = 10"):
        publish(levels=2)
    assert pd.read_csv(tmp_path / "simulated-purchases" / "02" / "levels.csv")["0"].item() == 10


def test_a_manifest_gives_the_versions_of_its_runs_and_not_of_this_process():
    runs = pd.DataFrame({"label": "A", "settings": ['{"seed": 0, "k": 1}', '{"seed": 1, "k": 1}']})
    described = manifest.describe_runs(runs.assign(code="c", versions=["numpy=1", "numpy=2"]))
    assert described == {"code": ["c"], "versions": ["numpy=1", "numpy=2"], "settings": {"A": [{"k": 1}]}}


def case(data, notebook, labels, metric, file=""):
    return pytest.param(data, notebook, labels, metric, id=data, marks=[needs(data_folder() / file)] if file else [])


@pytest.mark.parametrize(
    ("data", "notebook", "labels", "metric"),
    [
        case("yelp-2020", "04_baselines", ["ItemPop", "RP3beta"], "ndcg@50", "yelp-2020"),
        case("complete-journey", "05_ablations", ["ItemPop"], "ndcg@50"),
        case("amazon-beauty", "05_ablations", ["ItemPop", "PUP"], "ndcg@50", "amazon-beauty"),
        case("whisky", "12_earp_sentiment", ["ItemMean", "EARP-M"], "rmse", "redditwhiskeydatabase.parquet"),
    ],
)
def test_cheap_stored_runs_have_not_drifted(data, notebook, labels, metric):
    runs = pd.read_csv(FIGURES / data / notebook / "runs.csv").query("seed == 0")
    stored = runs.drop_duplicates("label", keep="last").set_index("label").loc[labels]
    study = pr.Study(notebook, data, "full", kind="ratings" if metric == "rmse" else "purchases")
    split = study.split(0.8, 0) if metric == "rmse" else study.split("per-user")
    assert set(stored["data"]) == {split.fingerprint}
    models = {row.Index: getattr(pr, row.model)(**json.loads(row.settings)) for row in stored.itertuples()}
    # Rounding differs between processors, and can move the epoch at which training stops.
    assert pr.Runner().run(models, split).means(metric)[metric].tolist() == pytest.approx(stored[metric], rel=0.005)
