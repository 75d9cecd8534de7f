"""DeepFM: FM plus a perceptron on the same four vectors (Guo et al., 2017)."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
lazy import torch
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels.perceptron import perceptron, tiled
from pricerec_core.models.factorization import as_one_product
from pricerec_core.models.fitted import FittedRecord
from pricerec_core.models.fm import FM, ScaledFields, pairwise
from pricerec_core.models.network import (
    Network,
    bpr_loss,
    embedding_start,
    encode_batch,
    glorot_start,
    rows,
)
from pricerec_core.models.neural import DROPOUTS, TorchRanker
from pricerec_core.models.settings import setting

# Weight decay takes unused weights towards zero, and many CPUs multiply the tiniest floats very slowly.
_DEAD = 1e-12


class DeepFMNetwork(Network):
    def __init__(self, model: DeepFM, nodes: Nodes, rng: np.random.Generator) -> None:
        super().__init__(model.device)
        ids, dim, hidden = nodes.without_attributes(), model.dim, model.hidden
        self.model, self.first_attribute = model, ids.count
        self.item_nodes = self.constant(nodes.of_item)
        self.id_vectors = self.node_vectors(ids.identity(), embedding_start(rng, ids.count, dim))
        self.attribute_vectors = self.learnable(embedding_start(rng, nodes.count - ids.count, dim))
        self.linear = self.learnable(np.zeros(nodes.count))
        self.first = self.learnable(glorot_start(rng, 4 * dim, hidden))
        self.first_bias = self.learnable(np.zeros(hidden))
        self.second = self.learnable(glorot_start(rng, hidden, hidden // 2))
        self.second_bias = self.learnable(np.zeros(hidden // 2))
        self.last = self.learnable(glorot_start(rng, hidden // 2, 1))

    def scaled(self) -> tuple[Tensor, Tensor]:
        """The attributes' vectors and the linear terms, as the score uses them."""
        return self.model.attribute_scale * self.attribute_vectors, self.model.linear_scale * self.linear

    def layers(self) -> list[Tensor]:
        """The perceptron's weights and biases, as the score uses them."""
        scale = self.model.deep_scale
        matrices = (self.first, self.second, self.last)
        W1, W2, w3 = (torch.nn.functional.hardshrink(scale * matrix, _DEAD) for matrix in matrices)
        return [W1, scale * self.first_bias, W2, scale * self.second_bias, w3]

    def score(self, user: Tensor, items: Tensor) -> Tensor:
        """Scores in the shape of `items`, whose last axis runs over the users."""
        i, c, p = self.item_nodes[items.flatten()].T
        attributes, weights = self.scaled()
        linear = (rows(weights, i) + rows(weights, c) + rows(weights, p)).view(items.shape)

        def of_attribute(table: Tensor, node: Tensor) -> Tensor:
            return rows(table, node - self.first_attribute).view(*items.shape, -1)

        e_u, e_i = encode_batch(self.id_vectors, user, i)
        e_i = e_i.view(*items.shape, -1)
        e_c, e_p = of_attribute(attributes, c), of_attribute(attributes, p)
        shallow = linear + pairwise(e_u, e_i, e_c, e_p)

        # The first layer takes the four vectors joined. It is applied field by field, since attributes are few.
        W1, b1, W2, b2, w3 = self.layers()
        for_user, for_item, for_category, for_level = W1.chunk(4)
        first = torch.addmm(b1, e_u, for_user) + e_i @ for_item
        first = first + of_attribute(attributes @ for_category, c)
        first = first + of_attribute(attributes @ for_level, p)
        second = self.drop(first.relu()) @ W2 + b2
        deep = self.drop(second.relu()) @ w3[:, 0]
        return shallow + deep

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        s_ui, s_uj = self.score(user, torch.stack([bought, other]))
        return bpr_loss(s_ui - s_uj)

    def outputs(self) -> tuple[Tensor, ...]:
        attributes, linear = self.scaled()
        vectors = torch.cat([self.id_vectors.weight, attributes])
        return vectors, linear, *self.layers()


@dataclass(frozen=True)
class Perceptron:
    """The trained layers. The first is a user's part plus an item's part, so each is computed once."""

    user_part: np.ndarray
    item_part: np.ndarray  # in the kernel's tiles
    second: np.ndarray
    second_bias: np.ndarray
    last: np.ndarray


class DeepFM(ScaledFields, TorchRanker):
    """FM's score, plus that of two ReLU layers on the joined vectors of the user, item, category and level.

    It also takes the settings of `ScaledFields`, `UsesPriceLevels` and `TorchRanker`.

    Args:
        hidden: The units of the first layer, a multiple of 8. The second has half as many.
        dropout: The share of each layer's units that are zeroed in a training step.
        deep_scale: Multiplies the layers' weights, as in `ScaledFields`. At 1 they overfit sparse data. At the
            default they must earn their place: where they do not, the decay empties them, and FM remains.
    """

    hidden: int = setting(64, ge=8, le=4096, multiple_of=8)
    dropout: float = setting(0.2, ge=0, lt=1)
    deep_scale: float = setting(0.1, gt=0)

    published_settings: ClassVar = ScaledFields.published_settings | {"deep_scale": 1.0}
    settings_of_older_files: ClassVar = ScaledFields.settings_of_older_files | {"deep_scale": 1.0}
    search_space: ClassVar = DROPOUTS | ScaledFields.search_space | {"deep_scale": (0.01, 0.03, 0.1, 0.3, 1.0)}

    deep = FittedRecord(Perceptron)

    @classmethod
    def like(cls, fm: FM) -> Self:
        """The DeepFM that is nearly this FM: its layers are so faint that the weight decay empties them."""
        return cls(**fm.get_params(), deep_scale=min(cls.search_space["deep_scale"]))

    def network(self, nodes: Nodes, rng: np.random.Generator) -> DeepFMNetwork:
        return DeepFMNetwork(self, nodes, rng)

    def keep(self, nodes: Nodes, *outputs: np.ndarray) -> None:
        vectors, linear, first, first_bias, second, second_bias, last = outputs
        plain_fm = FM(dim=self.dim, attribute_scale=1, linear_scale=1)
        self.user_vectors, self.item_vectors = as_one_product(plain_fm.design, nodes, vectors, linear)
        user_part = vectors[: nodes.users] @ first[: self.dim] + first_bias
        item_part = vectors[nodes.of_item].reshape(nodes.items, -1) @ first[self.dim :]
        # A unit that feeds nothing need not be computed for every user and item.
        live_second = last[:, 0] != 0
        second = second[:, live_second]
        live_first = second.any(axis=1)
        self.deep = Perceptron(
            user_part=user_part.compress(live_first, axis=1),
            item_part=tiled(item_part[:, live_first]),
            second=second.compress(live_first, axis=0),
            second_bias=second_bias[live_second],
            last=last[live_second, 0],
        )

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        scores, deep = super().score_rows(users), self.deep
        padded = perceptron(deep.user_part[users], deep.item_part, deep.second, deep.second_bias, deep.last)
        scores += padded[:, : scores.shape[1]]
        return scores
