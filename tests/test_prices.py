import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pricerec_core as pr
from pricerec_core.data.prices import quantize
from tests.helpers import purchases

prices = st.lists(st.integers(0, 5000).map(lambda cents: cents / 100), min_size=1, max_size=30).map(np.array)
both_rules = pytest.mark.parametrize("rule", ["uniform", "rank"])


@both_rules
@given(prices, prices, st.integers(1, 100))
def test_levels_are_valid_and_rise_with_price(rule, asked, reference, levels):
    found = quantize(np.sort(asked), reference, levels, rule)
    assert 0 <= found.min() <= found.max() < levels
    assert (np.diff(found) >= 0).all()


@given(prices, st.integers(1, 20))
def test_rank_levels_agree_with_scipy(values, levels):
    cheaper = stats.rankdata(values, method="min").astype(int) - 1
    assert quantize(values, values, levels, "rank").tolist() == (cheaper * levels // len(values)).tolist()


def test_a_price_on_an_edge_belongs_to_the_level_above():
    assert quantize(np.array([0.3, 0.7, 1.1]), np.array([0.1, 1.1]), 10, "uniform").tolist() == [2, 6, 9]


@both_rules
def test_edges_come_from_items_with_rows(rule):
    catalogue = {"cheap": 1.0, "low": 2.0, "high": 4.0, "dear": 99.0}
    rows = [("u", item, 0, price, "tea") for item, price in catalogue.items()]
    data = purchases([*rows, ("u", "only", 0, 5.0, "soap"), ("u", "new", 0, 5.0, "salt")])
    train = data.select(data.to_frame()["item"].isin(["low", "high", "only"]).to_numpy())
    levels = pr.price_levels(train, 2, rule).to_dict()
    assert levels == {"cheap": 0, "low": 0, "high": 1, "dear": 1, "only": 0, "new": 0}


def test_unit_prices_that_differ_by_rounding_share_a_rank():
    assert pr.price_levels(purchases([("u", "a", 0, 3.3 / 3), ("u", "b", 0, 1.1), ("u", "c", 0, 2)]))["b"] == 0


def test_cwtp_and_its_entropy_agree_with_plain_pandas_and_scipy(small_split):
    rows = small_split.train.to_frame()
    rows["level"] = rows["item"].map(pr.price_levels(small_split.train))
    highest = rows.groupby(["user", "category"])["level"].max()
    assert pr.cwtp(small_split.train).to_dict() == highest.to_dict()
    expected = {user: stats.entropy(own.value_counts()) for user, own in highest.groupby("user") if len(own) > 1}
    assert len(expected) < rows["user"].nunique()
    assert pr.cwtp_entropy(small_split.train).to_dict() == pytest.approx(expected)
