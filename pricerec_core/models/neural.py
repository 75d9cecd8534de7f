"""The paper's baselines that torch trains. Once trained, they score without it."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numba import njit

from pricerec_core.errors import require
from pricerec_core.models.base import setting
from pricerec_core.models.bpr import DROPOUTS, BPRRanker, Trainer
from pricerec_core.models.factorization import FM, fold_design
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.training.design import Nodes, Optimiser
from pricerec_core.training.simd import LANES, filled, load, store, where_less

if TYPE_CHECKING:
    from pricerec_core.training.torch_trainer import Network


class TorchRanker(BPRRanker):
    """A model given by its torch `network`. On "cpu" numba does its sparse products; "cpu:0" is plain torch."""

    def network(self, nodes: Nodes, rng: np.random.Generator) -> "Network":
        raise NotImplementedError

    def trainer(self, nodes: Nodes, optimiser: Optimiser, rng: np.random.Generator) -> Trainer:
        from pricerec_core.training.torch_trainer import TorchTrainer

        return TorchTrainer(self.network(nodes, rng), optimiser, self.dropout, rng, self.device)


class PaDQ(UsesPriceLevels, TorchRanker):
    """Price as a target (after Chen et al., 2014). A reconstruction from the PUP paper's description.

    s = e_u·e_i, with the BPR loss. The same vectors, times a vector for each level, must also give the
    share of the user's purchases at each level, and the item's own level. Those two squared errors are
    added with weight `price_weight`.
    """

    price_weight: float = setting(0.1)

    attributes: ClassVar = ("level",)
    search_space: ClassVar = BPRRanker.search_space | {"price_weight": (1e-5, 1e-4, 0.001, 0.01, 0.1, 1.0, 10.0)}

    def network(self, nodes: Nodes, rng: np.random.Generator) -> "Network":
        from pricerec_core.training.networks import PaDQNetwork

        return PaDQNetwork(nodes, self.dim, self.price_weight, rng)


class GCMC(TorchRanker):
    """Graph convolutional matrix completion (van den Berg et al., 2017), on the user-item graph.

    Z = ReLU(L W) V, where L is the adjacency matrix with each edge divided by the root of its ends'
    degrees, and s = z_u Q z_i.
    """

    dropout: float = setting(0.2, below=1)

    search_space: ClassVar = DROPOUTS | BPRRanker.search_space

    def network(self, nodes: Nodes, rng: np.random.Generator) -> "Network":
        from pricerec_core.training.networks import GCMCNetwork

        return GCMCNetwork(nodes, self.dim, rng)


class NGCF(UsesPriceLevels, TorchRanker):
    """Neural graph collaborative filtering (Wang et al., 2019, Eq. 7), with price in the items' input.

    Each layer is E' = LeakyReLU((L + I) E W1 + (L E * E) W2), with L as in GC-MC. An item starts as its
    own vector plus its level's. The score is the dot product of all layers' vectors, joined, with those
    after the input scaled to length one.
    """

    layers: int = setting(1, least=1, below=17)
    dropout: float = setting(0.2, below=1)

    usual_decay: ClassVar = 1e-6
    attributes: ClassVar = ("level",)
    search_space: ClassVar = DROPOUTS | BPRRanker.search_space

    def network(self, nodes: Nodes, rng: np.random.Generator) -> "Network":
        from pricerec_core.training.networks import NGCFNetwork

        return NGCFNetwork(nodes, self.dim, self.layers, rng)


class DeepFM(UsesPriceLevels, TorchRanker):
    """FM plus a perceptron on the same four vectors (Guo et al., 2017).

    The perceptron has two ReLU layers, of `hidden` and half as many units, with dropout after each.
    """

    hidden: int = setting(64, least=8, below=4097)
    dropout: float = setting(0.2, below=1)

    usual_decay: ClassVar = 1e-6
    search_space: ClassVar = DROPOUTS | BPRRanker.search_space

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.hidden % 8 == 0, f"hidden must be a multiple of 8, not {self.hidden}.")

    def network(self, nodes: Nodes, rng: np.random.Generator) -> "Network":
        from pricerec_core.training.networks import DeepFMNetwork

        return DeepFMNetwork(nodes, self.dim, self.hidden, rng)

    def fold(self, nodes: Nodes, *outputs: np.ndarray) -> dict[str, Any]:
        """The first layer is a user's part plus an item's part, so each is computed once."""
        vectors, linear, first, first_bias, second, second_bias, last = outputs
        item_part = vectors[nodes.of_item].reshape(len(nodes.of_item), -1) @ first[self.dim :]
        tiles = np.pad(item_part, ((0, -len(item_part) % LANES), (0, 0))).reshape(-1, LANES, self.hidden)
        shallow = fold_design(FM(dim=self.dim).design, nodes, vectors, linear)
        return {
            "user_vectors": shallow["user_vectors"],
            "item_vectors": shallow["item_vectors"],
            "user_part": vectors[: nodes.users] @ first[: self.dim] + first_bias,
            "item_part": tiles.transpose(0, 2, 1).copy(),
            "second": second,
            "second_bias": second_bias,
            "last": last[:, 0].copy(),
        }

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        scores = super().score_rows(users)
        layers = (self.learned[name] for name in ("item_part", "second", "second_bias", "last"))
        scores += _perceptron(self.learned["user_part"][users], *layers)[:, : scores.shape[1]]
        return scores


@njit(inline="always")
def _relu(block: Any) -> Any:
    return where_less(block, 0.0, 0.0, block)


@njit(cache=True, nogil=True)
def _perceptron(
    user_part: np.ndarray, item_tiles: np.ndarray, second: np.ndarray, bias: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """A tile of items at a time, one in each lane, so that no user-by-item-by-unit array is ever made."""
    scores = np.empty((len(user_part), len(item_tiles) * LANES), np.float32)
    first = np.empty((len(second), LANES), np.float32)
    for number in range(len(item_tiles)):
        tile = item_tiles[number]
        for user in range(len(user_part)):
            for unit in range(len(first)):
                store(first, unit, 0, _relu(load(tile, unit, 0) + user_part[user, unit]))
            score = filled(0.0)
            # Four output units share each load of the first layer.
            for n in range(0, len(last), 4):
                a, b, c, d = filled(bias[n]), filled(bias[n + 1]), filled(bias[n + 2]), filled(bias[n + 3])
                for unit in range(len(first)):
                    value = load(first, unit, 0)
                    a, b = a + value * second[unit, n], b + value * second[unit, n + 1]
                    c, d = c + value * second[unit, n + 2], d + value * second[unit, n + 3]
                score += _relu(a) * last[n] + _relu(b) * last[n + 1] + _relu(c) * last[n + 2] + _relu(d) * last[n + 3]
            store(scores, user, number * LANES, score)
    return scores
