import json
from dataclasses import replace
from itertools import compress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse, stats

import pricerec_core as pr
from pricerec_core.data.graph import Nodes
from pricerec_core.kernels import bpr_step, simd
from pricerec_core.kernels.design import Optimiser, Parameters
from pricerec_core.models.factorization import Design, Factorization, Term, as_one_product
from pricerec_core.models.neural import TorchRanker
from pricerec_core.models.pup import PUPNetwork
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.models.sampling import TripleSampler
from tests.helpers import CUDA

REFERENCE = json.loads((Path(__file__).parent / "fixtures" / "pup_tiny_graph.json").read_text())


class OwnDesign(UsesPriceLevels, Factorization):
    """A user's design, which has no network of its own."""

    @property
    def design(self):
        terms = [Term("user", "item", slice(0, 40)), Term("item", "level", slice(30, 64), 0.5)]
        return Design(("user", "item", "category", "level"), self.dim, terms, convolve=True, linear=True)


DESIGNS = [
    OwnDesign(),
    pr.BPRMF(dim=5),
    pr.FM(attribute_scale=1, linear_scale=1),
    pr.FM(attribute_scale=0.5, linear_scale=0.3),
    pr.PUP(),
    pr.PUP(dim=100, category_dim=50, alpha=2.0),
    pr.PUP(use_price=False),
    pr.PUP(use_category=False),
    pr.PUP(use_price=False, use_category=False),
]


class Probe:
    """The kernel or the model's plain network, started from given weights, with its gradients in view."""

    def __init__(self, backend, model, nodes, start, optimiser, dropout=0.0):
        self.backend, self.optimiser = backend, optimiser
        model = model.but(device={"numba": "cpu", "cpu": "cpu:0"}.get(backend, backend), dropout=dropout)
        self.used = [True, model.design.convolve, model.design.linear]
        with patch.object(Parameters, "random", return_value=start):
            self.trainer = model.trainer(nodes, optimiser, np.random.default_rng(0))

    def unpack(self, table):
        return list(compress(self.trainer.unpack(table), self.used))

    def parameters(self):
        if self.backend == "numba":
            return self.unpack(self.trainer.table.state.weight)
        return [value.detach().cpu().numpy() for value in self.trainer.network.parameters()]

    def step(self, triples, rate=0.01):
        """The loss, and the gradients without weight decay."""
        triples = np.array(triples, np.int32)
        if self.backend != "numba":
            loss = float(self.trainer.step(triples, rate))
            values = self.trainer.network.parameters()
            return loss, [value.grad.cpu().numpy() for value in values]
        state, beta = self.trainer.table.state, self.optimiser.betas[0]
        mean, weight = state.mean.copy(), state.weight.copy()
        loss = self.trainer.step(triples, rate)
        return loss, self.unpack((state.mean - beta * mean) / (1 - beta) - self.optimiser.weight_decay * weight)


def set_up(model, train):
    nodes, rng = Nodes(train.matrix(), model.item_attributes(train)), np.random.default_rng(1)
    weight, bias, linear = Parameters.random(model.design, nodes, rng)
    start = Parameters(5 * weight, bias, bool(model.design.linear) * rng.normal(size=len(linear)).astype("f4"))
    return nodes, start, TripleSampler(nodes.bought, nodes.bought).draw(rng)


