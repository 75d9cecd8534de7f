"""The publishers' formats, on made-up lines and, where they are at hand, on samples of the real files."""

import gzip
import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.data.downloads import Remote
from pricerec_core.storage import data_folder
from tests.helpers import needs

SAMPLES = data_folder().parent / "formats"


@pytest.fixture
def write(tmp_path):
    def write(name, records, spell=json.dumps):
        path, text = tmp_path / name, "".join(spell(record) + "\n" for record in records).encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        return path

    return write


def catalogue(data):
    return {item: tuple(row) for item, row in data.catalogue.iterrows()}


def test_amazon_2014_as_the_named_beauty_set(write, tmp_path, monkeypatch):
    monkeypatch.setenv("PRICEREC_DATA", str(tmp_path))
    with pytest.raises(
        pr.InputError, match=r"Get reviews_Beauty_5.json.gz, meta_Beauty.json.gz from https.*amazon-beauty"
    ):
        pr.load_dataset("amazon-beauty")
    paths = [["Health", "Other"], ["Beauty", "Makeup", "Face", "Powder"]]
    meta = [{"asin": "0012", "title": "it's", "price": 5.5, "categories": paths}, {"asin": "B1", "categories": paths}]
    write("amazon-beauty/meta_Beauty.json.gz", meta, repr)
    write(
        "amazon-beauty/reviews_Beauty_5.json.gz",
        [{"reviewerID": "u", "asin": n, "unixReviewTime": 86400} for n in ("0012", "B1")],
    )
    data = pr.load_dataset("amazon-beauty")
    assert catalogue(data) == {"0012": ("Makeup|Face", 5.5)}
    assert data.rows["time"][0] == pd.Timestamp("1970-01-02")


def test_amazon_2018_and_2023(write):
    prices = {"a": "$1,234.00", "b": "", "c": ".a-box{width:9px}", "d": "$5.00 - $9.00"}
    meta = write(
        "meta.json", [{"asin": n, "price": price, "category": ["Toys", "Dolls"]} for n, price in prices.items()]
    )
    reviews = write("reviews.json", [{"reviewerID": "u", "asin": n, "unixReviewTime": 1} for n in "aabcd"])
    assert catalogue(pr.read_amazon(reviews, meta)) == {"a": ("Dolls", 1234)}
    with pytest.raises(pr.InputError, match="not a file of Amazon reviews"):
        pr.read_amazon(meta, reviews)
    in_milliseconds = write("late.json", [{"reviewerID": "u", "asin": "a", "unixReviewTime": 1_400_000_000_000}])
    with pytest.raises(pr.InputError, match="must be in seconds"):
        pr.read_amazon(in_milliseconds, meta)

    meta = write("meta.jsonl", [{"parent_asin": n, "price": p, "categories": []} for n, p in (("p", 2.5), ("q", None))])
    reviews = write("reviews.jsonl", [{"user_id": "u", "asin": "x", "parent_asin": n, "timestamp": 1500} for n in "pq"])
    data = pr.read_amazon(reviews, meta)
    assert (catalogue(data), data.rows["time"][0].second) == ({"p": ("(no category)", 2.5)}, 1)


@needs(SAMPLES)
def test_samples_of_the_real_amazon_files(write):
    folder = SAMPLES / "amazon-2018"
    found = pr.read_amazon(folder / "Gift_Cards_5.json.gz", folder / "meta_Gift_Cards.json.gz")
    reviews, meta = (
        pd.read_json(folder / name, lines=True, dtype=False)
        for name in ("Gift_Cards_5.json.gz", "meta_Gift_Cards.json.gz")
    )
    priced = reviews[reviews["asin"].isin(meta.loc[meta["price"].str.startswith("$"), "asin"])]
    assert len(found) == len(priced.drop_duplicates(["reviewerID", "asin"])) > 0

    assert (
        len(pr.read_amazon(*(SAMPLES / "amazon-2023" / n for n in ("Gift_Cards.jsonl", "meta_Gift_Cards.jsonl.gz"))))
        > 0
    )
    review = write("review.json", [{"reviewerID": "u", "asin": "0000191639", "unixReviewTime": 1}])
    toys = pr.read_amazon(review, SAMPLES / "amazon-2014" / "meta_Toys.json")
    assert catalogue(toys) == {"0000191639": ("Puzzles|Jigsaw Puzzles", 37.12)}
    with pytest.raises(pr.InputError, match="has a price"):
        pr.read_amazon(
            *(SAMPLES / "amazon-2014" / n for n in ("reviews_Electronics.json", "meta_Amazon_Instant_Video.json.gz"))
        )


def test_recbole_files_are_read_as_a_pair(write):
    header = "item_id:token\ttitle:token\tcategories:token_seq\tprice:float"
    write(
        "shop.item", [header, "01\t\"Big\t'Beauty', 'Fragrance', \"Women's\", 'Sets'\t5.04", "02\tx\t'Beauty'\t"], str
    )
    rows = [
        "user_id:token\titem_id:token\trating:float\ttimestamp:float",
        "u\t01\t5\t1400000000.0",
        "u\t02\t4\t1400000001",
    ]
    assert catalogue(pr.read_purchases(write("shop.inter", rows, str))) == {"01": ("Fragrance|Women's", 5.04)}


