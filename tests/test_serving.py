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
