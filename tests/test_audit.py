"""`pricerec audit` from end to end. test_audit_rules.py and test_audit_report.py test its parts."""

import os
import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

from pricerec_core.storage import notebook_folder
from tests.commands import EXAMPLE, refusal
from tests.helpers import command


@pytest.mark.parametrize("repeats", [False, True])
def test_audit_finds_the_planted_effect_in_one_safe_page(repeats, tmp_path):
    hostile = "<script>alert(1)</script> $x^$ {{ 7 * 7 }}"
    orders = pd.read_csv(EXAMPLE, dtype=str).replace({"Tea": hostile, "0007": "=1+1"})
    orders["Customer ID"] += "<i>"
    orders["SKU"] += "<u>"
    files = tmp_path / "{my} <b>orders.csv", tmp_path / "more.csv"
    for file, half in zip(files, (orders[:1000], orders[1000:]), strict=True):
        half.rename(columns={"SKU": hostile}).to_csv(file, index=False)
    out = tmp_path / "out"
    done = command("audit", *files, "--item", hostile, "--out", out, *["--repeats"] * repeats)
    assert done.returncode == 0, done.stderr
    assert sorted(file.name for file in out.iterdir()) == ["customers.csv", "recommendations.csv", "report.html"]
    assert not (tmp_path / "cache").exists()

    page = (out / "report.html").read_text(encoding="utf-8")
    headlines = ["Personal lists beat your best sellers.", "repeat purchases included" if repeats else "Price helps."]
    assert all(headline in page and headline in done.stdout for headline in headlines)
    assert "{my} &lt;b&gt;orders.csv" in page and "1 January 2024 to 31 December 2024" in page
    assert "{{ 7 * 7 }}" in page and not re.search(r"<(script|[biu]>|link)|src=|url\(", page)
    for_managers, appendix = page.split("Appendix: how")
    jargon = r"\b(core|pairs?|PriceBlend|EASE|NDCG)\b"
    assert re.search(jargon, appendix) and not re.search(jargon, for_managers)

    recommended = pd.read_csv(out / "recommendations.csv", dtype=str)
    customers = pd.read_csv(out / "customers.csv", dtype=str)
    assert set(recommended["user"]) == set(customers["user"]) >= {"'=1+1<i>", "0012<i>"}
    assert (customers["scope"] == "overall").sum() == 260 and customers["tier"].count() > 30
    returned = orders.loc[orders["Quantity"] == "-1", "Customer ID"]
    sales = orders[~orders["Customer ID"].isin(returned)].dropna()
    bought = recommended.merge(sales, left_on=["user", "item"], right_on=["Customer ID", "SKU"])
    assert bool(len(bought)) == repeats


def test_audit_refuses_a_shop_with_hardly_any_returning_customers(tmp_path):
    (tmp_path / "few.csv").write_text("".join(EXAMPLE.read_text().splitlines(True)[:12]))
    done = command("audit", tmp_path / "few.csv", "--out", tmp_path / "out")
    assert done.returncode == 1 and "ten or more customers" in done.stderr and "Traceback" not in done.stderr
    assert not list((tmp_path / "out").iterdir())


def test_bad_paths_are_refused_before_any_work(tmp_path):
    assert "no file at missing.csv" in refusal("audit", EXAMPLE, "missing.csv", "--out", tmp_path)
    (tmp_path / "customers.csv").write_bytes(EXAMPLE.read_bytes())
    assert "would overwrite an input" in refusal("audit", tmp_path / "customers.csv", "--out", tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_leaves_no_ids_and_no_kernel(tmp_path):
    # The real notebook, stalled once it has written its tables.
    notebook = nbformat.read(notebook_folder() / "16_audit_your_shop.ipynb", 4)
    stall = "import os, sys, time; print('kernel', os.getpid(), file=sys.stderr, flush=True); time.sleep(300)"
    notebook.cells.append(nbformat.v4.new_code_cell(stall))
    nbformat.write(notebook, tmp_path / "16_stalled.ipynb")
    script = (
        "import pathlib, sys, pricerec_core.commands.notebooks as notebooks, pricerec_core.cli as cli\n"
        "notebooks.notebook_folder = lambda: pathlib.Path(sys.argv[1])\n"
        "cli.main(sys.argv[2:])"
    )
    out, temporary = tmp_path / "out", tmp_path / "temporary"
    temporary.mkdir()
    arguments = [sys.executable, "-c", script, tmp_path, "audit", EXAMPLE, "--out", out]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as audit:
        kernel = next(int(line.split()[1]) for line in audit.stderr if line.startswith("kernel "))
        assert list(out.rglob("customers.csv"))
        audit.terminate()
        assert (audit.wait(), audit.stderr.read()) == (143, "")
    assert not [*out.iterdir(), *temporary.iterdir()]
    with pytest.raises(ProcessLookupError):
        os.kill(kernel, 0)