@pytest.mark.parametrize("backend", ["numba", "cpu", CUDA])
def test_trainers_match_the_authors_model(backend):
    user, item = np.array(REFERENCE["purchases"]).T
    attributes = {"category": np.array(REFERENCE["item_category"]), "level": np.array(REFERENCE["item_price_level"])}
    nodes = Nodes(sparse.csr_array((np.ones(len(user), "f4"), (user, item))), attributes)
    model = pr.PUP(dim=6, category_dim=REFERENCE["category_dim"], alpha=REFERENCE["alpha"])
    start = Parameters(np.array(REFERENCE["weight"]), np.array(REFERENCE["bias"]), np.zeros(nodes.count))
    probe = Probe(backend, model, nodes, start, Optimiser(3, REFERENCE["adam"]["weight_decay"]))

    users, items = as_one_product(model.design, nodes, *probe.trainer.outputs())
    np.testing.assert_allclose(users @ items.T, REFERENCE["scores"], atol=1e-6)
    for step in REFERENCE["steps"]:
        loss, gradients = probe.step(step["triples"], REFERENCE["adam"]["learning_rate"])
        assert loss == pytest.approx(step["loss"], abs=1e-6)
        for name, gradient, after in zip(("weight", "bias"), gradients, probe.parameters(), strict=False):
            np.testing.assert_allclose(gradient, step[f"{name}_gradient"], atol=1e-6)
            np.testing.assert_allclose(after, step[f"{name}_after"], atol=1e-6)


