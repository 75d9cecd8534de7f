import io
import shutil
from pathlib import Path

import pandas as pd
import pytest

import pricerec_core as pr
from tests.commands import EXAMPLE, refusal, run


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fit_keeps_every_customer_and_recommend_keeps_their_ids():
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
    assert [line.split(",")[:2] + line.split(",")[6:7] for line in lines] == [
        ["0007", "COF-07", "model"],
        ["7", "COF-07", "popular"],
    ]


def test_fit_takes_any_model_with_its_settings():
    run("fit", EXAMPLE, "--model", "bpr-mf", "--set", "epochs=2", "--set", "weight_decay=5e-8", "--out", "m")
    assert repr(pr.load_model("m")) == repr(pr.BPRMF(epochs=2, weight_decay=5e-8))
    pr.simulate_ratings(users=60, items=40).to_frame().to_csv("reviews.csv")
    assert "RMSE" in run("fit", "reviews.csv", "--model", "earp", "--out", "m")
    assert "mean rating" in run("inspect", "reviews.csv")


def test_fit_works_on_too_little_data_to_check():
    Path("tiny.csv").write_text("user,item,date,price\nu,a,2024-01-01,1\nv,b,2024-01-01,2\n")
    assert "check is skipped" in run("fit", "tiny.csv", "--out", "m")
    assert pr.load_model("m").recommend("u")["item"].tolist() == ["b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit orders.csv --out orders.csv", "overwrite"),
        ("fit orders.csv --out .", "is a folder"),
        ("fit orders.csv --out orders.csv/model", "exists"),
        ("fit orders.csv --out m --model magic", "PriceBlend"),
        ("fit orders.csv --out m --set epochs=3", "no setting epochs"),
        ("fit orders.csv --out m --set penalty=high", "penalty"),
        ("fit orders.csv --out m --set penalty", "NAME=VALUE"),
        ("fit orders.csv --out m --rating Quantity", "Unknown option rating"),
        ("recommend orders.csv", "not a pricerec model"),
        ("recommend shop.model -k 0", "k must be"),
        ("recommend shop.model --categories Cars", "Unknown category: 'Cars'"),
        ("recommend shop.model --out shop.model", "overwrite"),
        ("recommend shop.model --out list.xlsx", "must end in"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(arguments, message):
    shutil.copy(EXAMPLE, "orders.csv")
    pr.ItemPop().fit(pr.read_purchases(EXAMPLE)).save("shop.model")
    assert message in refusal(*arguments.split())
    assert Path("orders.csv").read_bytes() == EXAMPLE.read_bytes()
