import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import ndcg_score, recall_score

import pricerec_core as pr
from pricerec_core.kernels import top_items
from pricerec_core.kernels.scoring import dot_products
from tests.helpers import Fixed, purchases, split_of


def scored(table, train, validation, test, **options):
    split = split_of(train, validation, test, category=lambda item: item[0])
    return pr.evaluate(Fixed(table=table).fit(split.train), split, **options)


def test_training_and_validation_items_are_not_candidates():
    parts = [("u", "a"), ("v", "z")], [("u", "b")], [("u", "c")]
    assert scored({"a": 9, "b": 8, "c": 7}, *parts, k=1).loc["u", "recall@1"] == 1
    assert scored({"a": 9, "c": 8, "b": 7}, *parts, k=1, on="validation").loc["u", "recall@1"] == 0


def test_worked_examples():
    test = [("u", "a"), ("u", "b"), ("u", "c"), ("v", "b")]
    found = scored({"a": 3, "b": 2, "c": 1}, [("u", "z"), ("v", "z")], [], test, k=2)
    assert found.loc["u"].tolist() == pytest.approx([2 / 3, 1, 1])
    assert found.loc["v"].tolist() == pytest.approx([1, 0.631, 1], abs=1e-3)


def test_users_without_rows_are_left_out_and_counted_and_a_doubled_row_counts_once():
    found = scored({"a": 1}, [("u", "z"), ("idle", "z")], [], [("u", "a"), ("u", "a"), ("u", "b"), ("new", "a")], k=1)
    assert found["recall@1"].to_dict() == {"u": 0.5}
    assert found.attrs["left_out"] == {"nothing to train on": 1, "nothing to test": 1}


def test_an_item_bought_before_and_after_the_cut_is_no_target():
    split = purchases(
        [("u", "a", 0), ("u", "b", 0), ("u", "c", 0), ("u", "d", 1), ("u", "a", 2), ("u", "e", 2)]
    ).split()
    assert split.test.to_frame()["item"].tolist() == ["e"]


def test_k_beyond_the_candidates_finds_each_target_once():
    assert scored({}, [("u", "a")], [], [("u", "b"), ("u", "c")], k=50).loc["u"].tolist() == [1, 1, 1]


def test_equal_scores_give_chance_recall_even_when_ids_follow_the_labels():
    items = [f"{n:04}" for n in range(2000)]
    train = [("filler", item) for item in items] + [("low", "x"), ("high", "x")]
    test = [("low", item) for item in items[:500]] + [("high", item) for item in items[-500:]]
    found = scored({}, train, [], test, k=500)
    assert found["recall@500"].tolist() == pytest.approx([0.25, 0.25], abs=0.05)
    assert found.equals(scored({}, train, [], test, k=500))


@pytest.mark.parametrize(("protocol", "rank"), [("all", 7), ("CIR", 2), ("UCIR", 5)])
def test_the_papers_example_of_unexplored_categories(protocol, rank):
    order = ["A2", "B2", "D1", "F1", "G1", "E2", "E1"]
    train = [("u", "A1"), ("u", "B1"), ("u", "C1")] + [("other", item) for item in order]
    test = [("u", "E1")] + [("u", "A2")] * (protocol != "all")
    found = scored({item: 9 - n for n, item in enumerate(order)}, train, [], test, k=10, protocol=protocol)
    assert found.loc["u", "ndcg@10"] == pytest.approx(1 / np.log2(rank + 1))


def test_metrics_agree_with_scikit_learn(small_split, monkeypatch):
    monkeypatch.setattr(top_items, "_SMALL_BLOCK", 1)
    monkeypatch.setattr(top_items, "_USUAL_USERS", 16)
    model = pr.BPRMF(epochs=3).fit(small_split.train)
    found = pr.evaluate(model, small_split, k=[3, 10])
    seen = (small_split.train.matrix(found.index) + small_split.validation.matrix(found.index)).toarray() > 0
    truth, scores = small_split.test.matrix(found.index).toarray(), model.scores(found.index).to_numpy()
    scores = np.where(seen, -1e9, scores)
    for k in (3, 10):
        expected = [ndcg_score([labels], [row], k=k) for labels, row in zip(truth, scores, strict=True)]
        np.testing.assert_allclose(found[f"ndcg@{k}"], expected)
        shown = scores >= np.sort(scores)[:, [-k]]
        np.testing.assert_allclose(found[f"recall@{k}"], recall_score(truth.T, shown.T, average=None))


@given(st.integers(0, 10_000), st.integers(1, 400), st.integers(1, 700), st.sampled_from([3, 1000]))
def test_top_items_equal_a_full_sort(seed, k, items, distinct):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-distinct, distinct, (5, items)) / 4 * rng.choice([-1, 1], items)
    excluded, groups, is_open = rng.random((5, items)) < 0.3, rng.integers(3, size=items), rng.random((5, 3)) < 0.7
    tie_order = rng.permutation(items)
    pool = top_items.Candidates(sparse.csr_array(excluded), groups, is_open)
    (top,) = top_items.top_items(lambda rows: scores[rows], np.arange(5), [pool], tie_order, k)
    for row in range(5):
        allowed = [item for item in tie_order[::-1] if not excluded[row, item] and is_open[row, groups[item]]]
        expected = sorted(allowed, key=lambda item: -scores[row, item])[:k]
        assert top.items[row].tolist() == expected + [-1] * (min(k, items) - len(expected))
        assert top.scores[row, : len(expected)].tolist() == scores[row, expected].tolist()


def test_scores_that_are_not_finite_are_refused():
    with pytest.raises(pr.InputError, match="not finite"):
        scored({"b": np.nan}, [("u", "a")], [], [("u", "b")])


@pytest.mark.parametrize("options", [{"k": 0}, {"k": 2.5}, {"k": []}, {"on": "train"}, {"protocol": "cir"}])
def test_bad_arguments(options):
    with pytest.raises(pr.InputError):
        scored({}, [("u", "a")], [], [("u", "b")], **options)


def test_a_model_of_another_catalogue_is_refused(small_split):
    with pytest.raises(pr.InputError, match="another catalogue"):
        pr.evaluate(pr.ItemPop().fit(purchases([("u", "a")])), small_split)


@given(st.integers(0, 5), st.integers(1, 400), st.sampled_from("CF"))
def test_dot_products_by_tile_equal_the_plain_product(users, items, order):
    rng = np.random.default_rng(0)
    user_vectors, item_vectors = rng.normal(size=(users, 7)), np.asarray(rng.normal(size=(items, 7)), order=order)
    np.testing.assert_allclose(dot_products(user_vectors, item_vectors), user_vectors @ item_vectors.T, atol=1e-12)