@pytest.mark.parametrize("model", DESIGNS)
def test_the_kernel_agrees_with_autograd_on_every_design(model, small_split):
    nodes, start, triples = set_up(model, small_split.train)
    ours, oracle = (Probe(backend, model, nodes, start, Optimiser(200, 1e-3)) for backend in ("numba", "cpu"))
    for batch in (triples[:200], triples[200:210], triples[300:500]):
        (our_loss, our_gradients), (loss, gradients) = ours.step(batch), oracle.step(batch)
        assert our_loss == pytest.approx(loss, rel=1e-5)
        for found, expected in zip(our_gradients, gradients, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-5)
    for found, expected in zip(ours.parameters(), oracle.parameters(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_dropout_masks_are_fresh_fair_and_in_the_gradient(small_split):
    model = pr.PUP()
    nodes, start, triples = set_up(model, small_split.train)
    ours = Probe("numba", model, nodes, start, Optimiser(len(triples), 0.0), dropout=0.2)
    masks = []
    for _ in range(2):
        _, gradients = ours.step(triples, rate=0.0)
        scratch = ours.trainer.scratch
        used = slice(scratch.slots.max() + 1)
        masks.append(np.ones((nodes.count, 64), "f4"))
        masks[-1][scratch.node_of_slot[used]] = scratch.output[used] != 0
    dropped = 1 - np.array(masks)
    assert dropped.mean() == pytest.approx(0.2, abs=0.01)
    for both in (dropped[0] * dropped[1], dropped[:, 1:] * dropped[:, :-1], dropped[..., 1:] * dropped[..., :-1]):
        assert both.mean() == pytest.approx(0.04, abs=0.006)

    oracle = Probe("cpu", model, nodes, start, Optimiser(len(triples), 0.0))
    oracle.trainer.network.drop = lambda values: values * torch.from_numpy(masks[-1]) / 0.8
    for found, expected in zip(gradients, oracle.step(triples)[1], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("model", [pr.PUP(), pr.FM()])
def test_the_result_does_not_depend_on_the_number_of_threads(model, small_split):
    nodes, start, triples = set_up(model, small_split.train)
    weights = []
    for threads in (1, 2, 7):
        probe = Probe("numba", model, nodes, start, Optimiser(300, 1e-4), dropout=0.2)
        probe.trainer.table.bounds = np.linspace(0, nodes.count, threads + 1).astype(np.int64)
        for batch in np.array_split(triples, 5):
            probe.step(batch)
        weights.append(probe.trainer.table.state.weight.tobytes())
    assert len(set(weights)) == 1


@pytest.mark.parametrize("backend", ["numba", "cpu"])
@pytest.mark.parametrize(("gap", "loss", "slope"), [(-200, 200, -1), (0, np.log(2), -0.5), (200, 0, 0)])
def test_the_loss_is_stable(backend, gap, loss, slope):
    nodes = Nodes(sparse.csr_array(np.array([[1, 0]], "f4")), {})
    start = Parameters(np.array([[1.0], [gap], [0.0]]), np.zeros(1), np.zeros(3))
    found, gradients = Probe(backend, pr.BPRMF(dim=1), nodes, start, Optimiser(1, 0.0)).step([[0, 0, 1]])
    assert found == pytest.approx(loss, abs=1e-6)
    assert gradients[0][1, 0] == pytest.approx(slope, abs=1e-6)


def test_a_subclass_is_trained_on_the_form_of_the_score_that_it_rewrote(small_split):
    class Convolved(pr.BPRMF):
        design = property(lambda self: replace(pr.BPRMF(dim=self.dim).design, convolve=True))

    class Unsquashed(PUPNetwork):
        def encode(self):
            return 3 * self.A_hat @ self.W + self.b

    class Linear(pr.PUP):
        def network(self, nodes, rng):
            return Unsquashed(self, nodes, Parameters.random(self.design, nodes, rng))

    for kind, parent in ((Convolved, pr.BPRMF), (Linear, pr.PUP)):
        nodes, start, triples = set_up(kind(), small_split.train)
        probes = [("numba", kind()), ("cpu", kind()), ("numba", parent())]
        trainers = [Probe(backend, model, nodes, start, Optimiser(200, 0.0)).trainer for backend, model in probes]
        default, plain, inherited = (float(trainer.step(triples[:200], 0.01)) for trainer in trainers)
        assert default == pytest.approx(plain, rel=1e-5)
        assert default != pytest.approx(inherited, rel=1e-2)


def test_any_torch_module_can_be_a_network(small_split):
    class Module(torch.nn.Module):
        def __init__(self, nodes, rng):
            super().__init__()
            self.users, self.items = (
                torch.nn.Parameter(torch.tensor(rng.normal(0, 0.1, (count, 8)))) for count in nodes.bought.shape
            )

        def loss(self, user, bought, other):
            return -(self.users[user] * (self.items[bought] - self.items[other])).sum(1).sigmoid().log().mean()

        def outputs(self):
            return self.users, self.items

    class Mine(TorchRanker):
        loss: str = "a setting may have any name"

        def network(self, nodes, rng):
            return Module(nodes, rng)

    model = Mine(batch_size=64).fit(small_split.train)
    assert model.history.loss[-1] < 0.5 * model.history.loss[0]


def test_tanh_is_good_to_a_millionth():
    @njit
    def apply(table):
        for row in range(len(table)):
            simd.store(table, row, 0, bpr_step.tanh(simd.load(table, row, 0)))
        return table

    values = np.r_[np.linspace(-20, 20, 64_000 - 3), 1e30, -np.inf, np.nan].astype("f4").reshape(-1, 64)
    np.testing.assert_allclose(apply(values.copy()), np.tanh(values.astype(float)), atol=1e-6, rtol=0)


@given(st.integers(0, 1000), st.floats(0.05, 0.95))
def test_every_purchase_meets_one_item_that_its_user_did_not_buy(seed, density):
    rng = np.random.default_rng(seed)
    bought = rng.random((6, 5)) < density
    bought[0], bought[1] = True, [True, False, True, True, True]
    matrix = sparse.csr_array(bought)
    user, item, other = TripleSampler(matrix, matrix).draw(rng).T
    assert not bought[user, other].any()
    assert sorted(zip(user, item, strict=True)) == [(u, i) for u, i in np.argwhere(bought) if not bought[u].all()]


def test_negatives_are_uniform():
    bought = sparse.csr_array(np.tile([1, 0, 0, 1, 1, 0, 1, 0], (2000, 1)))
    counts = np.bincount(TripleSampler(bought, bought).draw(np.random.default_rng(0))[:, 2])
    assert stats.chisquare(counts[[1, 2, 5, 7]]).pvalue > 0.01


def test_past_the_papers_size_the_default_batch_grows_and_the_decay_falls():
    assert pr.PUP().optimiser(303_471)[:2] == (1024, 5e-8)
    assert pr.BPRMF().optimiser(3_072_000)[:2] == pytest.approx((10_240, 1e-6))
    assert pr.BPRMF(batch_size=1024).optimiser(3_072_000)[:2] == pytest.approx((1024, 1e-6))
    assert pr.BPRMF(weight_decay=1e-5).optimiser(3_072_000)[:2] == (10_240, 1e-5)
