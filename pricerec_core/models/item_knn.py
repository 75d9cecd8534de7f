"""ItemKNN: items that share buyers with the user's own."""

from typing import ClassVar

import numpy as np

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.item_to_item import Neighbourhood
from pricerec_core.models.settings import setting


class ItemKNN(Neighbourhood):
    """The sum, over the user's items, of their similarity to the candidate.

    Similarity is shared buyers / (sqrt(buyers of one × buyers of the other) + shrink).

    Args:
        neighbours: Each bought item passes a score only to this many of its most similar items.
        shrink: Discounts similarities that rest on few buyers.
    """

    shrink: float = setting(100.0, ge=0)

    search_space: ClassVar = {
        "shrink": (0.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0),
        "neighbours": (10, 20, 50, 100, 200, 500, 1000, 2000, 5000),
    }

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        bought = train.matrix()
        buyers = bought.T.tocsr()
        norms = np.sqrt(bought.sum(axis=0).clip(min=1))

        def similarity(items: np.ndarray) -> np.ndarray:
            shared_buyers = (buyers[items] @ bought).toarray()
            return shared_buyers / (np.outer(norms[items], norms) + np.float32(self.shrink))

        self.keep_nearest(similarity)
