"""PUP: price-aware user preference modelling (Zheng, Gao, He, Li and Jin, ICDE 2020).

`PUPNetwork` is the whole model in plain torch, with the paper's equation numbers. `device="cpu:0"` or "cuda"
runs it. The default, "cpu", selects a kernel that takes the same steps far faster, and the tests hold that
kernel to this code. The kernel and the ranking of items read the decoder from `PUP.design`, so if you change
`decode`, change `design` to match.

In the code, `rows(F, i)` is `F[i]`, and `dot` multiplies matching rows.
Where the paper and its authors' code differ, we follow the code, and a comment says so.
"""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
lazy import torch
lazy from torch import Tensor

from pricerec_core.data.graph import Nodes
from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.kernels.design import Design, Parameters, all_pairs
from pricerec_core.models.factorization import Factorization
from pricerec_core.models.network import Network, dot, rows
from pricerec_core.models.neural import DROPOUTS, TorchRanker
from pricerec_core.models.ranker import UsesPriceLevels
from pricerec_core.models.settings import setting


def rectified_adjacency(A: sparse.csr_array) -> sparse.csr_array:
    """Eq. 5: Â = f(A + M_I), where M_I adds self-loops and f divides each row by its sum.

    Row i of Â holds the 1/|N_i| of Eq. 1 for each of node i's neighbours, itself among them.

    >>> rectified_adjacency(sparse.csr_array([[0, 1], [1, 0]])).toarray().tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """
    with_self_loops = A + sparse.eye_array(A.shape[0])
    neighbour_counts = with_self_loops.sum(axis=1)
    return (sparse.diags_array(1 / neighbour_counts) @ with_self_loops).tocsr().sorted_indices()


class PUPNetwork(Network):
    """PUP's graph, encoder, decoder and loss.

    Args:
        model: The settings.
        nodes: The graph of Section III-A. Its nodes are the users, the items, the categories and the price
            levels, numbered in that order. Its edges join a user to each item that they bought, and an item
            to its category and to its price level. data/prices.py turns prices into levels.
        start: The first values of W and b, uniform in ±1/sqrt(dim).
    """

    def __init__(self, model: PUP, nodes: Nodes, start: Parameters) -> None:
        super().__init__(model.device)
        self.model = model
        self.A_hat = self.sparse_constant(rectified_adjacency(nodes.adjacency()))
        self.item_nodes = self.constant(nodes.of_item)  # a row an item: its own node, its category's, its price's
        self.W = self.learnable(start.weight)  # the embedding layer: a row e' for each node
        self.b = self.learnable(start.bias)  # in the authors' code, though not in the paper

    def encode(self) -> Tensor:
        """Eq. 6, which is Eqs. 1 and 2 for all nodes at once: F_out = tanh(Â F_in W), a row e for each node.

        F_in is the nodes' one-hot ids, so it is the identity matrix.
        """
        neighbours_mean = self.A_hat @ self.W  # the o of Eq. 2
        return torch.tanh(neighbours_mean + self.b)

    def decode(self, F_out: Tensor, user: Tensor, item: Tensor) -> Tensor:
        """Eq. 3: the score s of each user for the item beside them. Eq. 7 is a shortcut to the same sums."""
        i, c, p = self.item_nodes[item].T
        e_u, e_i, e_c, e_p = rows(F_out, user), rows(F_out, i), rows(F_out, c), rows(F_out, p)

        # Each branch has an encoder of its own. The encoder never mixes columns, so the two share one table.
        first_category_column = self.model.dim - self.model.category_dim
        glob, cat = np.s_[:, :first_category_column], np.s_[:, first_category_column:]

        s_global = dot(e_u[glob], e_i[glob]) + dot(e_u[glob], e_p[glob]) + dot(e_i[glob], e_p[glob])
        s_category = dot(e_u[cat], e_c[cat]) + dot(e_u[cat], e_p[cat]) + dot(e_c[cat], e_p[cat])
        return s_global + self.model.alpha * s_category

    def decode_ablation(self, F_out: Tensor, user: Tensor, item: Tensor) -> Tensor:
        """The reduced models of Table III. The paper does not give their scores, so this is our reading.

        One branch has all the columns, and pairs up the user, the item and the attribute that is left, if any.
        """
        i, *attributes = self.item_nodes[item].T
        e_u, e_i = rows(F_out, user), rows(F_out, i)
        if not attributes:
            return dot(e_u, e_i)
        e_a = rows(F_out, attributes[0])
        return dot(e_u, e_i) + dot(e_u, e_a) + dot(e_i, e_a)

    def loss(self, user: Tensor, bought: Tensor, other: Tensor) -> Tensor:
        """Eq. 4, the BPR loss, for a batch of triples (u, i, j): a user, an item they bought, and one they did not.

        The paper prints -ln(σ(s_ui) - σ(s_uj)), which is undefined where s_ui <= s_uj. The authors' code has
        the usual -ln σ(s_ui - s_uj), and takes the batch's mean. The term λ‖Θ‖² is left to Adam, whose
        `weight_decay` is 2λ. The loop in neural.py draws each j afresh from the items that u has not bought.
        """
        F_out = self.drop(self.encode())  # Section IV-C: zeroes the share `dropout` of the outputs
        decode = self.decode if self.model.has_two_branches else self.decode_ablation
        s_ui, s_uj = decode(F_out, user, bought), decode(F_out, user, other)
        return -torch.nn.functional.logsigmoid(s_ui - s_uj).mean()

    def outputs(self) -> tuple[Tensor, ...]:
        """What ranking needs: each node's vector, and its linear term, which PUP does not have."""
        return self.encode(), self.W.new_zeros(len(self.W))


