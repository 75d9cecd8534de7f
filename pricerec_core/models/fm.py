"""FM: a factorization machine (Rendle, 2010) on the user, the item, its category and its price level."""

from itertools import combinations
from typing import ClassVar

import numpy as np
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels.design import Design, Parameters, Term
from pricerec_core.models.factorization import Factorization
from pricerec_core.models.network import Network, bpr_loss, rows
from pricerec_core.models.neural import TorchRanker
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.models.settings import setting


def pairwise(e_u: Tensor, e_i: Tensor, e_c: Tensor, e_p: Tensor) -> Tensor:
    """The sum of the six dot products between the user, the item, the category and the price level."""
    attributes = e_c + e_p
    return (e_u * (e_i + attributes) + e_i * attributes + e_c * e_p).sum(-1)


_SCALES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


class ScaledFields(UsesPriceLevels):
    """Regularisation by field, for FM and DeepFM.

    A category or level is in thousands of purchases and an item in a handful, so one learning rate and one
    weight decay cannot suit both. A weight that is multiplied by s learns s times as fast, under 1/s² times
    the decay. With both scales at 1 this is the usual model, and as they near 0 FM becomes BPR-MF.

    Args:
        attribute_scale: Multiplies the vectors of categories and levels.
        linear_scale: Multiplies the linear terms.
    """

    attribute_scale: float = setting(0.003, gt=0)
    linear_scale: float = setting(0.01, gt=0)

    published_settings: ClassVar = TorchRanker.published_settings | {"attribute_scale": 1.0, "linear_scale": 1.0}
    settings_of_older_files: ClassVar = {"attribute_scale": 1.0, "linear_scale": 1.0}
    search_space: ClassVar = TorchRanker.search_space | {"attribute_scale": _SCALES, "linear_scale": _SCALES}


class FMNetwork(Network):
    def __init__(self, model: FM, nodes: Nodes, start: Parameters) -> None:
        super().__init__(model.device)
        self.model = model
        self.item_nodes = self.constant(nodes.of_item)
        self.vectors = self.learnable(start.weight)
        self.linear = self.learnable(start.linear)

    def score(self, vectors: Tensor, user: Tensor, item: Tensor) -> Tensor:
        i, c, p = self.item_nodes[item].T
        # The user's linear term is the same for every item, so no ranking depends on it.
        linear = rows(self.linear, i) + rows(self.linear, c) + rows(self.linear, p)
        e_c, e_p = self.model.attribute_scale * rows(vectors, c), self.model.attribute_scale * rows(vectors, p)
        return self.model.linear_scale * linear + pairwise(rows(vectors, user), rows(vectors, i), e_c, e_p)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.drop(self.vectors)
        return bpr_loss(self.score(vectors, user, bought) - self.score(vectors, user, other))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.vectors, self.linear


class FM(ScaledFields, Factorization):
    """All dot products of the four fields' vectors, plus a linear term for each field.

    Its settings are those of `ScaledFields`, `UsesPriceLevels` and `TorchRanker`.
    """

    def network(self, nodes: Nodes, rng: np.random.Generator) -> FMNetwork:
        return FMNetwork(self, nodes, Parameters.random(self.design, nodes, rng))

    @property
    def design(self) -> Design:
        scale = {"user": 1.0, "item": 1.0, "category": self.attribute_scale, "level": self.attribute_scale}
        pairs = combinations(scale, 2)
        terms = [Term(left, right, slice(0, self.dim), scale[left] * scale[right]) for left, right in pairs]
        return Design(tuple(scale), self.dim, terms, linear=self.linear_scale)
