"""Today's catalogue, from a list, a table or a platform's export, and what the purchases make of it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import pricerec_core as pr

CASES = Path(__file__).parent / "fixtures" / "cases"

SHOPIFY = """\
Handle,Title,Product Category,Type,Published,Option1 Value,Option2 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Qty,Variant Inventory Policy,Variant Price,Status
mug,Mug,Home,Kitchen,true,Small,Blue,'007,shopify,3,deny,10.00,active
mug,,,,,Large,Blue,MUG-L,shopify,-1,deny,12.00,
mug,,,,,,,,,,,,
tea,Tea,Food,,true,Default Title,,TEA,,0,deny,4.00,active
pot,Pot,,Kitchen,true,Default Title,,POT-OLD,shopify,5,deny,25.00,archived
pot2,Pot,,Kitchen,true,Default Title,,POT,shopify,0,continue,30.00,active
jug,Jug,,Kitchen,false,Small,,JUG-S,shopify,5,deny,8.00,active
jug,,,,,Large,,,shopify,5,deny,9.00,
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Date sale price ends,In stock?,Stock,Sale price,Regular price,Categories,Parent
1,simple,TEA,Tea,1,,1,,3,4,"Food > Tea, Gifts",
2,variable,MUG,Mug,1,,1,,,,Kitchen,
3,variation,MUG-S,Mug - S,1,2020-01-31 23:59:59,1,4,8,10,,id:2
4,variation,MUG-L,Mug - L,1,,0,,,12,,MUG
5,simple,POT,Pot,1,,backorder,0,,30,"Pots\\, pans",
6,variable,,Jug,'-1,,1,,,,Kitchen,
7,variation,JUG-S,Jug - S,1,,1,9,,8,,id:6
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "products.csv").write_text(text, encoding="utf-8")
        return rows(pr.read_catalogue(tmp_path / "products.csv", **options))

    return read


def rows(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("header", ["", "SKU\n", "id\n"])
def test_a_list_of_ids_needs_no_header(header, read):
    assert read(header + "007\nMUG\n\n007\n") == [["007"], ["MUG"]]


def test_a_table_of_stock():
    found = pr.read_catalogue(CASES / "02_stock.csv")
    assert found.to_dict("list") == {
        "item": ["MUG", "POT", "TEA", "NEW"],
        "price": [10, 45, 4, 12],
        "stock": [0, 8, 20, 50],
    }
    pd.testing.assert_frame_equal(pr.read_catalogue(found), found)


def test_stock_in_words_and_in_several_places(read):
    assert read("SKU,Stock\nA,Sold out\nB,in stock\nC,2\nC,3\nD,\n") == [["A", 0], ["B", None], ["C", 5], ["D", None]]
    assert read("SKU,Qty,Status\nA,5,Discontinued\nB,5,Active\n") == [["A", 0], ["B", 5]]
    assert read("SKU,In stock\nA,5\nB,0\nTotal,5\n") == [["A", 5], ["B", 0]]
    with pytest.raises(pr.InputError, match=r"Line 2: 'ausverkauft'.*on offer"):
        read("SKU,Stock\nA,ausverkauft\n")


def test_shopify_products(read):
    assert read(SHOPIFY) == [
        ["007", "Kitchen", 10, "Mug - Small / Blue", 3, "mug"],
        ["MUG-L", "Kitchen", 12, "Mug - Large / Blue", 0, "mug"],
        ["TEA", "Food", 4, "Tea", None, "tea"],
        ["POT-OLD", "Kitchen", 25, "Pot", 0, "pot"],
        ["POT", "Kitchen", 30, "Pot", None, "pot2"],
        ["JUG-S", "Kitchen", 8, "Jug - Small", 0, "jug"],
        ["Jug - Large", "Kitchen", 9, "Jug - Large", 0, "jug"],
    ]


def test_a_shared_sku_is_the_product_on_offer(read):
    assert [row for row in read(SHOPIFY.replace("POT-OLD", "POT")) if row[0] == "POT"] == [
        ["POT", "Kitchen", 30, "Pot", None, "pot2"]
    ]


def test_woocommerce_products(read):
    assert read(WOOCOMMERCE) == [
        ["TEA", "Food > Tea", 3, "Tea", None, None],
        ["MUG", "Kitchen", None, "Mug", None, "MUG"],
        ["MUG-S", "Kitchen", 10, "Mug - S", 4, "MUG"],
        ["MUG-L", "Kitchen", 12, "Mug - L", 0, "MUG"],
        ["POT", "Pots, pans", 30, "Pot", None, None],
        ["JUG-S", "Kitchen", 8, "Jug - S", 0, "id:6"],
    ]


def test_the_latest_price_and_category_are_served_but_not_learned():
    data = pr.read_purchases(CASES / "03_price_rise.csv")
    assert (data.latest["price"]["POT"], data.item_prices["POT"]) == (25, 10)
    assert data.latest["last_sold"].astype(str).to_dict() == {"POT": "2024-08-01", "TEA": "2024-08-02"}
    data = pr.read_purchases(CASES / "17_renamed_category.csv")
    assert (data.latest["category"]["MUG"], data.catalogue["category"]["MUG"]) == ("Kitchen", "New arrivals")
    assert data.fingerprint == replace(data, latest=None).fingerprint


def test_the_catalogue_outranks_the_orders_for_serving_only():
    alone = pr.read_purchases(CASES / "02_stock_orders.csv")
    data = pr.read_purchases(CASES / "02_stock_orders.csv", items=CASES / "02_stock.csv")
    assert data.latest[["price", "stock"]].T.to_dict("list") == {"MUG": [10, 0], "POT": [45, 8], "TEA": [4, 20]}
    assert data.fingerprint == alone.fingerprint


def test_latest_follows_the_items_that_are_kept():
    data = pr.read_purchases(CASES / "19_postage_reorder.csv")
    smaller = data.select((data.to_frame()["item"] != "COFFEE").to_numpy()).without_unused()
    assert "COFFEE" not in smaller.items
    pd.testing.assert_frame_equal(smaller.latest, data.latest.loc[smaller.items])
