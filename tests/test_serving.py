import numpy as np
import pandas as pd
import pytest

import pricerec_core as pr
from tests.helpers import Fixed, purchases

ROWS = [("u", "a", 0, 1.0, "tea"), ("v", "b", 0, 5.0, "tea"), ("w", "b", 0, 7.0, "tea"), ("v", "c", 0, 9.0, "soap")]
MODEL = Fixed(table={"a": 3, "b": 1, "c": 2}).fit(purchases(ROWS))


def test_the_table_is_in_the_callers_order_with_a_labelled_fallback():
    assert MODEL.recommend(["v", "new", "u", "v"], k=1).to_numpy().tolist() == [
        ["v", "a", 1, 3, 1, "tea", "model", "a", "among their best matches"],
        ["new", "b", 1, 2, 6, "tea", "popular", "b", "among the best sellers"],
        ["u", "c", 1, 2, 9, "soap", "model", "c", "among their best matches"],
    ]


@pytest.mark.parametrize(
    ("filters", "own", "strangers"),
    [
        ({"include_bought": True}, "acb", "abc"),
        ({"categories": "tea"}, "b", "ab"),
        ({"min_price": 6, "max_price": 6}, "b", "b"),
        ({"items": {"a", "c"}, "max_price": 8}, "", "a"),
        ({"items": []}, "", ""),
    ],
)
def test_filters_apply_to_the_fallback_too(filters, own, strangers):
    assert "".join(MODEL.recommend("u", **filters)["item"]) == own
    assert "".join(sorted(MODEL.recommend("new", **filters)["item"])) == strangers


@pytest.mark.parametrize(
    "options",
    [{"unknown": "error"}, {"items": ["z"]}, {"categories": ["cars"]}, {"min_price": 2, "max_price": 1}, {"k": -1}],
)
def test_mistakes_are_refused(options):
    with pytest.raises(pr.InputError):
        MODEL.recommend(["u", "new"], **options)


def catalogue(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split())


def test_a_catalogue_outranks_the_model_where_it_states_a_fact():
    today = catalogue(
        "item price category name", ("a", 20, "", "Assam"), ("b", None, "gifts", None), ("c", 2, None, "")
    )
    listed = MODEL.recommend("u", items=today, include_bought=True)
    assert listed[["item", "price", "category", "name"]].to_numpy().tolist() == [
        ["a", 20, "tea", "Assam"],
        ["c", 2, "soap", "c"],
        ["b", 6, "gifts", "b"],
    ]
    assert MODEL.recommend("w", items=today, max_price=10)["item"].tolist() == ["c"]
    assert MODEL.recommend("u", items=today, categories="gifts")["item"].tolist() == ["b"]
    assert MODEL.recommend("u")["price"].tolist() == [9, 6]


