"""A control for PUP's ablations."""

from dataclasses import replace

import numpy as np

from pricerec_core.kernels.design import Design
from pricerec_core.models.pup import PUP


class BiasedPUP(PUP):
    """PUP's score plus a learned number for the item, and for its category and level if it has those nodes.

    PUP's encoder takes the mean of a node's neighbours, which forgets how many it has. A bias gives an item its
    popularity back, and knows no price. Its settings are those of `PUP`.
    """

    @property
    def design(self) -> Design:
        return replace(super().design, linear=1.0)


def impersonal_score(model: PUP) -> np.ndarray:
    """For each item, the sum of the terms that have no user in them. With price alone, that is e_i·e_p."""
    return model.item_vectors[:, -1]
