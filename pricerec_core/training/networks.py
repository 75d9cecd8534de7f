"""The torch modules of the paper's neural baselines."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from pricerec_core.training.design import Nodes
from pricerec_core.training.propagation import Propagation, symmetric_normalisation
from pricerec_core.training.torch_trainer import Network, bpr_loss, parameter

Generator = np.random.Generator


def embeddings(rng: Generator, rows: int, width: int) -> nn.Parameter:
    return parameter(rng.uniform(-1, 1, (rows, width)) / width**0.5)


def dense(rng: Generator, inputs: int, outputs: int) -> nn.Parameter:
    """Glorot's uniform start."""
    return parameter(rng.uniform(-1, 1, (inputs, outputs)) * (6 / (inputs + outputs)) ** 0.5)


def _bipartite(nodes: Nodes) -> Propagation:
    return Propagation(symmetric_normalisation(Nodes(nodes.bought, {}).adjacency()))


class DotProductNetwork(Network):
    """Scores by the dot product of a user's and an item's encodings. Items are numbered after the users."""

    def __init__(self, nodes: Nodes) -> None:
        super().__init__()
        self.users, self.items = nodes.bought.shape

    def encode(self, rows: Tensor) -> Tensor:
        raise NotImplementedError

    def encode_batch(self, user: Tensor, bought: Tensor, other: Tensor) -> tuple[Tensor, ...]:
        # Each distinct node is encoded once, and so has one dropout mask in a step.
        rows, position = torch.cat([user, bought + self.users, other + self.users]).unique(return_inverse=True)
        return self.encode(rows).index_select(0, position).chunk(3)

    def query(self, user_vectors: Tensor) -> Tensor:
        return user_vectors

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        user, bought, other = self.encode_batch(user, bought, other)
        return (self.query(user) * (bought - other)).sum(1)

    def outputs(self) -> tuple[Tensor, ...]:
        vectors = self.encode(torch.arange(self.users + self.items, device=self.generator.device))
        return self.query(vectors[: self.users]), vectors[self.users :]


class PaDQNetwork(DotProductNetwork):
    targets: Tensor

    def __init__(self, nodes: Nodes, dim: int, price_weight: float, rng: Generator) -> None:
        super().__init__(nodes)
        level = nodes.of_item[:, 1] - self.users - self.items
        item_levels = np.eye(level.max() + 1, dtype=np.float32)[level]
        user_levels = nodes.bought @ item_levels / nodes.bought.sum(axis=1)[:, None]
        self.register_buffer("targets", torch.tensor(np.r_[user_levels, item_levels], dtype=torch.float32))
        self.weight = embeddings(rng, self.users + self.items, dim)
        self.levels = embeddings(rng, item_levels.shape[1], dim)
        self.lookup = Propagation(sparse.eye_array(len(self.weight)).tocsr())
        self.price_weight = price_weight

    def encode(self, rows: Tensor) -> Tensor:
        return self.drop(self.lookup(self.weight, rows))

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.encode_batch(user, bought, other)
        errors = torch.cat(vectors[:2]) @ self.levels.T - self.targets[torch.cat([user, bought + self.users])]
        gaps = (vectors[0] * (vectors[1] - vectors[2])).sum(1)
        return bpr_loss(gaps) + self.price_weight * errors.square().sum() / len(user)


class GCMCNetwork(DotProductNetwork):
    def __init__(self, nodes: Nodes, dim: int, rng: Generator) -> None:
        super().__init__(nodes)
        self.propagate = _bipartite(nodes)
        self.weight = embeddings(rng, self.users + self.items, dim)
        self.dense = dense(rng, dim, dim)
        self.bilinear = parameter(np.eye(dim))

    def encode(self, rows: Tensor) -> Tensor:
        return self.drop(self.propagate(self.weight, rows).relu()) @ self.dense

    def query(self, user_vectors: Tensor) -> Tensor:
        return user_vectors @ self.bilinear


class NGCFNetwork(DotProductNetwork):
    def __init__(self, nodes: Nodes, dim: int, layers: int, rng: Generator) -> None:
        super().__init__(nodes)
        count = self.users + self.items
        item, level = nodes.of_item.T
        inputs = sparse.eye_array(count, nodes.count) + sparse.coo_array(
            (np.ones(self.items), (item, level)), (count, nodes.count)
        )
        self.inputs, self.propagate = Propagation(inputs.tocsr()), _bipartite(nodes)
        self.weight = embeddings(rng, nodes.count, dim)
        self.sum_weights = nn.ParameterList(dense(rng, dim, dim) for _ in range(layers))
        self.product_weights = nn.ParameterList(dense(rng, dim, dim) for _ in range(layers))

    def layer(self, number: int, own: Tensor, near: Tensor) -> Tensor:
        message = (own + near) @ self.sum_weights[number] + (own * near) @ self.product_weights[number]
        return self.drop(nn.functional.leaky_relu(message, 0.2))

    def encode(self, rows: Tensor) -> Tensor:
        every = torch.arange(self.users + self.items, device=rows.device)
        vectors = self.inputs(self.weight, every)
        layers = [vectors.index_select(0, rows)]
        last = len(self.sum_weights) - 1
        for number in range(last):
            vectors = self.layer(number, vectors, self.propagate(vectors, every))
            layers.append(vectors.index_select(0, rows))
        # Only the last layer can be limited to the rows asked for.
        layers.append(self.layer(last, layers[-1], self.propagate(vectors, rows)))
        return torch.cat([layers[0], *map(nn.functional.normalize, layers[1:])], dim=1)


class DeepFMNetwork(Network):
    item_nodes: Tensor

    def __init__(self, nodes: Nodes, dim: int, hidden: int, rng: Generator) -> None:
        super().__init__()
        self.register_buffer("item_nodes", torch.from_numpy(nodes.of_item).long())
        self.weight, self.linear = embeddings(rng, nodes.count, dim), parameter(np.zeros(nodes.count))
        self.lookup = Propagation(sparse.eye_array(nodes.count).tocsr())
        self.first, self.first_bias = dense(rng, 4 * dim, hidden), parameter(np.zeros(hidden))
        self.second, self.second_bias = dense(rng, hidden, hidden // 2), parameter(np.zeros(hidden // 2))
        self.last = dense(rng, hidden // 2, 1)

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        of_item = self.item_nodes[torch.cat([bought, other])].T
        vectors = self.lookup(self.weight, torch.cat([user, of_item.flatten()]))
        own, sides = vectors.split([len(user), of_item.numel()])
        item, category, level = sides.reshape(3, 2, len(user), -1)
        # The user's linear weight is the same on both sides of a gap, and is left out.
        linear = self.linear.index_select(0, of_item.flatten()).view(3, 2, -1).sum(0)
        both = category + level
        pairs = (own * (item + both) + item * both + category * level).sum(2)
        parts = self.first.chunk(4)
        first = torch.addmm(self.first_bias, own, parts[0]) + item @ parts[1] + category @ parts[2] + level @ parts[3]
        second = self.drop(first.relu()) @ self.second + self.second_bias
        return torch.sub(*(linear + pairs + (self.drop(second.relu()) @ self.last)[..., 0]))

    def outputs(self) -> tuple[Tensor, ...]:
        return self.weight, self.linear, self.first, self.first_bias, self.second, self.second_bias, self.last
