"""What nbval does not check, and the command that runs notebooks."""

import json
import re

import nbformat
import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.commands.reproduce import plan
from pricerec_core.storage import notebook_folder
from tests.helpers import command

each_notebook = pytest.mark.parametrize("path", sorted(notebook_folder().glob("*.ipynb")), ids=lambda path: path.stem)


@each_notebook
def test_committed_notebooks_ran_from_top_to_bottom_without_noise(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        assert not re.search(r"(?<![\w.])/(home|root|tmp|work|Users)/", str(output.get("data", {}).get("text/plain")))


@each_notebook
def test_links_between_notebooks_lead_somewhere(path):
    prose = " ".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", prose) if not (path.parent / link).exists()] == []


def test_parameters_take_the_type_of_their_default():
    ((path, parameters),) = plan(["3"], {"user": "007", "levels": "5"}).items()
    assert (path.stem, parameters["user"], parameters["levels"]) == ("03_purchase_heatmaps", "007", 5)


@pytest.mark.parametrize(
    ("names", "given", "message"),
    [
        (["02"], {"levls": "5"}, "Unknown parameter levls.*levels"),
        (["02"], {"levels": "many"}, "levels takes a value like 10"),
        (["99"], {}, "no notebook '99'"),
        ([], {"profile": "fast"}, "quick, full, paper"),
        ([], {"dataset": "beibei"}, "complete-journey"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(names, given, message):
    with pytest.raises(pr.InputError, match=message):
        plan(names, given)


def test_reproduce_saves_everything_and_says_where(tmp_path):
    done = command("reproduce", "02", "--dataset", "simulated-purchases", "--out", tmp_path, "-p", "levels=4")
    folder = tmp_path / "simulated-purchases"
    assert done.stdout.split()[-1] == str(folder), done.stderr
    saved = {path.name for path in (folder / "02_cwtp_entropy").iterdir()}
    assert saved >= {"entropy.png", "entropy.pdf", "entropy.csv", "entropy_summary.tex", "claims.csv"}
    manifest = json.loads((folder / "02_cwtp_entropy" / "manifest.json").read_text())
    assert (manifest["profile"], manifest["runs_with_tuning"]) == ("quick", 0)
    assert pd.read_csv(folder / "02_cwtp_entropy" / "entropy_summary.csv", index_col=0).loc["max"].max() < 1.39
    assert pd.read_csv(folder / "claims.csv")["data"].str.contains("SIMULATED").all()


def test_a_notebooks_complaint_reaches_the_terminal_without_a_traceback(tmp_path):
    done = command("reproduce", "03", "--dataset", "simulated-purchases", "--out", tmp_path, "-p", "user=nobody")
    assert done.returncode == 1
    assert done.stderr.strip() == "Error: 03_purchase_heatmaps stopped: Unknown user: 'nobody'."


def test_a_data_set_chooses_the_notebooks_of_its_kind(tmp_path):
    pr.simulate_ratings(users=30, items=20).to_frame().to_csv(tmp_path / "reviews.csv")
    for dataset in ("whisky", str(tmp_path / "reviews.csv")):
        assert [path.stem[:2] for path in plan([], {"dataset": dataset})] == ["10", "11", "12", "13"]
    with pytest.raises(pr.InputError, match="04_baselines cannot run on ratings"):
        plan(["04"], {"dataset": "whisky"})


def test_a_finished_notebook_trains_nothing_when_run_again_on_a_file(tmp_path):
    pr.simulate_purchases(users=60, items=50).to_frame().rename(columns={"user": "who"}).to_csv(tmp_path / "shop.csv")
    arguments = [
        "reproduce",
        "07",
        "--dataset",
        tmp_path / "shop.csv",
        "--out",
        tmp_path,
        "-p",
        'reading={"user": "who"}',
    ]
    runs = []
    for _ in range(2):
        done = command(*arguments)
        assert done.returncode == 0, done.stderr
        runs.append({path: path.stat().st_mtime_ns for path in (tmp_path / "cache").rglob("*.parquet")})
    assert len(runs[0]) == 15 and runs[0] == runs[1]
    manifest = json.loads(next(tmp_path.glob("*/07_*/manifest.json")).read_text())
    assert manifest["runs_with_tuning"] == 15
    assert [settings["category_dim"] for settings in manifest["settings"]["60/4"]] == [4]


def test_the_overview_runs_last_and_only_without_a_data_set():
    assert [path.stem[:2] for path in plan([], {"profile": "full"})][-2:] == ["16", "00"]
    assert "00_overview" not in [path.stem for path in plan([], {"dataset": "simulated-purchases"})]


def test_only_the_authors_profile_leaks(tmp_path):
    for profile, leaks in (("full", False), ("paper", False), ("authors", True)):
        split = pr.Study("any", "simulated-purchases", profile, str(tmp_path)).split("per-user")
        assert bool(split.shuffle_prices().train.never_negative) == leaks
