"""Each baseline against its own equations, written out node by node on a tiny graph."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import Ridge

import pricerec_core as pr
from pricerec_core.models import neighbours
from pricerec_core.training.design import Nodes, Optimiser
from pricerec_core.training.propagation import NodeVectors
from pricerec_core.training.sampling import TripleSampler
from pricerec_core.training.torch_trainer import parameter

USERS, ITEMS = 3, 4
BOUGHT = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [1, 1, 1, 0]], "f4")
CATEGORY, LEVEL = np.array([0, 0, 1, 1]), np.array([0, 2, 1, 2])
NEAR = [USERS + np.flatnonzero(row) for row in BOUGHT] + [np.flatnonzero(column) for column in BOUGHT.T]
TRIPLES = torch.tensor([[0, 0, 2], [1, 2, 3], [0, 1, 3]]).T


def tiny(model, **attributes):
    """The model's network with random weights, and those weights by name."""
    nodes, rng = Nodes(sparse.csr_array(BOUGHT), attributes), np.random.default_rng(0)
    network = model.network(nodes, rng)
    network.generator = torch.Generator()
    for value in network.parameters():
        value.data = torch.tensor(rng.normal(0, 0.5, value.shape), dtype=torch.float32)
    with model._learning(**model.fold(nodes, *(value.detach().numpy() for value in network.outputs()))):
        values = {name.removeprefix("vectors."): value for name, value in network.named_parameters()}
        return network, {name: value.detach().numpy() for name, value in values.items()}


def check(model, network, score, extra_loss=0.0):
    """Ranking and training must both compute `score`."""
    expected = np.array([[score(user, item) for item in range(ITEMS)] for user in range(USERS)])
    found = model.score_rows(np.arange(USERS))
    np.testing.assert_allclose(found, expected, atol=1e-4)
    user, bought, other = TRIPLES.numpy()
    loss = np.log1p(np.exp(expected[user, other] - expected[user, bought])).mean()
    assert network.loss(*TRIPLES).item() == pytest.approx(loss + extra_loss, rel=1e-4)


def edge_weight(node, other):
    return (len(NEAR[node]) * len(NEAR[other])) ** -0.5


def test_gcmc():
    model = pr.GCMC(dim=5)
    network, w = tiny(model)

    def encoding(node):
        message = sum((edge_weight(node, other) * w["weight"][other] for other in NEAR[node]), np.zeros(5))
        return np.maximum(message, 0) @ w["dense"]

    check(model, network, lambda user, item: encoding(user) @ w["bilinear"] @ encoding(USERS + item))


@pytest.mark.parametrize("layers", [1, 3])
def test_ngcf(layers):
    model = pr.NGCF(dim=5, layers=layers)
    network, w = tiny(model, level=LEVEL)

    def vector(node, layer):
        if layer == 0:
            return w["weight"][node] + (w["weight"][USERS + ITEMS + LEVEL[node - USERS]] if node >= USERS else 0)
        first, second, own = w[f"sum_weights.{layer - 1}"], w[f"product_weights.{layer - 1}"], vector(node, layer - 1)
        message = own @ first
        for other in NEAR[node]:
            sent = vector(other, layer - 1)
            message = message + edge_weight(node, other) * (sent @ first + (sent * own) @ second)
        return np.where(message > 0, message, 0.2 * message)

    def joined(node):
        return np.r_[
            vector(node, 0), *(vector(node, n) / np.linalg.norm(vector(node, n)) for n in range(1, layers + 1))
        ]

    check(model, network, lambda user, item: joined(user) @ joined(USERS + item))


def test_deepfm():
    model = pr.DeepFM(dim=5, hidden=16)
    network, w = tiny(model, category=CATEGORY, level=LEVEL)

    def score(user, item):
        nodes = [user, USERS + item, USERS + ITEMS + CATEGORY[item], USERS + ITEMS + 2 + LEVEL[item]]
        vectors = np.r_[w["weight"], w["attributes"]][nodes]
        pairs = (vectors.sum(0) ** 2 - (vectors**2).sum(0)).sum() / 2
        first = np.maximum(vectors.ravel() @ w["first"] + w["first_bias"], 0)
        deep = np.maximum(first @ w["second"] + w["second_bias"], 0) @ w["last"][:, 0]
        return w["linear"][nodes[1:]].sum() + pairs + deep

    check(model, network, score)


