"""A PUP for catalogues with items that have no sales yet."""

import numpy as np
import pandas as pd

from pricerec_core.data.graph import Nodes
from pricerec_core.models.pup import PUP


class ColdPUP(PUP):
    """PUP, but an item without sales takes its vector from its category and price nodes.

    Such an item is only ever a negative in training, so its own weights say nothing but "not this". Here each of
    its two nodes hands it the mean vector of that node's sold items. Its settings are those of `PUP`.
    """

    def keep(self, nodes: Nodes, *outputs: np.ndarray) -> None:
        vectors, linear = outputs[0].copy(), outputs[1]
        own_nodes, *attributes = nodes.of_item.T
        is_sold = nodes.bought.sum(axis=0) > 0
        sold = pd.DataFrame(vectors[own_nodes[is_sold]])
        handed = [sold.groupby(node[is_sold]).mean().reindex(node[~is_sold]).fillna(sold.mean()) for node in attributes]
        vectors[own_nodes[~is_sold]] = np.mean(handed, axis=0) if handed else sold.mean()
        super().keep(nodes, vectors, linear)
