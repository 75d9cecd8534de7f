"""What the BPR kernel is told: a score as a list of dot products, its starting weights, and Adam's settings."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pricerec_core.data.graph import Nodes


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
    """A score as a sum of terms over node vectors.

    Args:
        fields: "user", "item", then the items' attributes in the order of `item_attributes`.
        width: The length of a node's vector.
        terms: The dot products that are summed.
        convolve: Whether the vectors are tanh(ÂW + b), as in PUP, or the weights W themselves.
        linear: The item and each of its attributes add a learned number, times this, to the score.
    """

    fields: tuple[str, ...]
    width: int
    terms: list[Term]
    convolve: bool = False
    linear: float = 0.0


class Parameters(NamedTuple):
    """What a design learns. `bias` stays zero unless it convolves, and `linear` unless it is linear."""

    weight: np.ndarray
    bias: np.ndarray
    linear: np.ndarray

    @classmethod
    def random(cls, design: Design, nodes: Nodes, rng: np.random.Generator) -> Parameters:
        """Weights and bias uniform in ±1/sqrt(width), as in the PUP authors' code. Linear terms start at zero."""
        uniform = 2 * rng.random((nodes.count + 1, design.width), dtype=np.float32) - 1
        table = uniform / design.width**0.5
        return cls(weight=table[:-1], bias=table[-1] * design.convolve, linear=np.zeros(nodes.count, np.float32))


class Optimiser(NamedTuple):
    """Adam's settings. The weight decay is added to the gradient of every parameter."""

    batch_size: int
    weight_decay: float
    betas: tuple[float, float] = (0.5, 0.99)
    epsilon: float = 1e-8
