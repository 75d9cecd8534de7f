import io
import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.cli import main
from tests.helpers import command, python

EXAMPLE = Path(__file__).parents[1] / "examples" / "orders.csv"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    return run


def test_help_imports_no_heavy_library():
    script = "import sys, pricerec_core.cli as c; c._parser().format_help(); print('numpy' in sys.modules)"
    assert python(script).stdout == "False\n"
    assert "--price-is" in command("audit", "--help").stdout


def test_inspect(run):
    found = json.loads(run("inspect", EXAMPLE, "--json"))
    assert (found["summary"]["users"], found["columns"]["item"], found["left_out"]["no user id"]["lines"]) == (
        260,
        "SKU",
        25,
    )
    assert "one category" in run("inspect", EXAMPLE, "--category", "")


def test_fit_keeps_every_customer_and_recommend_keeps_their_ids(run):
    said = run("fit", EXAMPLE, "--out", "shop.model")
    assert "5-core sets aside" in said and "best sellers hold" in said
    expected = pr.PriceBlend().fit(pr.read_purchases(EXAMPLE)).recommend(k=3)
    printed = pd.read_csv(io.StringIO(run("recommend", "shop.model", "-k", 3)), dtype={"user": str})
    assert printed[["user", "item"]].equals(expected[["user", "item"]])
    run("recommend", "shop.model", "-k", 3, "--out", "all.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("all.parquet"), expected)

    Path("stock.csv").write_text("SKU\nTEA-16\nCOF-07\nWIN-03\n")
    filters = ["--in-stock", "stock.csv", "--categories", "Tea", "Coffee", "--max-price", 50]
    lines = run("recommend", "shop.model", "--users", "0007,7", *filters).splitlines()[1:]
    assert [line.split(",")[:2] + line.split(",")[-1:] for line in lines] == [
        ["0007", "COF-07", "model"],
        ["7", "COF-07", "popular"],
    ]


def test_fit_takes_any_model_with_its_settings(run):
    run("fit", EXAMPLE, "--model", "bpr-mf", "--set", "epochs=2", "--set", "weight_decay=5e-8", "--out", "m")
    assert repr(pr.load_model("m")) == repr(pr.BPRMF(epochs=2, weight_decay=5e-8))
    pr.simulate_ratings(users=60, items=40).to_frame().to_csv("reviews.csv")
    assert "RMSE" in run("fit", "reviews.csv", "--model", "earp", "--out", "m")
    assert "mean rating" in run("inspect", "reviews.csv")


def test_fit_works_on_too_little_data_to_check(run):
    Path("tiny.csv").write_text("user,item,date,price\nu,a,2024-01-01,1\nv,b,2024-01-01,2\n")
    assert "check is skipped" in run("fit", "tiny.csv", "--out", "m")
    assert pr.load_model("m").recommend("u")["item"].tolist() == ["b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect missing.csv", "no file"),
        ("inspect orders.csv --user Name", "no column 'Name'"),
        ("inspect orders.csv --encoding klingon", "no encoding"),
        ("fit orders.csv --out orders.csv", "overwrite"),
        ("fit orders.csv --out .", "is a folder"),
        ("fit orders.csv --out orders.csv/model", "exists"),
        ("fit orders.csv --out m --model magic", "PriceBlend"),
        ("fit orders.csv --out m --set epochs=3", "no setting epochs"),
        ("fit orders.csv --out m --set penalty=high", "penalty takes a value like"),
        ("fit orders.csv --out m --rating Quantity", "Unknown option rating"),
        ("recommend orders.csv", "not a pricerec model"),
        ("recommend shop.model -k 0", "k must be"),
        ("recommend shop.model --categories Cars", "Unknown category: 'Cars'"),
        ("recommend shop.model --out shop.model", "overwrite"),
        ("recommend shop.model --out list.xlsx", "must end in"),
        ("audit missing.csv --out report", "no file"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(arguments, message, run):
    shutil.copy(EXAMPLE, "orders.csv")
    pr.ItemPop().fit(pr.read_purchases(EXAMPLE)).save("shop.model")
    with pytest.raises(SystemExit, match=f"^Error: .*{message}"):
        run(*arguments.split())
    assert Path("orders.csv").read_bytes() == EXAMPLE.read_bytes()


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
