"""The torch modules of the paper's neural baselines."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from pricerec_core.training.design import Nodes
from pricerec_core.training.propagation import NodeVectors, Propagation
from pricerec_core.training.torch_trainer import Network, bpr_loss, parameter

Generator = np.random.Generator


def embeddings(rng: Generator, rows: int, width: int) -> nn.Parameter:
    return parameter(rng.uniform(-1, 1, (rows, width)) / width**0.5)


def dense(rng: Generator, inputs: int, outputs: int) -> nn.Parameter:
    """Glorot's uniform start."""
    return parameter(rng.uniform(-1, 1, (inputs, outputs)) * (6 / (inputs + outputs)) ** 0.5)


def _laplacian(nodes: Nodes) -> sparse.csr_array:
    """The user-item graph, with each edge weighted by 1 / sqrt(the product of its ends' degrees)."""
    adjacency = Nodes(nodes.bought, {}).adjacency()
    scale = sparse.diags_array(adjacency.sum(axis=1).clip(min=1) ** -0.5)
    return (scale @ adjacency @ scale).tocsr().sorted_indices()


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

    def decode(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        return (self.query(user) * (bought - other)).sum(1)

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        return self.decode(*self.encode_batch(user, bought, other))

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
        self.vectors = NodeVectors(Nodes(nodes.bought, {}).identity(), embeddings(rng, self.users + self.items, dim))
        self.levels = embeddings(rng, item_levels.shape[1], dim)
        self.price_weight = price_weight

    def encode(self, rows: Tensor) -> Tensor:
        return self.drop(self.vectors(rows))

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.encode_batch(user, bought, other)
        targets = self.targets.index_select(0, torch.cat([user, bought + self.users]))
        errors = torch.cat(vectors[:2]) @ self.levels.T - targets
        return bpr_loss(self.decode(*vectors)) + self.price_weight * errors.square().sum() / len(user)


class GCMCNetwork(DotProductNetwork):
    def __init__(self, nodes: Nodes, dim: int, rng: Generator) -> None:
        super().__init__(nodes)
        self.vectors = NodeVectors(_laplacian(nodes), embeddings(rng, self.users + self.items, dim))
        self.dense = dense(rng, dim, dim)
        self.bilinear = parameter(np.eye(dim))

    def encode(self, rows: Tensor) -> Tensor:
        return self.drop(self.vectors(rows).relu())

    def query(self, user_vectors: Tensor) -> Tensor:
        """(h_u V) Q (h_i V)' is h_u (V Q V') h_i', so the dense layer need not be applied to every node."""
        return user_vectors @ (self.dense @ self.bilinear @ self.dense.T)


class NGCFNetwork(DotProductNetwork):
    def __init__(self, nodes: Nodes, dim: int, layers: int, rng: Generator) -> None:
        super().__init__(nodes)
        count, laplacian = self.users + self.items, _laplacian(nodes)
        inputs = nodes.identity()[:count] + sparse.csr_array(
            (np.ones(self.items), nodes.of_item.T), (count, nodes.count)
        )
        # Each node's input vector, then the sum of its neighbours': both are linear in the weights.
        self.vectors = NodeVectors(
            sparse.vstack([inputs, laplacian @ inputs], "csr"), embeddings(rng, nodes.count, dim)
        )
        self.propagate = Propagation(laplacian)
        self.sum_weights = nn.ParameterList(dense(rng, dim, dim) for _ in range(layers))
        self.product_weights = nn.ParameterList(dense(rng, dim, dim) for _ in range(layers))

    def layer(self, number: int, own: Tensor, near: Tensor) -> Tensor:
        message = torch.addmm((own + near) @ self.sum_weights[number], own * near, self.product_weights[number])
        return self.drop(nn.functional.leaky_relu(message, 0.2))

    def encode(self, rows: Tensor) -> Tensor:
        count, last = self.users + self.items, len(self.sum_weights) - 1
        # Only the last layer can be limited to the rows asked for.
        needed = torch.arange(count, device=rows.device) if last else rows
        own, near = self.vectors(torch.cat([needed, needed + count])).chunk(2)
        layers = []
        for number in range(last):
            layers.append(own.index_select(0, rows))
            own = self.layer(number, own, near)
            near = self.propagate(own)
        if last:
            own, near = own.index_select(0, rows), near.index_select(0, rows)
        layers += [own, self.layer(last, own, near)]
        return torch.cat([layers[0], *map(_unit, layers[1:])], dim=1)


def _unit(vectors: Tensor) -> Tensor:
    """As `torch.nn.functional.normalize`, whose gradient takes twice as long."""
    return vectors * (vectors * vectors).sum(1, keepdim=True).clamp(min=1e-24).rsqrt()


class DeepFMNetwork(Network):
    item_nodes: Tensor

    def __init__(self, nodes: Nodes, dim: int, hidden: int, rng: Generator) -> None:
        super().__init__()
        self.ids = sum(nodes.bought.shape)
        self.register_buffer("item_nodes", torch.from_numpy(nodes.of_item).long())
        self.vectors = NodeVectors(Nodes(nodes.bought, {}).identity(), embeddings(rng, self.ids, dim))
        self.attributes = embeddings(rng, nodes.count - self.ids, dim)
        self.linear = parameter(np.zeros(nodes.count))
        self.first, self.first_bias = dense(rng, 4 * dim, hidden), parameter(np.zeros(hidden))
        self.second, self.second_bias = dense(rng, hidden, hidden // 2), parameter(np.zeros(hidden // 2))
        self.last = dense(rng, hidden // 2, 1)

    def gaps(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        of_item, sides = self.item_nodes.index_select(0, torch.cat([bought, other])).T, (2, len(user), -1)
        rows, position = torch.cat([user, of_item[0]]).unique(return_inverse=True)
        own, item = self.vectors(rows).index_select(0, position).split([len(user), 2 * len(user)])
        item, parts, codes = item.view(sides), self.first.chunk(4), of_item[1:] - self.ids
        category, level = (self.attributes.index_select(0, code).view(sides) for code in codes)
        # The user's linear weight is the same on both sides of a gap, and is left out.
        linear = self.linear.index_select(0, of_item.flatten()).view(3, 2, -1).sum(0)
        both = category + level
        pairs = (own * (item + both) + item * both + category * level).sum(2)
        first = torch.addmm(self.first_bias, own, parts[0]) + item @ parts[1]
        # There are few categories and levels, so their part of the first layer is computed once for each.
        for code, part in zip(codes, parts[2:], strict=True):
            first = first + (self.attributes @ part).index_select(0, code).view(sides)
        second = self.drop(first.relu()) @ self.second + self.second_bias
        return torch.sub(*(linear + pairs + (self.drop(second.relu()) @ self.last[:, 0])))

    def outputs(self) -> tuple[Tensor, ...]:
        vectors = torch.cat([self.vectors.weight, self.attributes])
        return vectors, self.linear, self.first, self.first_bias, self.second, self.second_bias, self.last
