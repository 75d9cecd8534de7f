"""The declaration that BPR-MF, FM, PUP and its ablations share, and that both trainers read."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Term(NamedTuple):
    """`weight` times the dot product of two fields' vectors, over some of their columns."""

    left: str
    right: str
    columns: slice
    weight: float = 1.0
    branch: str = ""


def all_pairs(fields: tuple[str, ...], columns: slice, weight: float = 1.0, branch: str = "") -> list[Term]:
    return [Term(left, right, columns, weight, branch) for left, right in combinations(fields, 2)]


@dataclass(frozen=True)
class Design:
    """A score as a sum of terms over node vectors, plus one linear weight a node if `linear`.

    Node vectors are tanh(ÂW + b) if `convolve`, else W itself. `fields` starts with user and item.
    """

    fields: tuple[str, ...]
    width: int
    terms: list[Term]
    convolve: bool = False
    linear: bool = False


class Nodes:
    """Numbers the nodes field by field: users, then items, then each attribute of the items."""

    def __init__(self, bought: sparse.csr_array, attributes: dict[str, np.ndarray]) -> None:
        self.bought = bought
        users, items = bought.shape
        self.users = users
        codes = {"item": np.arange(items), **attributes}
        starts = np.cumsum([users, *(code.max() + 1 for code in codes.values())])
        self.count = int(starts[-1])
        #: A row for each item: its own node, then those of its attributes.
        self.of_item = (np.column_stack(list(codes.values())) + starts[:-1]).astype(np.int32)

    def adjacency(self) -> sparse.csr_array:
        """The undirected graph of purchases and item attributes, without self-loops."""
        user, item = self.bought.nonzero()
        attributes = self.of_item[:, 1:]
        source = np.r_[user, np.repeat(self.of_item[:, 0], attributes.shape[1])]
        target = np.r_[item + self.users, attributes.ravel()]
        edges = sparse.csr_array((np.ones(len(source), np.float32), (source, target)), (self.count,) * 2)
        return edges + edges.T

    def identity(self) -> sparse.csr_array:
        return sparse.eye_array(self.count, dtype=np.float32, format="csr")

    def mean_adjacency(self) -> sparse.csr_array:
        """Â of the paper's Eq. 5: with self-loops, and each row summing to one."""
        looped = self.adjacency() + self.identity()
        return (sparse.diags_array(1 / looped.sum(axis=1)) @ looped).tocsr().sorted_indices()


class Parameters(NamedTuple):
    """What a design learns. `bias` stays zero unless it convolves, and `linear` unless it is linear."""

    weight: np.ndarray
    bias: np.ndarray
    linear: np.ndarray

    @classmethod
    def random(cls, design: Design, nodes: Nodes, rng: np.random.Generator) -> "Parameters":
        table = (2 * rng.random((nodes.count + 1, design.width), dtype=np.float32) - 1) / design.width**0.5
        return cls(table[:-1], table[-1] * design.convolve, np.zeros(nodes.count, np.float32))


class Optimiser(NamedTuple):
    """Adam's settings. The weight decay is added to the gradient of every parameter."""

    batch_size: int
    weight_decay: float
    betas: tuple[float, float] = (0.5, 0.99)
    epsilon: float = 1e-8
