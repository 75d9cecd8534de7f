import re

import pandas as pd
import pytest

from tests.commands import EXAMPLE, refusal
from tests.helpers import command


@pytest.mark.parametrize("repeats", [False, True])
def test_audit_finds_the_planted_effect_in_one_safe_page(repeats, tmp_path):
    hostile = "<script>alert(1)</script> $x^$"
    orders = pd.read_csv(EXAMPLE, dtype=str).replace({"Tea": hostile, "0007": "=1+1"})
    orders.rename(columns={"SKU": hostile}).to_csv(path := tmp_path / "{my} <b>orders.csv", index=False)
    done = command("audit", path, "--item", hostile, "--out", tmp_path / "out", *["--repeats"] * repeats)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert ("repeats included" if repeats else "Price helps.") in page and "price elasticity" in page
    assert not re.search(r"<script|<b>|<link|src=\"(?!data:)", page) and page.count("<img") == 2
    recommended = pd.read_csv(tmp_path / "out" / "recommendations.csv", dtype=str)
    assert recommended["user"].nunique() == 260 and "'=1+1" in set(recommended["user"])
    bought = recommended.merge(
        orders[orders["Quantity"] != "-1"].dropna(), left_on=["user", "item"], right_on=["Customer ID", "SKU"]
    )
    assert bool(len(bought)) == repeats
    assert not (tmp_path / "cache").exists()


def test_audit_says_when_there_is_too_little_data(tmp_path):
    (tmp_path / "few.csv").write_text("".join(EXAMPLE.read_text().splitlines(True)[:12]))
    done = command("audit", tmp_path / "few.csv", "--out", tmp_path / "out")
    assert done.returncode == 1 and "ten or more customers" in done.stderr and "Traceback" not in done.stderr


def test_a_missing_file_is_named(tmp_path):
    assert "no file at missing.csv" in refusal("audit", "missing.csv", "--out", tmp_path)
