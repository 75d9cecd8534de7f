"""The README and the overview notebook must say what the stored results say."""

import nbformat
import pandas as pd

from pricerec_core.experiments import findings
from tests.helpers import ROOT

FIGURES = ROOT / "figures"


def test_the_readme_agrees_with_the_stored_verdicts():
    page = (ROOT / "README.md").read_text(encoding="utf-8")
    assert findings.summary(findings.stored()) in page, "run make findings"
    assert findings.up_to_date(page.replace("✗ contradicted", "✓ replicated")) == page


def test_the_overview_shows_every_stored_verdict():
    cells = nbformat.read(ROOT / "notebooks" / "00_overview.ipynb", 4).cells
    shown = "".join(output.data.get("text/markdown", "") for cell in cells for output in cell.get("outputs", []))
    claims = findings.stored()
    by_paper = [found for _, found in claims.query("profile == 'full'").groupby("paper")]
    for found in [*by_paper, claims.query("profile != 'full' and paper != 'ours'")]:
        assert findings.verdict_table(found) in shown, "run make findings"


def test_each_data_sets_claims_are_those_of_its_notebooks():
    gathered = pd.concat(map(pd.read_csv, FIGURES.glob("**/[a-z]*/claims.csv")))
    key = ["data", "profile", "notebook", "claim"]
    expected, found = (table.set_index(key)["verdict"].sort_index() for table in (findings.stored(), gathered))
    pd.testing.assert_series_equal(found, expected)


def test_every_stored_result_has_a_manifest():
    folders = list(FIGURES.glob("**/[0-9][0-9]_*/"))
    assert folders and [folder for folder in folders if not (folder / "manifest.json").exists()] == []


def test_stored_results_stay_small():
    assert sum(path.stat().st_size for path in FIGURES.rglob("*") if path.suffix != ".ipynb") < 25e6


def test_the_summary_on_a_worked_example(tmp_path):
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
    text = findings.summary(findings.stored(tmp_path))
    assert "| [04](notebooks/04_baselines.ipynb) | A wins (tuned) | ✗ contradicted |" in text
    assert "A wins (as published) | ✓ replicated |" in text
    assert text.endswith("| PUP | Shop | 1 | 1 | 1 |\n")
    assert not any(f"{name} wins" in text for name in "BCD")


def test_nothing_stored_is_said_plainly(tmp_path):
    assert "No result is stored" in findings.summary(findings.stored(tmp_path))
