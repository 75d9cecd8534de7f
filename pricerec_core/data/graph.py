"""The graph of users, items and the items' attributes (PUP, Section III-A)."""

import numpy as np
from scipy import sparse


class Nodes:
    """Numbers the nodes kind by kind: users, then items, then each attribute of the items.

    Args:
        bought: R, with a one where a user (row) bought an item (column).
        attributes: For each attribute, such as "category" or "level", every item's code from 0.

    Attributes:
        users: The number of users. A user's node is their position.
        items: The number of items.
        count: The number of nodes.
        of_item: A row for each item: its own node, then those of its attributes.

    >>> Nodes(sparse.csr_array([[1, 0, 1]]), {"level": np.array([0, 0, 1])}).of_item.tolist()
    [[1, 4], [2, 4], [3, 5]]
    """

    def __init__(self, bought: sparse.csr_array, attributes: dict[str, np.ndarray]) -> None:
        self.bought = bought
        self.users, self.items = bought.shape
        self.count = self.users
        columns = []
        for codes in (np.arange(self.items), *attributes.values()):
            columns.append(self.count + codes)
            self.count += int(codes.max()) + 1
        self.of_item = np.column_stack(columns).astype(np.int32)

    def without_attributes(self) -> Nodes:
        return Nodes(self.bought, {})

    def adjacency(self) -> sparse.csr_array:
        """A: a one for each purchase, and from each item to each of its attributes. Edges run both ways."""
        buyer, bought_item = self.bought.nonzero()
        item_node, attribute_nodes = self.of_item[:, 0], self.of_item[:, 1:]
        source = np.concatenate([buyer, np.repeat(item_node, attribute_nodes.shape[1])])
        target = np.concatenate([item_node[bought_item], attribute_nodes.ravel()])
        one_way = sparse.csr_array((np.ones(len(source), np.float32), (source, target)), (self.count, self.count))
        return one_way + one_way.T

    def identity(self) -> sparse.csr_array:
        return sparse.eye_array(self.count, dtype=np.float32, format="csr")

    def mean_adjacency(self) -> sparse.csr_array:
        """A with self-loops, and each row divided by its sum."""
        looped = self.adjacency() + self.identity()
        return (sparse.diags_array(1 / looped.sum(axis=1)) @ looped).tocsr().sorted_indices()

    def symmetric_adjacency(self) -> sparse.csr_array:
        """A with each edge divided by the root of the product of its two ends' degrees."""
        adjacency = self.adjacency()
        scale = sparse.diags_array(adjacency.sum(axis=1).clip(min=1) ** -0.5)
        return (scale @ adjacency @ scale).tocsr().sorted_indices()