def test_padq():
    model = pr.PaDQ(dim=5, price_weight=0.3)
    network, w = tiny(model, level=LEVEL)
    errors = [
        (w["weight"][user] @ w["levels"][level] - np.mean(LEVEL[BOUGHT[user] > 0] == level)) ** 2
        + (w["weight"][USERS + item] @ w["levels"][level] - (LEVEL[item] == level)) ** 2
        for user, item, _ in TRIPLES.T.tolist()
        for level in range(3)
    ]
    check(model, network, lambda user, item: w["weight"][user] @ w["weight"][USERS + item], 0.3 * sum(errors) / 3)


@pytest.mark.parametrize("width", [3, 64, 130])
def test_sparse_products_equal_scipys_for_short_rows_and_long(width):
    rng = np.random.default_rng(0)
    matrix = sparse.vstack([sparse.random_array((20, 5000), density=each, rng=0, dtype="f4") for each in (1e-3, 0.1)])
    weight, rows = rng.normal(size=(5000, width)), torch.tensor([4, 39, 21, 0])
    vectors = NodeVectors(matrix.tocsr(), parameter(weight))
    vectors.accelerate(Optimiser(1, 0.0))
    np.testing.assert_allclose(vectors(rows).detach(), (matrix @ weight)[rows], atol=1e-4)


@pytest.mark.parametrize(
    "model", [pr.PaDQ(dim=5), pr.GCMC(dim=70), pr.NGCF(), pr.NGCF(dim=5, layers=3), pr.DeepFM()], ids=str
)
def test_accelerated_training_takes_the_same_steps_as_plain_torch(model, small_split):
    nodes, found = Nodes(small_split.train.matrix(), model.item_attributes(small_split.train)), []
    triples = TripleSampler(nodes.bought, nodes.bought).draw(np.random.default_rng(0))
    for device in ("cpu", "cpu:0"):
        trainer = model.but(device=device, dropout=0).trainer(nodes, Optimiser(200, 1e-3), np.random.default_rng(0))
        for batch in (triples[:200], triples[200:210], triples[300:500]):
            trainer.step(batch, 0.01)
        found.append(trainer.network.state_dict())
    for name, _ in trainer.network.named_parameters():
        torch.testing.assert_close(found[0][name], found[1][name], atol=2e-4, rtol=0)


def test_accelerated_dropout_is_fair_and_fresh(small_split):
    nodes = Nodes(small_split.train.matrix(), {})
    network = pr.GCMC(dropout=0.2).trainer(nodes, Optimiser(1, 0.0), np.random.default_rng(0)).network
    first, second = (network.drop(torch.ones(1000, 50)).numpy() for _ in range(2))
    assert set(first.flat) == {0, 1.25}
    assert (first == 0).mean() == pytest.approx(0.2, abs=0.01)
    assert (first + second == 0).mean() == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize(("users", "items"), [(25, 300), (700, 290)])
def test_ease_is_a_ridge_regression_of_each_item_on_the_others(users, items):
    data = pr.simulate_purchases(users=users, items=items, price_effect=0)
    bought, scores = data.matrix().toarray().astype(float), pr.EASE(penalty=7).fit(data).scores(data.users).to_numpy()
    for item in (0, 100, len(data.items) - 1):
        others = np.delete(bought, item, axis=1)
        expected = Ridge(7, fit_intercept=False).fit(others, bought[:, item]).predict(others)
        np.testing.assert_allclose(scores[:, item], expected, atol=1e-4)


def test_ease_refuses_what_will_not_fit_and_states_the_memory(monkeypatch):
    monkeypatch.setattr(neighbours, "inverse_gram", None)
    data = pr.simulate_purchases(users=50_000, items=90_000, purchases_per_user=2)
    with pytest.raises(pr.InputError, match=r"need \d+\.\d GB"):
        pr.EASE().fit(data)


def test_item_knn_sums_shrunk_cosines_to_the_nearest_items(small_split):
    bought = small_split.train.matrix().toarray()
    norms = np.linalg.norm(bought, axis=0).clip(min=1)
    similarity = bought.T @ bought / (np.outer(norms, norms) + 3)
    np.fill_diagonal(similarity, 0)
    everything = pr.ItemKNN(neighbours=1000, shrink=3).fit(small_split.train)
    np.testing.assert_allclose(everything.scores(small_split.train.users), bought @ similarity, rtol=1e-5)
    nearest = pr.ItemKNN(neighbours=4, shrink=3).fit(small_split.train).learned["similarity"]
    np.testing.assert_allclose(nearest.sum(axis=1), np.sort(similarity)[:, -4:].sum(axis=1), rtol=1e-5)
