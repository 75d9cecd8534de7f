"""The README and the overview notebook must say what the stored results say."""

import nbformat
import pandas as pd

import pricerec_core as pr
from pricerec_core.experiments import findings
from pricerec_core.experiments.published import Published
from tests.helpers import ROOT
from tools import readme

FIGURES = ROOT / "figures"


def test_the_readme_agrees_with_the_stored_verdicts():
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    assert readme.summary(findings.stored()) in page and readme.table_2() in page, "run make findings"
    assert readme.up_to_date(page.replace("✗ contradicted", "✓ replicated")) == page


def test_the_overview_shows_every_stored_verdict():
    cells = nbformat.read(ROOT / "notebooks" / "00_overview.ipynb", 4).cells
    shown = "".join(output.data.get("text/markdown", "") for cell in cells for output in cell.get("outputs", []))
    claims = findings.stored()
    full = claims.query("profile == 'full'")
    by_paper = [found for _, found in full.query("not ours").groupby("paper")]
    for found in [*by_paper, full.query("ours"), claims.query("profile != 'full' and not ours")]:
        assert findings.verdict_table(found) in shown, "run make findings"


def test_each_data_sets_claims_are_those_of_its_notebooks():
    gathered = pd.concat(map(pd.read_csv, FIGURES.glob("**/[a-z]*/claims.csv")))
    key = ["data", "profile", "notebook", "claim"]
    expected, found = (table.set_index(key)["verdict"].sort_index() for table in (findings.stored(), gathered))
    pd.testing.assert_series_equal(found, expected)


def test_stored_results_stay_small():
    assert sum(path.stat().st_size for path in FIGURES.rglob("*") if path.suffix != ".ipynb") < 25e6


def test_the_summary_of_claims_as_version_0_1_stored_them(tmp_path):
    rows = [
        ("04_baselines", "Shop", "A wins (tuned)", "contradicted"),
        ("04_baselines", "Shop", "B wins (tuned)", "inconclusive"),
        ("04_baselines", "Shop", "A wins (as published)", "replicated"),
        ("04_baselines", "Shop", "Ours: c wins", "replicated"),
        ("11_earp_baselines", "SIMULATED ratings", "D wins", "replicated"),
    ]
    claims = pd.DataFrame(rows, columns=["notebook", "data", "claim", "verdict"]).assign(profile="full")
    for notebook, found in claims.groupby("notebook"):
        (tmp_path / notebook).mkdir()
        found.to_csv(tmp_path / notebook / "claims.csv")
    text = readme.summary(findings.stored(tmp_path))
    assert "| [04](notebooks/04_baselines.ipynb) | A wins (tuned) | ✗ contradicted |" in text
    assert "A wins (as published) | ✓ replicated |" in text
    assert not any(f"{name} wins" in text for name in "BCD")


def test_a_claims_fields_decide_where_it_is_shown_and_its_wording_does_not(tmp_path):
    study = pr.Study("01_earp", "simulated-purchases", "full", str(tmp_path))
    clear = [pr.contrast("gap", pd.Series([1.0, 1.1, 1.2]))]
    study.verdicts([pr.Claim("Ours: a", clear), pr.Claim("b", clear, ours=True, headline=True)], paper="PUP")
    found = findings.stored(tmp_path)[["claim", "paper", "ours", "headline", "simulated"]]
    assert found.to_numpy().tolist() == [["Ours: a", "PUP", False, False, True], ["b", "PUP", True, True, True]]


def test_each_data_set_gets_the_wording_that_its_verdict_makes_true():
    published = Published("none")
    assert published.meaning("x", holds="it works", fails="it fails") == ""
    rows = [
        ("A", "replicated", True),
        ("B", "contradicted", False),
        ("C", "smaller than published", False),
        ("D", "smaller than published", True),
        ("E", "inconclusive", False),
    ]
    published.claims = pd.DataFrame(rows, columns=["source", "verdict", "above_zero"]).assign(claim="x")
    assert published.meaning("x", holds="it works", fails="it fails", smaller="it works a little") == (
        "On A, it works. On B and on C, it fails. On D, it works a little. On E, the data cannot tell whether it works."
    )


def test_nothing_stored_is_said_plainly(tmp_path):
    assert "No result is stored" in readme.summary(findings.stored(tmp_path))
