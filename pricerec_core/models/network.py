"""The parts that torch networks are made of, and one step of their training."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy import sparse
lazy import torch
lazy from torch import Tensor

from pricerec_core.kernels.design import Optimiser
from pricerec_core.models.devices import torch_device
lazy from pricerec_core.kernels.for_torch import FastNodeVectors, Links, SymmetricProduct, fast_dropout


def dot(left: Tensor, right: Tensor) -> Tensor:
    """The dot products of matching rows."""
    return (left * right).sum(-1)


def rows(table: Tensor, positions: Tensor) -> Tensor:
    """`table[positions]`, whose gradient is summed in a fixed order, so that a seed repeats exactly."""
    return table.index_select(0, positions)


def bpr_loss(gaps: Tensor) -> Tensor:
    """The mean of -ln sigmoid(gap), finite for any finite gap."""
    return torch.nn.functional.softplus(-gaps).mean()


def embedding_start(rng: np.random.Generator, rows: int, width: int) -> np.ndarray:
    return rng.uniform(-1, 1, (rows, width)) / width**0.5


def glorot_start(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    return rng.uniform(-1, 1, (inputs, outputs)) * (6 / (inputs + outputs)) ** 0.5


class Trainable(Protocol):
    """What training asks of a network. Any `torch.nn.Module` with `loss` and `outputs` will do."""

    def parameters(self) -> Iterable[Tensor]: ...

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        """For a batch of users, each with an item that they bought and one that they did not."""

    def outputs(self) -> tuple[Tensor, ...]:
        """What the model needs in order to score: by default the users' vectors, then the items'."""


class NodeVectors:
    """`(matrix @ weight)[nodes]`, for a sparse matrix, a learned weight and distinct nodes."""

    def __init__(self, matrix: Tensor, weight: Tensor) -> None:
        self.matrix, self.weight = matrix, weight

    def __call__(self, nodes: Tensor) -> Tensor:
        return rows(self.matrix @ self.weight, nodes)


class Network:
    """The base of our own networks. It is no `torch.nn.Module`, so that defining one does not import torch.

    Args:
        device: Where the tensors live. On "cpu" kernels do the sparse products and draw the dropout masks.
            On any other, "cpu:0" included, all is plain torch.
    """

    # The trainer sets these three.
    training = False
    dropout = 0.0
    generator: Any

    def __init__(self, device: str) -> None:
        self.device = torch_device(device)
        self.uses_kernels = device == "cpu"
        self.weights: list[Tensor] = []
        self.kernel_weights: list[Any] = []

    def parameters(self) -> list[Tensor]:
        return self.weights

    def learnable(self, start: np.ndarray) -> Tensor:
        """A tensor that training will change."""
        weight = torch.tensor(start, dtype=torch.float32, device=self.device, requires_grad=True)
        self.weights.append(weight)
        return weight

    def constant(self, values: np.ndarray) -> Tensor:
        dtype = torch.float32 if values.dtype.kind == "f" else torch.long
        return torch.tensor(values, dtype=dtype, device=self.device)

    def sparse_constant(self, matrix: sparse.csr_array) -> Tensor:
        starts, columns, values = map(self.constant, (matrix.indptr, matrix.indices, matrix.data))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(starts, columns, values, matrix.shape, check_invariants=False)

    def node_vectors(self, matrix: sparse.csr_array, start: np.ndarray) -> NodeVectors | Any:
        """`NodeVectors` whose weight is learned. A training step calls it once."""
        if not self.uses_kernels:
            return NodeVectors(self.sparse_constant(matrix), self.learnable(start))
        self.kernel_weights.append(FastNodeVectors(matrix, start))
        return self.kernel_weights[-1]

    def propagation(self, matrix: sparse.csr_array) -> Callable[[Tensor], Tensor]:
        """The function `table -> matrix @ table`, for a symmetric matrix."""
        if not self.uses_kernels:
            return self.sparse_constant(matrix).matmul
        return partial(SymmetricProduct.apply, Links.of(matrix))

    def drop(self, values: Tensor) -> Tensor:
        """Dropout from the model's own generator, which leaves torch's global one alone."""
        if not (self.training and self.dropout):
            return values
        if self.uses_kernels:
            return fast_dropout(values, self.dropout, self.generator)
        chance = torch.rand(values.shape, generator=self.generator, device=self.device)
        return values * chance.ge_(self.dropout).div_(1 - self.dropout)

    def train(self, mode: bool = True) -> None:
        self.training = mode


def encode_batch(encode: Callable[[Tensor], Tensor], *columns: Tensor) -> tuple[Tensor, ...]:
    """The vectors of each column of nodes. A node that recurs is encoded once, and so has one dropout mask."""
    distinct, position = torch.cat(columns).unique(return_inverse=True)
    return rows(encode(distinct), position).split([len(column) for column in columns])


class TorchTrainer:
    """Takes Adam's steps on a network's loss."""

    def __init__(
        self, network: Any, optimiser: Optimiser, dropout: float, rng: np.random.Generator, device: str
    ) -> None:
        self.optimiser, self.device = optimiser, torch_device(device)
        self.network: Any = network.to(self.device) if isinstance(network, torch.nn.Module) else network
        network.dropout = dropout
        network.generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        network.train()
        self.kernel_weights = network.kernel_weights if isinstance(network, Network) else []
        # A group may be empty, as where kernels hold all the weights.
        self.adam = torch.optim.Adam(
            [{"params": list(network.parameters())}],
            betas=optimiser.betas,
            eps=optimiser.epsilon,
            weight_decay=optimiser.weight_decay,
            fused=True,
        )

    def step(self, triples: np.ndarray, learning_rate: float) -> Tensor:
        user, bought, other = torch.from_numpy(triples).to(self.device, torch.long).T
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.zero_grad()
        loss = self.network.loss(user, bought, other)
        loss.backward()
        self.adam.step()
        for weight in self.kernel_weights:
            weight.descend(self.optimiser, learning_rate)
        return loss.detach()

    def outputs(self) -> tuple[np.ndarray, ...]:
        self.network.train(False)
        with torch.no_grad():
            outputs = tuple(output.detach().cpu().numpy().copy() for output in self.network.outputs())
        self.network.train()
        return outputs
