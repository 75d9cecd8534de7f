"""BPR training of any torch module, on any device, and the module that computes a `Design`."""

import warnings

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from pricerec_core.errors import InputError
from pricerec_core.training.design import Design, Nodes, Optimiser, Parameters
from pricerec_core.training.simd import LANES, store
from pricerec_core.training.table import dropout_mask, serial


def bpr_loss(gaps: Tensor) -> Tensor:
    """The mean of -ln sigmoid(gap), finite for any finite gap."""
    return nn.functional.softplus(-gaps).mean()


def parameter(values: np.ndarray) -> nn.Parameter:
    return nn.Parameter(torch.tensor(values, dtype=torch.float32))


def to_torch(matrix: sparse.csr_array) -> Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        parts = (matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(np.float32))
        return torch.sparse_csr_tensor(*map(torch.from_numpy, parts), size=matrix.shape, check_invariants=False)  # type: ignore[misc, arg-type]


@serial
def _dropout_masks(blocks: int, key: int, rate: float) -> np.ndarray:
    masks = np.empty((blocks, LANES), np.float32)
    for block in range(blocks):
        store(masks, block, 0, dropout_mask(key, block * LANES, rate))
    return masks


class Accelerated(nn.Module):
    """A module with a faster way to do the same sums on the CPU. The trainer takes it if the device is "cpu"."""

    def accelerate(self, optimiser: Optimiser) -> None:
        raise NotImplementedError

    def descend(self, learning_rate: float) -> None:
        """Update the weights that `accelerate` took away from torch, if any."""


class Network(Accelerated):
    """A model that torch trains. Subclasses give `gaps` and `outputs`."""

    dropout = 0.0
    fast_masks = False
    generator: torch.Generator

    def accelerate(self, optimiser: Optimiser) -> None:
        self.fast_masks = True

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        """The score of each bought item, less that of the other item."""
        raise NotImplementedError

    def outputs(self) -> tuple[Tensor, ...]:
        """What the model needs in order to score, once training is over."""
        raise NotImplementedError

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        return bpr_loss(self.gaps(user, bought, other))

    def drop(self, values: Tensor) -> Tensor:
        """Dropout from the model's own generator, which leaves torch's global one alone."""
        if not (self.training and self.dropout):
            return values
        if self.fast_masks:
            key, size = int(torch.randint(2**32, (), generator=self.generator)), values.numel()
            masks = _dropout_masks(-(-size // LANES), key, float(self.dropout))
            return values * torch.from_numpy(masks.reshape(-1)[:size].reshape(values.shape))
        chance = torch.rand(values.shape, generator=self.generator, device=values.device)
        return values * chance.ge_(self.dropout).div_(1 - self.dropout)


class DesignNetwork(Network):
    """A `Design` as the paper's Section IV-A computes it: the whole graph at every step."""

    item_nodes: Tensor
    adjacency: Tensor

    def __init__(self, design: Design, nodes: Nodes, start: Parameters) -> None:
        super().__init__()
        self.design = design
        self.weight, self.bias, self.linear = map(parameter, start)
        self.register_buffer("item_nodes", torch.from_numpy(nodes.of_item).long())
        if design.convolve:
            self.register_buffer("adjacency", to_torch(nodes.mean_adjacency()))

    def outputs(self) -> tuple[Tensor, ...]:
        vectors = torch.tanh(self.adjacency @ self.weight + self.bias) if self.design.convolve else self.weight
        return vectors, self.linear

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors, linear = self.outputs()
        nodes = torch.cat([user.repeat(2)[:, None], self.item_nodes[torch.cat([bought, other])]], dim=1)
        field = dict(zip(self.design.fields, nn.functional.embedding(nodes, self.drop(vectors)).unbind(1), strict=True))
        parts = [
            term.weight * (field[term.left] * field[term.right])[:, term.columns].sum(1) for term in self.design.terms
        ]
        if self.design.linear:
            parts.append(nn.functional.embedding(nodes[:, 1:], linear[:, None]).sum((1, 2)))
        return torch.sub(*torch.stack(parts).sum(0).chunk(2))


class TorchTrainer:
    def __init__(
        self, network: Network, optimiser: Optimiser, dropout: float, rng: np.random.Generator, device: str
    ) -> None:
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"device={device!r} is not available: {error}") from error
        self.network = network.to(self.device)
        network.dropout = dropout
        network.generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        self.accelerated = [part for part in network.modules() if isinstance(part, Accelerated) and device == "cpu"]
        for part in self.accelerated:
            part.accelerate(optimiser)
        self.adam = torch.optim.Adam(
            network.parameters(),
            betas=optimiser.betas,
            eps=optimiser.epsilon,
            weight_decay=optimiser.weight_decay,
            fused=True,
        )

    def step(self, triples: np.ndarray, learning_rate: float) -> Tensor:
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.zero_grad()
        loss = self.network.loss(*torch.from_numpy(triples).to(self.device, torch.long).T)
        loss.backward()
        self.adam.step()
        for part in self.accelerated:
            part.descend(learning_rate)
        return loss.detach()

    def outputs(self) -> tuple[np.ndarray, ...]:
        self.network.eval()
        with torch.no_grad():
            outputs = tuple(output.detach().cpu().numpy().copy() for output in self.network.outputs())
        self.network.train()
        return outputs
