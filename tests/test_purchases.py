import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pricerec_core as pr
from tests.helpers import lines_of, needs_beauty, purchases

order_lines = st.lists(
    st.tuples(
        st.sampled_from("uvwxy"),
        st.sampled_from("abcdefgh"),
        st.integers(0, 4),
        st.sampled_from([1.0, 2.0, 3.5]),
        st.sampled_from(["tea", "soap"]),
    ),
    min_size=1,
    max_size=60,
)


def pairs(data):
    return set(data.to_frame()[["user", "item"]].itertuples(index=False, name=None))


def test_a_pair_keeps_its_first_purchase_and_an_item_its_first_price():
    data = purchases([("u", "a", 5, 9.0), ("u", "a", 2, 4.0), ("v", "a", 1, 3.0), ("w", "a", 7, 8.0)])
    assert data.to_frame()["price"].tolist() == [4.0, 3.0, 8.0]
    assert data.catalogue["price"]["a"] == 3.0
    assert data.item_prices["a"] == 4.0


def test_ids_are_text():
    assert purchases([(user, "a") for user in ("007", "7", 7, 7.0, "NA")]).users.tolist() == ["007", "7", "NA"]


@given(order_lines, st.randoms(use_true_random=False))
def test_row_order_changes_nothing(rows, random):
    assert purchases(rows).fingerprint == purchases(random.sample(rows, len(rows))).fingerprint


@given(order_lines, st.integers(1, 4))
def test_k_core_equals_removing_one_pair_at_a_time(rows, k):
    left = {row[:2] for row in rows}
    while thin := [p for p in left if min(sum(q[n] == p[n] for q in left) for n in (0, 1)) < k]:
        left.remove(thin[0])
    if left:
        core = purchases(rows).k_core(k)
        assert pairs(core) == left
        assert set(core.items) == {item for _, item in left}
    else:
        with pytest.raises(pr.InputError, match="empty"):
            purchases(rows).k_core(k)


def test_an_empty_core_names_the_largest_k_that_works():
    with pytest.raises(pr.InputError, match=r"largest k that leaves rows is 3\."):
        purchases([(user, item) for user in "uvw" for item in "abcde"]).k_core(50)


@pytest.mark.parametrize("by", ["global", "per-user"])
def test_parts_share_out_the_pairs_in_order_of_time(by):
    data = pr.simulate_purchases(users=80, items=60)
    split = data.split(by)
    parts = [split.train, split.validation, split.test]
    assert set().union(*map(pairs, parts)) == pairs(data)
    assert sum(map(len, parts)) == len(data)
    assert len(split.test) == pytest.approx(0.2 * len(data), rel=0.05)
    rows = pd.concat([part.to_frame().assign(part=n, everybody=0) for n, part in enumerate(parts)]).sort_values("time")
    assert rows.groupby("user" if by == "per-user" else "everybody")["part"].is_monotonic_increasing.all()


@pytest.mark.parametrize("by", ["global", "per-user"])
def test_without_validation_training_takes_the_middle_part(by):
    data = pr.simulate_purchases(users=80, items=60)
    usual, merged = data.split(by), data.split(by, validate=False)
    assert pairs(merged.train) == pairs(usual.train) | pairs(usual.validation)
    assert (pairs(merged.test), len(merged.validation)) == (pairs(usual.test), 0)


def test_a_global_cut_keeps_equal_times_together():
    split = purchases([(n, n, day) for n, day in enumerate([0, 1, 1, 1, 1, 1, 1, 1, 2, 3])]).split()
    assert [len(part) for part in (split.train, split.validation, split.test)] == [8, 1, 1]


def test_tied_times_do_not_send_high_ids_to_the_test_part():
    split = purchases([(user, f"{item:02}") for user in range(200) for item in range(20)]).split("per-user")
    times_tested = split.test.to_frame()["item"].value_counts()
    assert len(times_tested) == 20
    assert times_tested.between(20, 62).all()


@pytest.mark.parametrize(("by", "message"), [("global", "different times"), ("per-user", "three or more"), ("x", "x")])
def test_impossible_splits_say_why(by, message):
    with pytest.raises(pr.InputError, match=message):
        purchases([("u", "a"), ("v", "b")]).split(by)


def test_shuffling_moves_prices_only_within_categories(small_split):
    real, fake = small_split.train, small_split.shuffle_prices(3).train
    by_category = [data.item_prices.groupby(data.item_categories).apply(sorted).tolist() for data in (real, fake)]
    assert by_category[0] == by_category[1]
    assert (real.item_prices != fake.item_prices).mean() > 0.8
    assert pairs(real) == pairs(fake)


def test_a_frame_round_trips():
    data = pr.simulate_purchases(users=30, items=20)
    pd.testing.assert_frame_equal(pr.read_purchases(data.to_frame()).to_frame(), data.to_frame())
    renamed = lines_of([("u", "a")]).rename(columns={"user": "who"})
    assert pr.read_purchases(renamed, user="who").users.tolist() == ["u"]


@pytest.mark.parametrize(
    ("name", "k", "counts", "parts"),
    [
        ("complete-journey", 10, [2388, 17032, 260, 730833], [438493, 146170, 146170]),
        pytest.param("amazon-beauty", 5, [20926, 11170, 46, 184367], [112765, 35801, 35801], marks=needs_beauty),
    ],
)
def test_counts_of_the_real_sets(name, k, counts, parts):
    data = pr.load_dataset(name).k_core(k)
    assert data.summary().tolist() == counts
    assert data.split("per-user").summary().tolist()[:3] == parts


def test_simulated_prices_matter_only_when_planted():
    def excess(effect):
        data = pr.simulate_purchases(price_effect=effect)
        return np.mean(pr.level_concentration(data) - pr.level_concentration(data.shuffle_prices()))

    assert excess(1.0) > 0.04
    assert abs(excess(0.0)) < 0.015
