"""BPR-MF, FM and PUP: three declarations of one model, a sum of dot products between node vectors."""

from typing import Any, ClassVar

import numpy as np

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.models.base import setting
from pricerec_core.models.bpr import DROPOUTS, BPRRanker, Trainer
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.training.design import Design, Nodes, Optimiser, Parameters, all_pairs


def fold_design(design: Design, nodes: Nodes, vectors: np.ndarray, linear: np.ndarray) -> dict[str, Any]:
    """Collect the terms into one dot product. Its last column carries those that lack the user."""
    of_item = {name: vectors[codes] for name, codes in zip(design.fields[1:], nodes.of_item.T, strict=True)}
    folded = np.zeros((len(nodes.of_item), design.width + 1), np.float32)
    folded[:, -1] = linear[nodes.of_item].sum(axis=1)
    for left, right, columns, weight, _ in design.terms:
        partner = weight * of_item[right][:, columns]
        if left == "user":
            folded[:, columns] += partner
        else:
            folded[:, -1] += np.einsum("id,id->i", of_item[left][:, columns], partner)
    return {
        "user_vectors": np.column_stack([vectors[: nodes.users], np.ones(nodes.users, np.float32)]),
        "item_vectors": folded,
        "item_nodes": nodes.of_item - nodes.users,
        "node_vectors": vectors[nodes.users :].copy(),
        "node_weights": linear[nodes.users :].copy(),
    }


class Factorization(BPRRanker):
    """A model given by its `design`. Numba trains it on "cpu"; torch on any other device, "cpu:0" included."""

    @property
    def design(self) -> Design:
        raise NotImplementedError

    def trainer(self, nodes: Nodes, optimiser: Optimiser, rng: np.random.Generator) -> Trainer:
        start = Parameters.random(self.design, nodes, rng)
        if self.device == "cpu":
            from pricerec_core.training.numba_trainer import NumbaTrainer

            return NumbaTrainer(self.design, nodes, start, optimiser, self.dropout, rng)
        from pricerec_core.training.torch_trainer import DesignNetwork, TorchTrainer

        return TorchTrainer(DesignNetwork(self.design, nodes, start), optimiser, self.dropout, rng, self.device)

    def fold(self, nodes: Nodes, *outputs: np.ndarray) -> dict[str, Any]:
        return fold_design(self.design, nodes, *outputs)

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        node = dict(zip(self.design.fields[1:], self.learned["item_nodes"][item], strict=True))
        vector = {name: self.learned["node_vectors"][row] for name, row in node.items()}
        vector["user"] = self.learned["user_vectors"][user, :-1]
        terms = {
            f"{branch}: " * bool(branch) + f"{left} × {right}": weight * vector[left][columns] @ vector[right][columns]
            for left, right, columns, weight, branch in self.design.terms
        }
        return terms | {name: self.learned["node_weights"][row] for name, row in node.items() if self.design.linear}


class BPRMF(Factorization):
    """Matrix factorization (Rendle et al., 2009): s = e_u·e_i."""

    @property
    def design(self) -> Design:
        fields = ("user", "item")
        return Design(fields, self.dim, all_pairs(fields, slice(0, self.dim)))


class FM(UsesPriceLevels, Factorization):
    """Factorization machine (Rendle, 2010): all dot products of user, item, category and level, and linear terms."""

    usual_decay: ClassVar = 1e-6

    @property
    def design(self) -> Design:
        fields = ("user", "item", "category", "level")
        return Design(fields, self.dim, all_pairs(fields, slice(0, self.dim)), linear=True)


class PUP(UsesPriceLevels, Factorization):
    """Price-aware user preference modelling (Zheng et al., 2020), at the authors' released settings.

    Node vectors are tanh(ÂW + b) on the graph of users, items, categories and price levels (Eq. 6).
    The last `category_dim` of their `dim` columns form the category branch, the rest the global one:

        s = (e_u·e_i + e_u·e_p + e_i·e_p) + alpha (e_u·e_c + e_u·e_p + e_c·e_p)        (Eq. 3)

    Without `use_price` or `use_category` that node type leaves the graph, and one branch of all
    `dim` columns pairs up the fields that remain (Table III).
    """

    dropout: float = setting(0.2, below=1)
    category_dim: int = setting(8, least=1)
    alpha: float = setting(0.5)
    use_price: bool = setting(True, choices=(True, False))
    use_category: bool = setting(True, choices=(True, False))

    usual_decay: ClassVar = 5e-8
    search_space: ClassVar = DROPOUTS | BPRRanker.search_space

    def __post_init__(self) -> None:
        super().__post_init__()
        one_branch = not (self.use_price and self.use_category)
        require(one_branch or self.category_dim < self.dim, f"category_dim must be below dim, which is {self.dim}.")

    @property
    def design(self) -> Design:
        fields = ("user", "item") + ("category",) * self.use_category + ("level",) * self.use_price
        if len(fields) < 4:
            return Design(fields, self.dim, all_pairs(fields, slice(0, self.dim)), convolve=True)
        cut = self.dim - self.category_dim
        terms = [
            *all_pairs(("user", "item", "level"), slice(0, cut), 1.0, "global"),
            *all_pairs(("user", "category", "level"), slice(cut, self.dim), self.alpha, "category"),
        ]
        return Design(fields, self.dim, terms, convolve=True)

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        attributes = super().item_attributes(train)
        return {name: attributes[name] for name in self.design.fields[2:]}
