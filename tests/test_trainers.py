import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse, stats

import pricerec_core as pr
from pricerec_core.models.factorization import fold_design
from pricerec_core.training import kernel, simd
from pricerec_core.training.design import Nodes, Optimiser, Parameters
from pricerec_core.training.numba_trainer import NumbaTrainer
from pricerec_core.training.sampling import TripleSampler
from pricerec_core.training.torch_trainer import DesignNetwork, TorchTrainer

REFERENCE = json.loads((Path(__file__).parent / "fixtures" / "pup_tiny_graph.json").read_text())
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"))
DESIGNS = [
    pr.BPRMF(dim=5),
    pr.FM(dim=64),
    pr.PUP(),
    pr.PUP(dim=100, category_dim=50, alpha=2.0),
    pr.PUP(use_price=False),
    pr.PUP(use_category=False),
    pr.PUP(use_price=False, use_category=False),
]


class Probe:
    """Either trainer, with its parameters and last gradients in view."""

    def __init__(self, backend, design, nodes, start, optimiser, dropout=0.0):
        rng = np.random.default_rng(0)
        self.backend, self.optimiser = backend, optimiser
        if backend == "numba":
            self.trainer = NumbaTrainer(design, nodes, start, optimiser, dropout, rng)
        else:
            self.trainer = TorchTrainer(DesignNetwork(design, nodes, start), optimiser, dropout, rng, backend)

    def parameters(self):
        if self.backend == "numba":
            return self.trainer.unpack(self.trainer.table.state.weight)
        return [value.detach().cpu().numpy() for value in self.trainer.network.parameters()]

    def step(self, triples, rate=0.01):
        """The loss, and the gradients without weight decay."""
        triples = np.array(triples, np.int32)
        if self.backend != "numba":
            loss = float(self.trainer.step(triples, rate))
            values = self.trainer.network.parameters()
            return loss, [(torch.zeros_like(v) if v.grad is None else v.grad).cpu().numpy() for v in values]
        state, beta = self.trainer.table.state, self.optimiser.betas[0]
        mean, weight = state.mean.copy(), state.weight.copy()
        loss = self.trainer.step(triples, rate)
        return loss, self.trainer.unpack((state.mean - beta * mean) / (1 - beta) - self.optimiser.weight_decay * weight)


def set_up(model, train):
    nodes, rng = Nodes(train.matrix(), model.item_attributes(train)), np.random.default_rng(1)
    weight, bias, linear = Parameters.random(model.design, nodes, rng)
    start = Parameters(5 * weight, bias, model.design.linear * rng.normal(size=len(linear)).astype("f4"))
    return nodes, start, TripleSampler(nodes.bought, nodes.bought).draw(rng)


@pytest.mark.parametrize("backend", ["numba", "cpu", CUDA])
def test_trainers_match_the_authors_model(backend):
    user, item = np.array(REFERENCE["purchases"]).T
    attributes = {"category": np.array(REFERENCE["item_category"]), "level": np.array(REFERENCE["item_price_level"])}
    nodes = Nodes(sparse.csr_array((np.ones(len(user), "f4"), (user, item))), attributes)
    design = pr.PUP(dim=6, category_dim=REFERENCE["category_dim"], alpha=REFERENCE["alpha"]).design
    start = Parameters(np.array(REFERENCE["weight"]), np.array(REFERENCE["bias"]), np.zeros(nodes.count))
    probe = Probe(backend, design, nodes, start, Optimiser(3, REFERENCE["adam"]["weight_decay"]))

    folded = fold_design(design, nodes, *probe.trainer.outputs())
    np.testing.assert_allclose(folded["user_vectors"] @ folded["item_vectors"].T, REFERENCE["scores"], atol=1e-6)
    for step in REFERENCE["steps"]:
        loss, gradients = probe.step(step["triples"], REFERENCE["adam"]["learning_rate"])
        assert loss == pytest.approx(step["loss"], abs=1e-6)
        for name, gradient, after in zip(("weight", "bias"), gradients, probe.parameters(), strict=False):
            np.testing.assert_allclose(gradient, step[f"{name}_gradient"], atol=1e-6)
            np.testing.assert_allclose(after, step[f"{name}_after"], atol=1e-6)


@pytest.mark.parametrize("model", DESIGNS)
def test_the_kernel_agrees_with_autograd_on_every_design(model, small_split):
    nodes, start, triples = set_up(model, small_split.train)
    ours, oracle = (Probe(backend, model.design, nodes, start, Optimiser(200, 1e-3)) for backend in ("numba", "cpu"))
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
    ours = Probe("numba", model.design, nodes, start, Optimiser(len(triples), 0.0), dropout=0.2)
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

    oracle = Probe("cpu", model.design, nodes, start, Optimiser(len(triples), 0.0))
    oracle.trainer.network.drop = lambda values: values * torch.from_numpy(masks[-1]) / 0.8
    for found, expected in zip(gradients, oracle.step(triples)[1], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("model", [pr.PUP(), pr.FM()])
def test_the_result_does_not_depend_on_the_number_of_threads(model, small_split):
    nodes, start, triples = set_up(model, small_split.train)
    weights = []
    for threads in (1, 2, 7):
        probe = Probe("numba", model.design, nodes, start, Optimiser(300, 1e-4), dropout=0.2)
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
    found, gradients = Probe(backend, pr.BPRMF(dim=1).design, nodes, start, Optimiser(1, 0.0)).step([[0, 0, 1]])
    assert found == pytest.approx(loss, abs=1e-6)
    assert gradients[0][1, 0] == pytest.approx(slope, abs=1e-6)


def test_tanh_is_good_to_a_millionth():
    @njit
    def apply(table):
        for row in range(len(table)):
            simd.store(table, row, 0, kernel.tanh(simd.load(table, row, 0)))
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
