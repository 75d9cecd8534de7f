"""The files of Amazon, Yelp and Dianping as their publishers give them. Big files are streamed."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.data.downloads import Remote
from pricerec_core.data.purchases import NO_CATEGORY, Purchases
from pricerec_core.data.ratings import Ratings
from pricerec_core.data.streams import frame_of, json_records, text_lines
from pricerec_core.errors import InputError, require

YELP_CATEGORIES = Remote(
    "yelp/categories.json",
    "https://raw.githubusercontent.com/DavyMorgan/ICDE20-PUP/035eb6d707ad7927b6a6fa1b23306c7eb2ac35d6/data/categories.json",
    "6e0303dabe38890020ff1e9f53ad69de6934f3615c15ecceab9a86963d62c0df",
)


@contextmanager
def _expecting(what: str, path: str | Path) -> Iterator[Path]:
    try:
        yield Path(path)
    except InputError:
        raise
    except (KeyError, ValueError, SyntaxError, TypeError) as error:
        raise InputError(f"{Path(path).name} is not a file of {what}: {type(error).__name__} {error}") from error


def _table(rows: Iterable[tuple], columns: str) -> pd.DataFrame:
    names = columns.split()
    return frame_of(enumerate(rows), list(range(len(names)))).set_axis(names, axis=1)


def amazon_category(path: Sequence[str]) -> str:
    """The two levels below the department, or the department if there is nothing below it."""
    return "|".join(path[1:3] or path) or NO_CATEGORY


def _amazon_products(path: Path, wanted: set[str], department: str | None) -> Iterator[tuple[str, str, float]]:
    with text_lines(path) as lines:
        for line in filter(str.strip, lines):
            # The 2014 lines are Python literals, which are slow to parse, so most are passed over by their id.
            literal = re.match(r"\{'asin': '(\w+)'", line)
            if literal and literal[1] not in wanted:
                continue
            product = ast.literal_eval(line) if line.startswith("{'") else json.loads(line)
            paths = product.get("categories") or product.get("category") or []
            paths = paths if paths and isinstance(paths[0], list) else [paths]
            chosen = next((path for path in paths if path[:1] == [department]), paths[0])
            price = re.fullmatch(r"\$?(\d[\d,]*(?:\.\d+)?)", str(product.get("price")).strip())
            amount = float(price[1].replace(",", "")) if price else 0.0
            yield product.get("parent_asin") or product["asin"], amazon_category(chosen), amount


def amazon_lines(
    reviews: str | Path, meta: str | Path, department: str | None = None, needs_price: bool = True
) -> pd.DataFrame:
    def line(review: dict[str, Any]) -> tuple[str, str, int]:
        if "parent_asin" in review:
            return review["user_id"], review["parent_asin"], review["timestamp"]
        return review["reviewerID"], review["asin"], 1000 * review["unixReviewTime"]

    with _expecting("Amazon reviews", reviews) as path:
        lines = _table((line(review) for _, review in json_records(path)), "user item time")
    with _expecting("Amazon products", meta) as path:
        products = _table(_amazon_products(path, set(lines["item"].unique()), department), "item category price")
    products = products[products["price"] > 0] if needs_price else products
    lines = lines.merge(products.drop_duplicates("item"))
    require(len(lines), f"No review in {Path(reviews).name} is of a product that has a price in {Path(meta).name}.")
    require(
        lines["time"].max() < pd.Timestamp("2200").timestamp() * 1000,
        f"{Path(reviews).name} has dates after 2200. unixReviewTime must be in seconds, and timestamp in milliseconds.",
    )
    return lines.assign(time=pd.to_datetime(lines["time"], unit="ms"))


def read_amazon(reviews: str | Path, meta: str | Path) -> Purchases:
    """The 2014, 2018 or 2023 release. A review counts as a purchase, and products without a price are left out."""
    return Purchases.from_lines(amazon_lines(reviews, meta))


def _yelp_restaurants(path: Path, cuisines: set[str], authors: bool) -> Iterator[tuple[str, str, int]]:
    for _, business in json_records(path):
        signs, titles = str((business["attributes"] or {}).get("RestaurantsPriceRange2")), business["categories"] or []
        titles = titles.split(",") if isinstance(titles, str) else titles
        # The authors remove all spaces on this side only, so a cuisine with a space in it never matches.
        own = cuisines & {title.replace(" ", "") if authors else title.strip() for title in titles}
        if len(own) == 1 and signs in ("1", "2", "3", "4"):
            yield business["business_id"], own.pop(), int(signs)


def read_yelp(
    reviews: str | Path, businesses: str | Path, categories: str | Path | None = None, authors_recipe: bool = False
) -> Purchases:
    """Reviews of restaurants that have one cuisine and a price range, whose dollar signs are the levels.

    `authors_recipe` follows the PUP authors' code: its matching of cuisines, a pair's latest review, and one
    pass that keeps items and then users with more than ten. Apply no k-core after it.
    """
    with _expecting("Yelp categories", categories or YELP_CATEGORIES.fetch()) as path:
        cuisines = {entry["title"] for entry in json.loads(path.read_bytes()) if entry["parents"] == ["restaurants"]}
    with _expecting("Yelp businesses", businesses) as path:
        restaurants = _table(_yelp_restaurants(path, cuisines, authors_recipe), "item category price")
    require(len(restaurants), f"No business in {Path(businesses).name} has a price range and exactly one cuisine.")
    with _expecting("Yelp reviews", reviews) as path:
        kept = set(restaurants["item"])
        visits = (
            (r["user_id"], r["business_id"], r["date"]) for _, r in json_records(path) if r["business_id"] in kept
        )
        lines = _table(visits, "user item time").merge(restaurants)
        lines["time"] = pd.to_datetime(lines["time"], format="ISO8601")
    require(len(lines), f"No review in {Path(reviews).name} is of a restaurant in {Path(businesses).name}.")
    if authors_recipe:
        lines = lines.sort_values("time").drop_duplicates(["user", "item"], keep="last")
        for side in ("item", "user"):
            lines = lines[lines.groupby(side)[side].transform("size") > 10]
    return replace(Purchases.from_lines(lines), prices_are_levels=True)


def _dianping_records(path: Path) -> Iterator[dict[str, Any]]:
    with text_lines(path) as lines:
        for line in filter(str.strip, islice(lines, 1, None)):
            yield json.loads(line.partition("^")[2])


def read_dianping(reviews: str | Path, businesses: str | Path | None = None, city: str | int | None = None) -> Ratings:
    """Yongfeng Zhang's crawl. Choosing a `city` needs `businesses`. Costs above 1,000 count as not recorded."""
    with _expecting("Dianping reviews", reviews) as path:
        records = (r for r in _dianping_records(path) if r["rate"] != -1)
        rows = ((r["userId"], str(r["restId"]), r["rate"], r.get("cost", 0), r["time"]) for r in records)
        lines = _table(rows, "user item rating expenditure time")
    if city is not None:
        require(businesses, "Choosing a city needs the file of businesses.")
        with _expecting("Dianping businesses", businesses or "") as path:
            cities = pd.Series({str(r["0"]): str(r["2"]) for r in _dianping_records(path) if "2" in r})
        require(
            (cities == str(city)).any(), f"No business is in {city!r}. Try {list(cities.value_counts().index[:10])}."
        )
        lines = lines[lines["item"].map(cities) == str(city)]
    spent, time = lines["expenditure"].where(lines["expenditure"] <= 1000), pd.to_datetime(lines["time"], unit="ms")
    return Ratings.from_lines(lines.assign(expenditure=spent, time=time), (min(1, lines["rating"].min()), 5))