class PUP(UsesPriceLevels, Factorization):
    """A graph network over users, items, categories and price levels, at its authors' released settings.

    It also takes the settings of `UsesPriceLevels` (price_levels, quantization) and of `TorchRanker` (dim,
    epochs, learning_rate, weight_decay, batch_size, decay_at, patience, seed, device), which has the training loop.

    Args:
        dropout: The share of the encoder's outputs that are zeroed in a training step (Section IV-C).
        category_dim: How many of the `dim` columns form the category branch. The rest form the global one.
        alpha: The weight α of the category branch (Eq. 3).
        use_price: Without it, the price nodes leave the graph and the score (Table III).
        use_category: Likewise for the category nodes.
    """

    dropout: float = setting(0.2, ge=0, lt=1)
    category_dim: int = setting(8, ge=1)
    alpha: float = setting(0.5, ge=0)
    use_price: bool = setting(True)
    use_category: bool = setting(True)

    usual_decay: ClassVar = 5e-8  # the default of weight_decay
    search_space: ClassVar = DROPOUTS | TorchRanker.search_space | {"alpha": (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}

    def search_grids(self) -> list[dict[str, Any]]:
        return [
            {name: values for name, values in self.search_space.items() if self.has_two_branches or name != "alpha"}
        ]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.has_two_branches:
            require(self.category_dim < self.dim, f"category_dim must be below dim, which is {self.dim}.")

    @property
    def has_two_branches(self) -> bool:
        return self.use_price and self.use_category

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        """Each item's category and price level, where the model uses them."""
        attributes = super().item_attributes(train)
        return {name: codes for name, codes in attributes.items() if name in self.design.fields}

    def network(self, nodes: Nodes, rng: np.random.Generator) -> PUPNetwork:
        return PUPNetwork(self, nodes, Parameters.random(self.design, nodes, rng))

    @property
    def design(self) -> Design:
        """The decoder's terms as a list, which the kernel, ranking and `explain` read.

        "level" is the price node, and `convolve` says that the vectors come from Eq. 6.
        """
        fields: tuple[str, ...] = ("user", "item")
        if self.use_category:
            fields += ("category",)
        if self.use_price:
            fields += ("level",)
        if not self.has_two_branches:
            return Design(fields, self.dim, all_pairs(fields, slice(0, self.dim)), convolve=True)
        cut = self.dim - self.category_dim
        global_terms = all_pairs(("user", "item", "level"), slice(0, cut), 1.0, "global")
        category_terms = all_pairs(("user", "category", "level"), slice(cut, self.dim), self.alpha, "category")
        return Design(fields, self.dim, global_terms + category_terms, convolve=True)
