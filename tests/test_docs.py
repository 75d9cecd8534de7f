"""Every example in the docs runs, and every link leads somewhere."""

import re
import shlex
import shutil

import pytest

from tests.helpers import ROOT, code_blocks, command

each_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec(code_blocks(page, "python"), {"__name__": "__main__"})
    for line in code_blocks(page, "bash").splitlines():
        if line.startswith("pricerec "):
            done = command(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
            assert done.returncode == 0, done.stderr


@each_page
def test_links_lead_somewhere(page):
    assert [
        link for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()) if not (page.parent / link).exists()
    ] == []
