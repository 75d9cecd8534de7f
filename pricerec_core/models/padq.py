"""PaDQ: price as a target (after Chen et al., 2014). A reconstruction from the PUP paper's description."""

from typing import ClassVar

import numpy as np
lazy import torch
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.models.network import Network, bpr_loss, dot, embedding_start, encode_batch, rows
from pricerec_core.models.neural import TorchRanker
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.models.settings import setting


class PaDQNetwork(Network):
    def __init__(self, model: PaDQ, nodes: Nodes, rng: np.random.Generator) -> None:
        super().__init__(model.device)
        self.price_weight, self.first_item = model.price_weight, nodes.users
        ids = nodes.without_attributes()
        level = nodes.of_item[:, 1] - ids.count
        item_levels = np.eye(level.max() + 1, dtype=np.float32)[level]
        user_levels = nodes.bought @ item_levels / nodes.bought.sum(axis=1)[:, None]
        self.level_shares = self.constant(np.concatenate([user_levels, item_levels]))
        self.vectors = self.node_vectors(ids.identity(), embedding_start(rng, ids.count, model.dim))
        self.level_vectors = self.learnable(embedding_start(rng, item_levels.shape[1], model.dim))

    def encode(self, nodes: Tensor) -> Tensor:
        return self.drop(self.vectors(nodes))

    def item_loss(self, e_u: Tensor, e_i: Tensor, e_j: Tensor) -> Tensor:
        return bpr_loss(dot(e_u, e_i - e_j))

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        i, j = self.first_item + bought, self.first_item + other
        e_u, e_i, e_j = encode_batch(self.encode, user, i, j)
        predicted_shares = torch.cat([e_u, e_i]) @ self.level_vectors.T
        errors = predicted_shares - rows(self.level_shares, torch.cat([user, i]))
        return self.item_loss(e_u, e_i, e_j) + self.price_weight * errors.square().sum() / len(user)

    def outputs(self) -> tuple[Tensor, ...]:
        return self.vectors.weight.tensor_split([self.first_item])


class PaDQ(UsesPriceLevels, TorchRanker):
    """s = e_u·e_i under the BPR loss, with vectors that must also predict price levels.

    Times a vector for each level, e_u must give the share of the user's purchases at that level, and e_i
    whether it is the item's level. It also takes the settings of `UsesPriceLevels` and `TorchRanker`.

    Args:
        price_weight: The weight of those two squared errors in the loss.
    """

    price_weight: float = setting(0.1, ge=0)

    attributes: ClassVar = ("level",)
    search_space: ClassVar = TorchRanker.search_space | {"price_weight": (1e-5, 1e-4, 0.001, 0.01, 0.1, 1.0, 10.0)}

    def network(self, nodes: Nodes, rng: np.random.Generator) -> PaDQNetwork:
        return PaDQNetwork(self, nodes, rng)
