"""The base of BPR-MF, FM and PUP: models whose score is a sum of dot products, which one kernel trains."""

from dataclasses import dataclass

import numpy as np
lazy import torch
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.kernels.design import Design, Optimiser, Parameters, Term, all_pairs
from pricerec_core.kernels.design_trainer import DesignTrainer
from pricerec_core.models.fitted import FittedRecord
from pricerec_core.models.network import Network, TorchTrainer, Trainable, bpr_loss, dot, rows
from pricerec_core.models.neural import TorchRanker, Trainer
from pricerec_core.models.reasons import HIGH_SCORE, Reasons, Scored, strongest_term

__all__ = ["Design", "Factorization", "Term", "all_pairs"]

_REASON_OF_FIELD = {"category": "from a category that suits them", "level": "at a price level that suits them"}


@dataclass(frozen=True)
class ItemSide:
    """The vector and linear weight of each item and attribute, from which a score is explained."""

    item_nodes: np.ndarray  # for each item: its own row in the two below, then its attributes'
    node_vectors: np.ndarray
    node_weights: np.ndarray


class Factorization(TorchRanker):
    """A model given by its `design`. On "cpu" a kernel trains that, and on other devices torch trains `network`."""

    item_side = FittedRecord(ItemSide)

    @property
    def design(self) -> Design:
        """The score, as a list of dot products."""
        raise NotImplementedError

    def network(self, nodes: Nodes, rng: np.random.Generator) -> Trainable:
        """The same score in plain torch. Its outputs are every node's vector and linear weight."""
        return DesignNetwork(self.design, nodes, Parameters.random(self.design, nodes, rng), self.device)

    def trainer(self, nodes: Nodes, optimiser: Optimiser, rng: np.random.Generator) -> Trainer:
        # A subclass may rewrite just one of the two forms of the score. The form that it inherits is then stale.
        classes = type(self).__mro__
        design_from = next(place for place, kind in enumerate(classes) if "design" in vars(kind))
        network_from = next(place for place, kind in enumerate(classes) if "network" in vars(kind))
        if self.device == "cpu" and design_from <= network_from:
            start = Parameters.random(self.design, nodes, rng)
            return DesignTrainer(self.design, nodes, start, optimiser, self.dropout, rng)
        network = self.network(nodes, rng) if network_from <= design_from else Factorization.network(self, nodes, rng)
        return TorchTrainer(network, optimiser, self.dropout, rng, self.device)

    def keep(self, nodes: Nodes, *outputs: np.ndarray) -> None:
        vectors, linear = outputs
        self.user_vectors, self.item_vectors = as_one_product(self.design, nodes, vectors, linear)
        self.item_side = ItemSide(nodes.of_item - nodes.users, vectors[nodes.users :], linear[nodes.users :])

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        side = self.item_side
        node = dict(zip(self.design.fields[1:], side.item_nodes[item], strict=True))
        vector = {field: side.node_vectors[row] for field, row in node.items()}
        vector["user"] = self.user_vectors[user, :-1]
        terms = {}
        for left, right, columns, weight, branch in self.design.terms:
            name = f"{branch}: {left} × {right}" if branch else f"{left} × {right}"
            terms[name] = weight * vector[left][columns] @ vector[right][columns]
        if self.design.linear:
            terms |= {field: self.design.linear * side.node_weights[row] for field, row in node.items()}
        return terms

    def score_with_reasons(self, users: np.ndarray) -> Scored:
        """The user's terms with the category or the price level, where they lift an item more than the rest do."""
        fields = [field for field in self.design.fields if field in _REASON_OF_FIELD]
        if not fields:
            return super().score_with_reasons(users)
        scores = self.score_rows(users)

        def reasons(rows: np.ndarray, items: np.ndarray) -> Reasons:
            lifts = {_REASON_OF_FIELD[field]: self._lifts(field, users, rows, items) for field in fields}
            lifts[HIGH_SCORE] = scores[rows, items] - scores.mean(axis=1)[rows] - sum(lifts.values())
            return Reasons.of(strongest_term(lifts), len(items))

        return Scored(scores, reasons)

    def _lifts(self, field: str, users: np.ndarray, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """How much more the terms user × `field` give each listed item than they give the average item."""
        side = self.item_side
        nodes = side.item_nodes[:, self.design.fields.index(field) - 1]
        first = nodes.min()
        shares = np.bincount(nodes - first) / len(nodes)
        vectors = side.node_vectors[first : first + len(shares)]
        by_user_and_node = np.zeros((len(users), len(vectors)))
        for left, right, columns, weight, _ in self.design.terms:
            if (left, right) == ("user", field):
                by_user_and_node += weight * self.user_vectors[users, columns] @ vectors[:, columns].T
        return by_user_and_node[rows, nodes[items] - first] - (by_user_and_node @ shares)[rows]


def as_one_product(
    design: Design, nodes: Nodes, vectors: np.ndarray, linear: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A vector for each user and item whose dot product is the whole score, so that ranking is one matrix product.

    The terms with the user are collected by e_u·a + e_u·b = e_u·(a + b). The rest fill one more column.
    """
    of_item = {field: vectors[codes] for field, codes in zip(design.fields[1:], nodes.of_item.T, strict=True)}
    item_vectors = np.zeros((nodes.items, design.width + 1), np.float32)
    item_vectors[:, -1] = design.linear * linear[nodes.of_item].sum(axis=1)
    for left, right, columns, weight, _ in design.terms:
        partner = weight * of_item[right][:, columns]
        if left == "user":
            item_vectors[:, columns] += partner
        else:
            item_vectors[:, -1] += np.einsum("id,id->i", of_item[left][:, columns], partner)
    user_vectors = np.column_stack([vectors[: nodes.users], np.ones(nodes.users, np.float32)])
    return user_vectors, item_vectors


class DesignNetwork(Network):
    """Any `Design` in plain torch, for a model that does not write out a network of its own."""

    def __init__(self, design: Design, nodes: Nodes, start: Parameters, device: str) -> None:
        super().__init__(device)
        self.design = design
        self.weight = self.learnable(start.weight)
        self.bias = self.learnable(start.bias) if design.convolve else self.constant(start.bias)
        self.linear = self.learnable(start.linear) if design.linear else self.constant(start.linear)
        self.item_nodes = self.constant(nodes.of_item)
        self.adjacency = self.sparse_constant(nodes.mean_adjacency()) if design.convolve else None

    def outputs(self) -> tuple[Tensor, ...]:
        if self.adjacency is None:
            return self.weight, self.linear
        return torch.tanh(self.adjacency @ self.weight + self.bias), self.linear

    def score(self, vectors: Tensor, user: Tensor, item: Tensor) -> Tensor:
        nodes = (user, *self.item_nodes[item].T)
        of_field = {field: rows(vectors, node) for field, node in zip(self.design.fields, nodes, strict=True)}
        parts = [
            weight * dot(of_field[left][:, columns], of_field[right][:, columns])
            for left, right, columns, weight, _ in self.design.terms
        ]
        if self.design.linear:
            parts += [self.design.linear * rows(self.linear, node) for node in nodes[1:]]
        return torch.stack(parts).sum(0)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        vectors = self.drop(self.outputs()[0])
        return bpr_loss(self.score(vectors, user, bought) - self.score(vectors, user, other))
