"""LightGCN: graph convolution with no weights or activations but the nodes' own vectors (He et al., 2020)."""

from typing import ClassVar

import numpy as np
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.models.network import Network, bpr_loss, dot, embedding_start, encode_batch, rows
from pricerec_core.models.neural import TorchRanker
from pricerec_core.models.settings import setting


class LightGCNNetwork(Network):
    def __init__(self, model: LightGCN, nodes: Nodes, rng: np.random.Generator) -> None:
        super().__init__(model.device)
        self.layers, self.first_item = model.layers, nodes.users
        self.times_L = self.propagation(nodes.symmetric_adjacency())
        self.E0 = self.learnable(embedding_start(rng, nodes.count, model.dim))

    def encode(self) -> Tensor:
        """The mean of E0, L E0, L² E0 and so on, for every node."""
        total = E = self.E0
        for _ in range(self.layers):
            E = self.times_L(E)
            total = total + E
        return total / (self.layers + 1)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        E = self.encode()
        e_u, e_i, e_j = encode_batch(
            lambda nodes: self.drop(rows(E, nodes)), user, self.first_item + bought, self.first_item + other
        )
        return bpr_loss(dot(e_u, e_i - e_j))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.encode().tensor_split([self.first_item])


class LightGCN(TorchRanker):
    """s = e_u·e_i, where the vectors are smoothed over the user-item graph, with L as in GC-MC.

    It also takes the settings of `TorchRanker`, whose weight decay stands in for He et al.'s L2 term.

    Args:
        layers: How many times the vectors are passed to their neighbours.
    """

    layers: int = setting(2, ge=1, le=16)

    usual_decay: ClassVar = 1e-6
    published_settings: ClassVar = {}  # it is not in the PUP paper

    def network(self, nodes: Nodes, rng: np.random.Generator) -> LightGCNNetwork:
        return LightGCNNetwork(self, nodes, rng)
