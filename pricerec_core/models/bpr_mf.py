"""BPR-MF: matrix factorization under the BPR loss (Rendle et al., 2009)."""

import numpy as np
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels.design import Design, Parameters, Term
from pricerec_core.models.factorization import Factorization
from pricerec_core.models.network import Network, bpr_loss, dot, rows


class BPRMFNetwork(Network):
    def __init__(self, nodes: Nodes, start: Parameters, device: str) -> None:
        super().__init__(device)
        self.first_item = nodes.users
        self.vectors = self.learnable(start.weight)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.drop(self.vectors)
        e_u = rows(vectors, user)
        e_i = rows(vectors, self.first_item + bought)
        e_j = rows(vectors, self.first_item + other)
        return bpr_loss(dot(e_u, e_i) - dot(e_u, e_j))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.vectors, self.vectors.new_zeros(len(self.vectors))


class BPRMF(Factorization):
    """s = e_u·e_i, with a learned vector for each user and item. Its settings are those of `TorchRanker`."""

    def network(self, nodes: Nodes, rng: np.random.Generator) -> BPRMFNetwork:
        return BPRMFNetwork(nodes, Parameters.random(self.design, nodes, rng), self.device)

    @property
    def design(self) -> Design:
        return Design(("user", "item"), self.dim, [Term("user", "item", slice(0, self.dim))])
