"""Learn from what was paid, and serve what is true today: from a shop's files to its lists, by the commands."""

import io
from pathlib import Path

import pandas as pd
import pytest

import pricerec_core as pr
from tests.commands import refusal, run

FIXTURES = Path(__file__).parent / "fixtures"
CASES = FIXTURES / "cases"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fit(orders, *options):
    run("fit", orders, "--out", "shop.model", *options)


def lists(*options):
    return pd.read_csv(io.StringIO(run("recommend", "shop.model", *options)))


def items(*options):
    return lists(*options)["item"].tolist()


def test_the_stock_file_has_the_last_word_on_stock_and_price(capsys):
    fit(CASES / "02_stock_orders.csv")
    listed = lists("--in-stock", CASES / "02_stock.csv", "--max-price", 35, "--users", "c2", "c4", "visitor")
    assert listed[["user", "item", "price", "source"]].to_numpy().tolist() == [
        ["c2", "TEA", 4, "model"],
        ["c2", "NEW", 12, "new"],
        ["c4", "NEW", 12, "new"],
        ["visitor", "TEA", 4, "popular"],
        ["visitor", "NEW", 12, "new"],
    ]
    assert "offers 2 of the model's 3 items, and 1 without sales" in capsys.readouterr().err


def test_what_was_sold_out_at_the_fit_returns_only_with_new_stock():
    fit(CASES / "02_stock_orders.csv", "--items", CASES / "02_stock.csv")
    assert lists("--users", "c4")[["item", "price"]].to_numpy().tolist() == [["POT", 45]]
    Path("stock.csv").write_text("SKU,Stock\nMUG,3\nPOT,0\n")
    assert items("--users", "c4", "--in-stock", "stock.csv") == ["MUG"]


def test_filters_use_the_latest_price():
    fit(CASES / "03_price_rise.csv")
    assert items("--users", "c4", "--max-price", 15) == []
    assert lists("--users", "c4")["price"].tolist() == [25]
    assert pr.load_model("shop.model").known.item_prices.tolist() == [10, 4]


def test_an_item_is_served_under_its_latest_category():
    fit(CASES / "17_renamed_category.csv")
    listed = lists("--users", "c4", "--categories", "Kitchen")
    assert listed[["item", "category"]].to_numpy().tolist() == [["MUG", "Kitchen"]]


@pytest.mark.parametrize("model", ["PriceBlend", "ItemPop"])
def test_an_item_unsold_for_years_is_offered_only_from_a_stock_file(model, capsys):
    fit(CASES / "18_discontinued.csv", "--model", model)
    assert sorted(items("--users", "visitor")) == ["P0", "P1", "P2", "P3", "P4"]
    assert sorted(items("--users", "late")) == ["P1", "P2", "P3", "P4"]
    assert "1 of 6 items, such as 'OLD'" in capsys.readouterr().err
    Path("stock.csv").write_text("SKU\nOLD\nP0\n")
    assert items("--users", "visitor", "--in-stock", "stock.csv") == ["P0", "OLD"]


def test_a_visitor_gets_what_sells_now_despite_a_mistyped_year():
    sales = [("winter", "2023-11-03")] * 8 + [("staple", "2020-01-01")] * 3 + [("summer", "2024-05-01")] * 4
    lines = [(f"c{n}", *sale) for n, sale in enumerate(sales)]
    lines += [("c8", "staple", "2024-05-01"), ("c0", "typo", "2026-05-01")]
    orders = pd.DataFrame(lines, columns=["user", "item", "date"]).assign(price=1)
    listed = pr.ItemPop().fit(pr.read_purchases(orders)).recommend("visitor")
    scores = listed.set_index("item")["score"].to_dict()
    assert scores == pytest.approx({"summer": 4, "winter": 8 / 4, "staple": 1, "typo": 1}, abs=1e-3)


