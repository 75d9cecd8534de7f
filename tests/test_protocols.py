"""Leave-one-out, the refit, and metrics from a finished run."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pricerec_core as pr
from pricerec_core.data.purchases import undated
from tests.helpers import Fixed, lines_of, purchases, split_of


def pairs(data):
    return sorted(map("".join, data.to_frame()[["user", "item"]].to_numpy()))


def test_leave_one_out_holds_out_the_last_item_and_the_one_before():
    history = [("u", item, day) for day, item in enumerate("dcbafe")]
    split = purchases([*history, ("v", "a", 0), ("v", "b", 1)]).split("leave-one-out")
    assert pairs(split.train) == ["ua", "ub", "uc", "ud", "va", "vb"]
    assert (pairs(split.validation), pairs(split.test)) == (["uf"], ["ue"])


def test_lines_without_dates_keep_their_order_and_refuse_a_global_cut():
    data = undated(lines_of([("u", "c"), ("v", "a"), ("u", "a"), ("u", "b")]).drop(columns="time"))
    assert pairs(data.split("leave-one-out").test) == ["ub"]
    with pytest.raises(pr.InputError, match="no dates"):
        data.split("global")


def test_parts_with_different_catalogues_are_refused():
    train, test = purchases([("u", "a"), ("v", "b"), ("v", "c")]), purchases([("u", "b"), ("u", "c")])
    with pytest.raises(pr.InputError, match=r"only one has \['a'\].*read_split"):
        pr.Split(train, train, test)


@pytest.mark.parametrize(("by", "repeats"), [("global", False), ("global", True), ("per-user", False)])
def test_training_and_validation_rows_join_into_the_earliest_80_percent(by, repeats):
    data = pr.simulate_purchases(users=50, items=40)
    split, expected = data.split(by, repeats), data.split(by, repeats, validate=False).train
    assert split.train.joined(split.validation).fingerprint == expected.fingerprint


@pytest.mark.parametrize("model", [pr.EASE(), pr.BPRMF(epochs=6, patience=1)], ids=["EASE", "BPR-MF"])
def test_a_refit_is_tested_after_the_validation_rows_and_never_validated_on_them(model, small_split):
    plain, refitted = (pr.Runner().run({"m": model}, split) for split in (small_split, small_split.with_refit()))
    assert refitted.per_user("m", "validation ndcg@50").equals(plain.per_user("m", "validation ndcg@50"))
    settled = model.but().fit(small_split.train, small_split.validation).settled()
    expected = pr.evaluate(settled.fit(small_split.train.joined(small_split.validation)), small_split)["ndcg@50"]
    assert refitted.per_user("m")[0].to_dict() == expected.to_dict() != plain.per_user("m")[0].to_dict()


def test_a_refit_under_shuffled_prices_sees_no_real_price(small_split):
    fake = small_split.with_refit().shuffle_prices()
    assert fake.train.joined(fake.validation).item_prices.equals(fake.train.item_prices)


def test_the_metrics_on_a_worked_example():
    split = split_of([("u", "a"), ("v", "a"), ("v", "b"), ("w", "d"), ("x", "e")], [], [("u", "c"), ("v", "e")])
    prices = np.array([1.0, 2, 4, 8, 16])
    rows = split.train.rows.assign(price=prices[split.train.rows["item"]])
    split = replace(split, train=replace(split.train, rows=rows, catalogue=split.train.catalogue.assign(price=prices)))
    model = Fixed(table={"a": 5, "b": 4, "c": 3, "d": 2, "e": 1}).fit(split.train)
    found = pr.evaluate(model, split, [2, 4], metrics=["hit_rate", "mrr", "price", "novelty", "coverage"])
    # u is shown b c d e, and v only c d e.
    assert found[["hit_rate@2", "mrr@2", "price@2", "novelty@2"]].to_numpy().tolist() == [[1, 0.5, 3, 2], [0, 0, 6, 2]]
    np.testing.assert_allclose(found.loc["v", ["mrr@4", "price@4"]], [1 / 3, 28 / 3])
    assert found[["coverage@2", "coverage@4"]].mean().tolist() == pytest.approx([3 / 5, 4 / 5])


def test_a_finished_run_gives_any_metric_at_any_k_without_training(small_split):
    def first_is_even(lists):
        return lists.items[:, 0] % 2 == 0

    metrics, runner = ["ndcg", "mrr", "coverage", "novelty", first_is_even], pr.Runner()
    pr.Runner().run({"m": pr.EASE()}, small_split)
    results = runner.run({"m": pr.EASE()}, small_split).measure(metrics, [7, 100])
    expected = pr.evaluate(pr.EASE().fit(small_split.train), small_split, [7, 100], metrics=metrics)
    pd.testing.assert_frame_equal(results.runs["m"][0].loc[expected.index, expected.columns], expected)
    assert runner.trained == 0
    with pytest.raises(pr.InputError, match="top 100"):
        results.measure(["mrr"], 101)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [(["auc"], "hit_rate"), ([lambda lists: 1.0], "one number for each user"), (["mrr", "mrr"], "Two metrics")],
)
def test_a_bad_metric_is_named(metrics, message, small_split):
    with pytest.raises(pr.InputError, match=message):
        pr.evaluate(pr.ItemPop().fit(small_split.train), small_split, metrics=metrics)
