"""NGCF: neural graph collaborative filtering (Wang et al., 2019), with price in the items' input."""

from typing import ClassVar

import numpy as np
from scipy import sparse
lazy import torch
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.models.network import Network, bpr_loss, dot, embedding_start, encode_batch, glorot_start, rows
from pricerec_core.models.neural import DROPOUTS, TorchRanker
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.models.settings import setting


def _unit(vectors: Tensor) -> Tensor:
    """As `torch.nn.functional.normalize`, whose gradient takes twice as long."""
    return vectors * (vectors * vectors).sum(1, keepdim=True).clamp(min=1e-24).rsqrt()


class NGCFNetwork(Network):
    def __init__(self, model: NGCF, nodes: Nodes, rng: np.random.Generator) -> None:
        super().__init__(model.device)
        graph, dim = nodes.without_attributes(), model.dim
        self.first_item, self.all_nodes = graph.users, self.constant(np.arange(graph.count))
        L = graph.symmetric_adjacency()

        # The input E is linear in the weights: a node's own row, and for an item its level's row too.
        item_node, level_node = nodes.of_item.T
        own_level = sparse.csr_array((np.ones(nodes.items), (item_node, level_node)), (graph.count, nodes.count))
        inputs = nodes.identity()[: graph.count] + own_level
        # So is L E, which is stacked below it.
        stacked = sparse.vstack([inputs, L @ inputs], "csr")
        self.E_above_LE = self.node_vectors(stacked, embedding_start(rng, nodes.count, dim))
        self.times_L = self.propagation(L)
        self.W1 = [self.learnable(glorot_start(rng, dim, dim)) for _ in range(model.layers)]
        self.W2 = [self.learnable(glorot_start(rng, dim, dim)) for _ in range(model.layers)]

    def layer(self, number: int, E: Tensor, LE: Tensor) -> Tensor:
        """Wang et al.'s Eq. 7."""
        message = torch.addmm((E + LE) @ self.W1[number], E * LE, self.W2[number])
        return self.drop(torch.nn.functional.leaky_relu(message, 0.2))

    def encode(self, nodes: Tensor) -> Tensor:
        """The nodes' input and their vectors after each layer, joined."""
        last = len(self.W1) - 1
        # Only the last layer can be limited to the nodes asked for. Those before it need the whole graph.
        needed = self.all_nodes if last else nodes
        E, LE = self.E_above_LE(torch.cat([needed, needed + len(self.all_nodes)])).chunk(2)
        layers = []
        for number in range(last):
            layers.append(rows(E, nodes))
            E = self.layer(number, E, LE)
            LE = self.times_L(E)
        if last:
            E, LE = rows(E, nodes), rows(LE, nodes)
        layers += [E, self.layer(last, E, LE)]
        return torch.cat([layers[0], *map(_unit, layers[1:])], dim=1)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        e_u, e_i, e_j = encode_batch(self.encode, user, self.first_item + bought, self.first_item + other)
        return bpr_loss(dot(e_u, e_i - e_j))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.encode(self.all_nodes).tensor_split([self.first_item])


class NGCF(UsesPriceLevels, TorchRanker):
    """Each layer is E' = LeakyReLU((L + I) E W1 + (L E * E) W2), with L as in GC-MC.

    An item starts as its own vector plus its price level's. The score is the dot product of all layers'
    vectors, joined, with those after the input scaled to length one. It also takes the settings of
    `UsesPriceLevels` and `TorchRanker`.

    Args:
        layers: The number of layers.
        dropout: The share of each layer's outputs that are zeroed in a training step.
    """

    layers: int = setting(1, ge=1, le=16)
    dropout: float = setting(0.2, ge=0, lt=1)

    usual_decay: ClassVar = 1e-6
    attributes: ClassVar = ("level",)
    search_space: ClassVar = DROPOUTS | TorchRanker.search_space

    def network(self, nodes: Nodes, rng: np.random.Generator) -> NGCFNetwork:
        return NGCFNetwork(self, nodes, rng)
