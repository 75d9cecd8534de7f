"""The rules that decide an audit's results: its trial, its verdicts and its price tiers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import pricerec_core as pr
from pricerec_core.shop.audit.tiers import TIERS, customer_tiers, evidence_bar, product_tiers
from pricerec_core.shop.audit.trial import RecentBestSellers, run_trial, score, share_moved, without_rare_products
from pricerec_core.shop.audit.verdicts import (
    Gain,
    PriceEvidence,
    PriceVerdict,
    gain_over,
    judge_lists,
    judge_price,
    judge_trial,
)
from tests.helpers import purchases, split_of


def shop(price_effect, seed=0):
    return pr.simulate_purchases(users=600, items=300, categories=5, price_effect=price_effect, seed=seed)


def between(low, high, changed=100):
    return Gain((low + high) / 2, low, high, changed)


@pytest.mark.parametrize("repeats", [False, True])
def test_hits_count_the_listed_products_that_were_bought_later(repeats):
    split = shop(1).split("global", repeats=repeats, validate=False)
    listed = pr.EASE().fit(split.train).recommend(k=10, include_bought=repeats)
    expected = listed.merge(split.test.to_frame(), on=["user", "item"]).groupby("user").size()
    hits = score(pr.EASE().fit(split.train), split, 10)["hits"]
    assert hits[hits > 0].to_dict() == expected.to_dict()


def test_recent_best_sellers_forget_last_seasons():
    old = [(f"u{day}", "old", day) for day in range(15)]
    data = purchases([*old, *((f"v{day}", "new", day) for day in range(15, 20))])
    assert RecentBestSellers().fit(data).scores("u1").iloc[0].to_dict() == {"new": 5, "old": 0}


def test_rare_products_are_set_aside_by_their_early_buyers_and_only_while_most_purchases_stay():
    def kept(**buyers):
        rows = [(f"u{number}", item) for item, count in buyers.items() for number in range(count)]
        later = [(f"new{number}", item) for item in buyers for number in range(20)]
        split = without_rare_products(split_of(rows, [], later))
        assert set(split.test.to_frame()["item"]) == set(split.train.to_frame()["item"])
        return list(split.train.items)

    assert kept(a=40, b=9, c=1) == ["a"]
    assert kept(a=20, b=9, c=1) == ["a", "b"]
    assert kept(a=2, b=1, c=1) == ["a", "b", "c"]


def test_a_shuffle_moves_a_price_only_if_it_changes_it_noticeably():
    def priced(a, b, c):
        return purchases([("u", "a", 0, a), ("v", "a", 0, a), ("u", "b", 0, b), ("u", "c", 0, c)])

    assert share_moved(priced(9.99, 10, 20), priced(10, 9.99, 20)) == 0
    assert share_moved(priced(9.99, 10, 20), priced(20, 10, 9.99)) == 3 / 4


def test_a_gain_is_the_paired_t_interval_as_a_share_of_the_control():
    rng = np.random.default_rng(0)
    control = pd.Series(rng.random(50))
    own = control + np.r_[rng.normal(0.1, 0.2, 35), np.zeros(15)]
    low, high = stats.ttest_rel(own, control).confidence_interval() / control.mean()
    gain = gain_over(own, [control])
    assert (gain.low, gain.high, gain.changed) == pytest.approx((low, high, 35))


@pytest.mark.parametrize(
    ("gain", "verdict"),
    [
        (between(0.01, 0.5), "BETTER"),
        (between(-0.5, -0.01), "WORSE"),
        (between(-0.1, 0.5), "NO_CLEAR_DIFFERENCE"),
        (between(0.01, 0.5, changed=24), "TOO_LITTLE_DATA"),
    ],
)
def test_the_verdict_on_lists(gain, verdict):
    assert judge_lists(gain).name == verdict


@pytest.mark.parametrize(
    ("over_none", "over_shuffled", "moved", "verdict"),
    [
        (between(0.01, 0.1), between(0.01, 0.1), 0.9, "HELPS"),
        (between(-0.1, -0.01), between(-0.1, 0.1), 0.9, "HURTS"),
        (between(-0.01, 0.02), between(-0.02, 0.03), 0.9, "ADDS_LITTLE"),
        (between(0.3, 0.5), between(-0.02, 0.02), 0.9, "ADDS_LITTLE"),  # shuffled prices gain as much
        (between(0.01, 0.3), between(-0.1, 0.3), 0.9, "TOO_LITTLE_DATA"),
        (between(0.1, 0.3, changed=24), between(0.1, 0.3, changed=24), 0.9, "TOO_LITTLE_DATA"),
        (between(0, 0, changed=0), between(0, 0, changed=0), 0.9, "TOO_LITTLE_DATA"),  # narrow for want of data
        (between(0.1, 0.3), between(0, 0, changed=0), 0.0, "EMPTY_CONTROL"),
        (between(-0.01, 0.01), between(-0.01, 0.01), 0.04, "EMPTY_CONTROL"),
    ],
)
def test_the_verdict_on_price(over_none, over_shuffled, moved, verdict):
    assert judge_price(PriceEvidence(over_none, over_shuffled, moved)).name == verdict


@pytest.mark.parametrize(("price_effect", "verdict"), [(0, PriceVerdict.ADDS_LITTLE), (2, PriceVerdict.HELPS)])
def test_a_trial_finds_price_only_where_it_was_planted(price_effect, verdict):
    trial = run_trial(shop(price_effect))
    verdicts = judge_trial(trial)
    assert (verdicts.price, verdicts.lists.name) == (verdict, "BETTER")
    rivals = [scores["hits"].sum() for scores in (trial.best_sellers, trial.recent_best_sellers)]
    assert verdicts.over_best_sellers.estimate == pytest.approx(trial.real_prices["hits"].sum() / max(rivals) - 1)


def test_categories_of_one_product_leave_the_control_empty():
    orders = pr.simulate_purchases(users=150, items=30, categories=30)
    assert judge_trial(run_trial(orders)).price is PriceVerdict.EMPTY_CONTROL
    assert customer_tiers(orders)["tier"].isna().all()


@pytest.mark.parametrize(
    ("prices", "tiers"),
    [
        ([5], [None]),
        ([9.99, 10, 10], [None, None, None]),
        ([5, 50], ["budget", "premium"]),
        ([1, 1, 1, 1, 2, 90], ["budget"] * 4 + ["mid-range", "premium"]),
    ],
)
def test_products_have_tiers_only_where_there_is_a_choice_of_price(prices, tiers):
    rows = [("u", f"item {number}", 0, price, "tea") for number, price in enumerate(prices)]
    found = product_tiers(purchases([*rows, ("u", "sofa", 0, 900, "sofas")])).drop("sofa")["tier"]
    assert [tier if pd.notna(tier) else None for tier in found] == tiers


chances = st.lists(st.sampled_from([0.001, 0.01, 0.02, 0.1, 0.5]), max_size=60).map(np.array)


@given(chances.map(lambda some: np.tile(some, 3)), st.lists(chances, min_size=1, max_size=3))
def test_the_bar_is_the_highest_that_few_placebos_pass(real, placebos):
    def holds(bar):
        return np.mean([(placebo <= bar).sum() for placebo in placebos]) + 1 <= 0.1 * (real <= bar).sum()

    assert evidence_bar(real, placebos) == max(filter(holds, real), default=-1)


@pytest.mark.parametrize("seed", range(3))
def test_hardly_anybody_gets_a_tier_where_price_has_no_effect(seed):
    assert customer_tiers(shop(0, seed))["tier"].count() <= 6


def test_planted_tiers_are_found_overall_and_by_category():
    rng, rows = np.random.default_rng(0), []
    habits = {f"{tier} {number}": (third, third) for third, tier in enumerate(TIERS) for number in range(30)}
    habits |= {f"split {number}": (0, 2) for number in range(30)}  # cheap tea and dear wine
    habits |= {f"any {number}": (None, None) for number in range(60)}
    for user, thirds in habits.items():
        for category, third in zip(("tea", "wine"), thirds, strict=True):
            shelf = np.arange(30) if third is None else np.arange(10) + 10 * third
            rows += [(user, f"{category} {n}", 0, 1.0 + n, category) for n in rng.choice(shelf, 7, replace=False)]
    table = customer_tiers(purchases(rows))
    table = table.assign(kind=table["user"].str.split().str[0]).dropna(subset="tier")

    planted = table[table["kind"].isin(TIERS)]
    assert len(planted) == 3 * 90 and (planted["tier"] == planted["kind"]).all()
    split = table[table["kind"] == "split"].groupby(["scope", "category", "tier"], dropna=False).size()
    assert split.to_dict() == {("category", "tea", "budget"): 30, ("category", "wine", "premium"): 30}
    assert (table["kind"] == "any").mean() < 0.1


def test_buying_what_everybody_buys_is_no_tier():
    rng = np.random.default_rng(0)
    popularity = np.repeat([0.9, 0.05, 0.05], 30) / 30
    rows = [(user, n, 0, 1.0 + n) for user in range(200) for n in rng.choice(90, 8, replace=False, p=popularity)]
    assert customer_tiers(purchases(rows))["tier"].isna().all()
