"""What nbval does not check."""

import re

import nbformat
import pytest

import pricerec_core as pr
from pricerec_core.storage import notebook_folder, published_folder
from tests.helpers import ROOT

each_notebook = pytest.mark.parametrize("path", sorted(notebook_folder().glob("*.ipynb")), ids=lambda path: path.stem)


@each_notebook
def test_committed_notebooks_ran_from_top_to_bottom_without_noise(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        assert not any("widget" in kind for kind in output.get("data", {})), "it would show an error when opened"
        assert not re.search(r"(?<![\w.])/(home|root|tmp|work|Users)/", str(output.get("data", {}).get("text/plain")))


@each_notebook
def test_a_notebook_opens_with_a_stored_figure(path):
    if path.stem == "00_overview" or any(published_folder().glob(f"**/{path.stem}/")):
        answer = nbformat.read(path, 4).cells[1]
        assert answer.metadata.tags == ["stored"] and any("image/png" in output.data for output in answer.outputs)


@each_notebook
def test_the_code_of_a_stored_answer_is_folded_since_it_holds_the_wording_of_every_verdict(path):
    for cell in nbformat.read(path, 4).cells:
        if cell.metadata.get("tags") == ["stored"]:
            assert cell.metadata.jupyter.source_hidden


@each_notebook
def test_links_between_notebooks_lead_somewhere(path):
    prose = " ".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    targets = [(path.parent / link).resolve() for link in re.findall(r"\]\((?!http)([^)#]+)", prose)]
    assert [target for target in targets if not (target.exists() and target.is_relative_to(ROOT))] == []


def test_only_the_authors_profile_leaks(tmp_path):
    for profile, leaks in (("full", False), ("paper", False), ("authors", True)):
        split = pr.Study("any", "simulated-purchases", profile, str(tmp_path)).split("per-user")
        assert bool(split.shuffle_prices().train.never_negative) == leaks