def test_a_model_fitted_with_repeats_lists_reorders():
    fit(CASES / "19_postage_reorder.csv", "--set", "repeats=true")
    listed = lists("--users", "c0")
    assert listed[["item", "reason"]].iloc[0].tolist() == ["COFFEE", "they bought it before"]
    assert sorted(listed["item"]) == ["COFFEE", "CUP0", "CUP1"]
    assert items("--users", "c0", "--not-bought") == ["CUP1"]
    assert "COFFEE" not in items("--basket", "COFFEE")


def test_a_fee_does_not_come_back_as_an_item_without_sales():
    Path("stock.csv").write_text(
        "SKU,Name,Price\nCUP1,Cup,7\nPOSTAGE,,5\nX1,Shipping protection,2\nX2,Shipping box,3\n"
    )
    fit(CASES / "19_postage_reorder.csv")
    assert items("--users", "visitor", "--in-stock", "stock.csv") == ["CUP1", "X2"]
    fit(CASES / "19_postage_reorder.csv", "--not-fees", "POSTAGE")
    assert items("--users", "visitor", "--in-stock", "stock.csv") == ["POSTAGE", "CUP1", "X2"]


def test_shopifys_exports_give_names_variants_and_alternatives():
    fit(CASES / "04_shopify_refund.csv", "--items", CASES / "11_products.csv")
    stock = ["--in-stock", CASES / "11_products.csv"]
    listed = lists(*stock)[["item", "name", "category", "price"]]
    assert listed.to_numpy().tolist() == [["MUG", "Mug", "Kitchen", 10], ["POT", "Pot", "Kitchen", 30]]
    assert items(*stock, "--exclude", "MUG") == ["MUG-L", "POT"]
    assert items(*stock, "--exclude", "mug") == ["POT"]
    assert items(*stock, "--cheaper-than", "POT", "--min-price", 11) == ["MUG-L"]
    assert items(*stock, "--dearer-than", "MUG") == ["POT"]


def test_an_email_address_finds_its_customer_in_any_case(capsys):
    fit(CASES / "04_shopify_refund.csv")
    listed = lists("--users", "C@Example.com", "--include-bought")
    assert listed[["user", "source"]].to_numpy().tolist() == [["C@Example.com", "model"]]
    assert capsys.readouterr().err == ""


def test_exclude_takes_ids_and_files_and_names_what_it_does_not_know(capsys):
    fit(CASES / "18_discontinued.csv")
    Path("one.txt").write_text("P0\n")
    Path("recalled.csv").write_text("SKU,Status\nP1,recalled\n")
    assert items("--users", "visitor", "--exclude", "one.txt", "recalled.csv", "P2,P3", "p4") == ["P4"]
    assert "nothing to exclude: 'p4'" in capsys.readouterr().err
    assert "overwrite" in refusal("recommend", "shop.model", "--exclude", "recalled.csv", "--out", "recalled.csv")


def test_a_name_stays_text_in_a_spreadsheet():
    fit(CASES / "02_stock_orders.csv")
    Path("stock.csv").write_text("SKU,Product Name\nPOT,=1+1\nTEA,Thé\n", encoding="utf-8")
    listed = lists("--basket", "TEA", "--in-stock", "stock.csv")
    assert listed[["name", "reason"]].to_numpy().tolist() == [["'=1+1", "goes with Thé"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--users c1 --basket MUG", "only one of"),
        ("--basket JUG", "knows none"),
        ("--cheaper-than JUG", "Unknown item: 'JUG'"),
        ("--cheaper-than POT", "'POT' has none"),
        ("--category Kitchen", "--category is for reading the --in-stock file"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, message):
    fit(CASES / "02_stock_orders.csv")
    assert message in refusal("recommend", "shop.model", *options.split())


@pytest.mark.parametrize("name", ["PriceBlend", "EASE", "ItemKNN", "ItemPop", "PUP", "DeepFM"])
def test_a_file_of_format_1_serves_a_catalogue(name):
    model = pr.load_model(FIXTURES / "format_1" / f"{name}.model")
    first, second = model.recommend("1", k=2)["item"]
    today = pd.DataFrame({"item": [first, second], "stock": [0, 1], "name": ["Gone", "Here"]})
    assert model.recommend(["1", "visitor"], items=today)["name"].tolist() == ["Here", "Here"]