@needs(SAMPLES)
def test_a_sample_of_a_real_recbole_file():
    path = SAMPLES / "recbole" / "Amazon_Beauty.item"
    items = pd.read_csv(path, sep="\t", quoting=3, dtype={"item_id:token": str})
    data = pr.read_purchases(
        pd.DataFrame({"user": "u", "item": items["item_id:token"], "time": "2024-01-01"}), items=path
    )
    assert len(data) == (items["price:float"] > 0).sum()
    assert catalogue(data)["7806397051"] == ("Makeup|Face", 5.04)


def test_yelp_by_both_recipes(write):
    titles = {"Thai": ["restaurants"], "Dim Sum": ["restaurants"], "Greek": ["restaurants"], "Bars": ["nightlife"]}
    categories = write("categories.json", [[{"title": title, "parents": parents} for title, parents in titles.items()]])
    odd = [
        ("2", "Dim Sum"),
        (3, ["Thai", "Dim Sum"]),
        ("1", "Thai, Greek"),
        ("None", "Thai"),
        ("2", None),
        (None, "Thai"),
    ]
    places = [("4", "Bars, Thai")] * 10 + odd
    businesses = [
        {"business_id": f"b{n}", "attributes": signs and {"RestaurantsPriceRange2": signs}, "categories": own}
        for n, (signs, own) in enumerate(places)
    ]
    visits = [(f"u{u}", f"b{b}", "2017-01-01") for u in range(11) for b in range(len(places)) if (u, b) != (0, 11)]
    visits += [("u1", "b0", "2018-05-05 10:00:00"), ("rare", "b11", "2017-01-01")]
    reviews = [{"user_id": user, "business_id": place, "stars": 4, "date": date} for user, place, date in visits]
    files = write("reviews.json", reviews), write("businesses.json", businesses), categories

    ours, theirs = pr.read_yelp(*files), pr.read_yelp(*files, authors_recipe=True)
    usual = {f"b{n}": ("Thai", 4) for n in range(10)}
    assert catalogue(ours) == usual | {"b10": ("Dim Sum", 2)}
    assert catalogue(theirs) == usual | {"b11": ("Thai", 3)}
    assert set(theirs.users) == {f"u{n}" for n in range(1, 11)}, "one pass, which leaves items with only ten users"
    assert [data.rows["time"].max().year for data in (ours, theirs)] == [2017, 2018]
    assert pr.price_levels(ours)[["b0", "b10"]].tolist() == [3, 1]


def test_dianping(write):
    def spell(record):
        return f"http://example.com/x ^ {json.dumps(record)}" if record else "a first line"

    rows = [(1, 10, 4, 50), (1, 11, 5, 0), (2, 10, -1, 70), (2, 11, 3, 1500), (3, 12, 2, 20)]
    records = [
        {"userId": u, "restId": r, "rate": rate, "cost": cost, "time": 10**12, "content": "^_^"}
        for u, r, rate, cost in rows
    ]
    files = (
        write("r.txt", [None, *records], spell),
        write("b.txt", [None, {"0": 10, "2": 1}, {"0": 11, "2": 1}, {"0": 12}], spell),
    )
    assert len(pr.read_dianping(*files)) == 4
    assert pr.read_dianping(*files, city=1).to_frame().fillna(0).to_numpy().tolist() == [
        ["1", "10", 4, 50],
        ["1", "11", 5, 0],
        ["2", "11", 3, 0],
    ]
    with pytest.raises(pr.InputError, match=r"No business is in 'x'. Try \['1'\]"):
        pr.read_dianping(*files, city="x")


def test_downloads_are_checked_and_never_overwrite(tmp_path, monkeypatch):
    monkeypatch.setenv("PRICEREC_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (tmp_path / "file").write_bytes(b"content")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        good = Remote("set/file", f"http://127.0.0.1:{server.server_port}/file", hashlib.sha256(b"content").hexdigest())
        for bad in (good._replace(sha256="0" * 64), good._replace(url=good.url + "x")):
            with pytest.raises(pr.InputError, match="Download it and save it as"):
                bad.fetch()
        assert list((tmp_path / "data" / "set").iterdir()) == []
        path = good.fetch()
        server.shutdown()
    assert good.fetch().read_bytes() == b"content"
    path.write_bytes(b"mine")
    with pytest.raises(pr.InputError, match="Move it away"):
        good.fetch()
    assert path.read_bytes() == b"mine"


def test_yelp_files_with_nothing_to_use_say_why(write):
    categories = write("categories.json", [[{"title": "Thai", "parents": ["restaurants"]}]])
    reviews = write("reviews.json", [{"user_id": "u", "business_id": "other", "date": "2017-01-01"}])
    for cuisine, message in (("Bars", "No business in places.json"), ("Thai", "No review in reviews.json")):
        place = {"business_id": "b", "attributes": {"RestaurantsPriceRange2": 1}, "categories": cuisine}
        with pytest.raises(pr.InputError, match=message):
            pr.read_yelp(reviews, write("places.json", [place]), categories)