def test_unsold_items_come_last_with_scores_that_keep_the_order():
    model = Fixed(table={"b": -4, "c": 2}).fit(purchases(ROWS))
    today = catalogue("item price stock", ("y", 3, 1), ("x", 3, None), ("b", 1, 1), ("c", 1, 1), ("z", 3, 0))
    draft = catalogue("item price stock", ("draft", None, 5))
    listed = model.recommend(["u", "visitor"], items=pd.concat([today, draft]))
    assert "".join(listed["item"]) == "cbxybcxy"
    assert listed["score"].tolist() == [2, -4, -4, -4, 2, 1, 0, 0]
    assert listed["source"].tolist() == ["model"] * 2 + ["new"] * 2 + ["popular"] * 2 + ["new"] * 2
    assert model.recommend("u", items=today[["item"]])["item"].tolist() == ["c", "b"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (catalogue("SKU", "a"), "no column named 'item'"),
        (catalogue("item price", ("a", 1), ("a", 2)), "more than once"),
        (catalogue("item price", ("a", "$3")), "price of an item is not a number"),
        (catalogue("item stock", ("a", "sold out")), "stock of an item is not a number"),
        (catalogue("item price", ("A", 1)), "knows none"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(table, message):
    with pytest.raises(pr.InputError, match=message):
        MODEL.recommend("u", items=table)


def test_a_refit_serves_its_own_products():
    model = pr.ItemPop().fit(purchases(ROWS))
    assert model.recommend("u")["item"].tolist() == ["b", "c"]
    assert model.fit(purchases([("u", "p"), ("v", "q")])).recommend("u")["item"].tolist() == ["q"]


@pytest.mark.parametrize("seed", range(30))
def test_lists_are_those_of_a_walk_down_the_scores(seed):
    rng = np.random.default_rng(seed)
    scored, unsold, k = [f"i{n}" for n in range(60)], [f"new{n}" for n in range(8)], rng.integers(1, 9)
    bought = {f"u{n}": rng.choice(scored, 3).tolist() for n in range(6)} | {"all": scored}
    # Variants score alike, so the top of a ranking may be filled by one product.
    scores = dict(zip(scored, rng.permutation(60) if seed % 2 else range(60), strict=True))
    model = Fixed(table=scores).fit(purchases([(user, item) for user, own in bought.items() for item in own]))
    parent = {item: f"p{n // (1 + seed)}" for n, item in enumerate(scored + unsold)}
    today = pd.DataFrame({"item": list(parent), "parent": list(parent.values())})
    today = today.assign(stock=rng.integers(-1, 5, 68), price=rng.integers(1, 10, 68))
    exclude, include_bought = [rng.choice(scored), "p3", "unheard of"], seed % 3 == 0

    lists = model.recommend(k=k, items=today, exclude=exclude, max_price=8, include_bought=include_bought)
    on_offer = set(today.query("stock > 0 and price <= 8")["item"]) - set(exclude)
    for user, own in bought.items():
        expected, seen = [], {"p3", *([] if include_bought else map(parent.get, own))}
        for item in sorted(scored, key=scores.get, reverse=True) + unsold:
            if item in on_offer and parent[item] not in seen:
                expected.append(item)
                seen.add(parent[item])
        assert lists.loc[lists["user"] == user, "item"].tolist() == expected[:k]


def test_many_blocks_give_each_user_their_own_list():
    class Nearest(Fixed):
        def score_rows(self, users):
            return -np.abs(np.arange(17_000) - (users[:, None] + 0.25))

    model = Nearest().fit(purchases([(f"{item % 300:03}", f"{item:05}") for item in range(17_000)]))
    assert model.recommend(k=1)["item"].astype(int).tolist() == list(range(1, 301))


SHELVES = [("mid", 5.0), ("low", 1.0), ("lower", 0.5), ("same", 5.0), ("high", 8.5)]
TEAS = purchases(
    [("u", item, 0, price, "tea") for item, price in SHELVES]
    + [("v", "mid", 0, 5.0, "tea"), ("v", "low", 0, 1.0, "tea"), ("v", "bar", 0, 1.0, "soap")]
    + [(user, "lower", 0, 0.5, "tea") for user in "wx"]
)


def test_alternatives_are_of_the_same_category_at_todays_prices():
    model = pr.ItemKNN().fit(TEAS)
    assert model.alternatives("mid")[["item", "source", "reason"]].to_numpy().tolist() == [
        ["low", "model", "4.00 cheaper, in the same category"],
        ["lower", "model", "4.50 cheaper, in the same category"],
    ]
    assert model.alternatives("mid", "dearer")["item"].tolist() == ["high"]
    today = catalogue(
        "item price stock parent category",
        ("mid", 0.75, 0, "Assam", None),
        ("high", None, 1, "Assam", None),
        ("low", None, 1, None, None),
        ("fresh", 2, 1, None, "tea"),
    )
    assert model.alternatives("mid", "dearer", items=today)["item"].tolist() == ["low", "fresh"]
    assert model.alternatives("fresh", items=today)[["item", "source"]].to_numpy().tolist() == [["low", "popular"]]


def test_a_model_that_cannot_score_a_basket_says_so():
    model = Fixed().fit(TEAS)
    assert model.alternatives("mid")[["item", "source"]].to_numpy().tolist() == [
        ["lower", "popular"],
        ["low", "popular"],
    ]
    with pytest.raises(pr.InputError, match=r"Fixed .* cannot say what goes with a basket"):
        model.recommend_for_basket("mid")


def test_a_basket_gets_neither_its_own_variants_nor_unsold_items():
    today = catalogue("item parent", ("mid", "Assam"), ("low", "Assam"), ("bar", None), ("fresh", "Nilgiri"))
    listed = pr.ItemKNN(shrink=0).fit(TEAS).recommend_for_basket("mid", items=today)
    assert listed[["item", "score", "reason"]].to_numpy().tolist() == [
        ["bar", pytest.approx(0.5**0.5), "goes with mid"]
    ]
    whole_product = pr.ItemKNN(shrink=0).fit(TEAS).recommend_for_basket("Assam", items=today)
    assert whole_product["score"].tolist() == pytest.approx([2 * 0.5**0.5])
