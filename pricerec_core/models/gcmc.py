"""GC-MC: graph convolutional matrix completion (van den Berg et al., 2017), on the user-item graph."""

from typing import ClassVar

import numpy as np
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.models.network import Network, bpr_loss, dot, embedding_start, encode_batch, glorot_start
from pricerec_core.models.neural import DROPOUTS, TorchRanker
from pricerec_core.models.settings import setting


class GCMCNetwork(Network):
    def __init__(self, model: GCMC, nodes: Nodes, rng: np.random.Generator) -> None:
        super().__init__(model.device)
        self.first_item, self.all_nodes = nodes.users, self.constant(np.arange(nodes.count))
        self.LW = self.node_vectors(nodes.symmetric_adjacency(), embedding_start(rng, nodes.count, model.dim))
        self.V = self.learnable(glorot_start(rng, model.dim, model.dim))
        self.Q = self.learnable(np.eye(model.dim))

    def hidden(self, nodes: Tensor) -> Tensor:
        return self.drop(self.LW(nodes).relu())

    def query(self, h_u: Tensor) -> Tensor:
        """(h_u V) Q (h_i V)' is h_u (V Q V') h_i', so the dense layer need not be applied to every node."""
        return h_u @ (self.V @ self.Q @ self.V.T)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        h_u, h_i, h_j = encode_batch(self.hidden, user, self.first_item + bought, self.first_item + other)
        return bpr_loss(dot(self.query(h_u), h_i - h_j))

    def outputs(self) -> tuple[Tensor, ...]:
        h_users, h_items = self.hidden(self.all_nodes).tensor_split([self.first_item])
        return self.query(h_users), h_items


class GCMC(TorchRanker):
    """One graph convolution, a dense layer and a bilinear decoder: Z = ReLU(L W) V, and s = z_u Q z_i.

    L is the adjacency matrix with each edge divided by the root of its ends' degrees. Its settings are
    those of `TorchRanker`, and `dropout` applies after the ReLU.
    """

    dropout: float = setting(0.2, ge=0, lt=1)

    search_space: ClassVar = DROPOUTS | TorchRanker.search_space

    def network(self, nodes: Nodes, rng: np.random.Generator) -> GCMCNetwork:
        return GCMCNetwork(self, nodes, rng)
