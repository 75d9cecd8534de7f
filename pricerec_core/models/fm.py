"""FM: a factorization machine (Rendle, 2010) on the user, the item, its category and its price level."""

from typing import ClassVar

import numpy as np

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels.design import Design, Parameters, all_pairs
from pricerec_core.models.factorization import Factorization
from pricerec_core.models.lazy_torch import Tensor
from pricerec_core.models.network import Network, bpr_loss, rows
from pricerec_core.models.ranker import UsesPriceLevels


def pairwise(e_u: Tensor, e_i: Tensor, e_c: Tensor, e_p: Tensor) -> Tensor:
    """The sum of the six dot products between the user, the item, the category and the price level."""
    attributes = e_c + e_p
    return (e_u * (e_i + attributes) + e_i * attributes + e_c * e_p).sum(-1)


class FMNetwork(Network):
    def __init__(self, nodes: Nodes, start: Parameters, device: str) -> None:
        super().__init__(device)
        self.item_nodes = self.constant(nodes.of_item)
        self.vectors = self.learnable(start.weight)
        self.linear = self.learnable(start.linear)

    def score(self, vectors: Tensor, user: Tensor, item: Tensor) -> Tensor:
        i, c, p = self.item_nodes[item].T
        # The user's linear term is the same for every item, so no ranking depends on it.
        linear = rows(self.linear, i) + rows(self.linear, c) + rows(self.linear, p)
        return linear + pairwise(rows(vectors, user), rows(vectors, i), rows(vectors, c), rows(vectors, p))

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.drop(self.vectors)
        return bpr_loss(self.score(vectors, user, bought) - self.score(vectors, user, other))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.vectors, self.linear


class FM(UsesPriceLevels, Factorization):
    """All dot products of the four fields' vectors, plus a linear term for each field.

    Its settings are those of `UsesPriceLevels` and `TorchRanker`.
    """

    usual_decay: ClassVar = 1e-6

    def network(self, nodes: Nodes, rng: np.random.Generator) -> FMNetwork:
        return FMNetwork(nodes, Parameters.random(self.design, nodes, rng), self.device)

    @property
    def design(self) -> Design:
        fields = ("user", "item", "category", "level")
        return Design(fields, self.dim, all_pairs(fields, slice(0, self.dim)), linear=True)
