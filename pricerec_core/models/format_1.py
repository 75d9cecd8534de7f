"""Opens model files of format 1, in which a rating model packed all that it learned into two tables."""

from typing import Any

import numpy as np

from pricerec_core.models.base import Model
from pricerec_core.models.earp import EARP
from pricerec_core.models.pmf import PMF, BiasedMF
from pricerec_core.models.rating_fm import RatingFM


def upgrade(model: Model, learned: dict[str, Any]) -> dict[str, Any]:
    """The same values under today's names. Ranking models have kept theirs."""
    if not isinstance(model, PMF) or "user_vectors" not in learned:
        return learned
    learned = {name: value for name, value in learned.items() if name != "offset"}
    users, items = learned.pop("user_vectors"), learned.pop("item_vectors")
    has_biases = model.biases if isinstance(model, EARP) else isinstance(model, BiasedMF)

    # The columns were: EARP's W and D, the user's bias, P and Q, and the item's bias.
    if isinstance(model, EARP):
        grades = model.grade_count if model.variant == "M" else 1
        learned["W"], users = np.split(users, [grades], axis=1)
        learned["D"], items = np.split(items, [grades], axis=1)
        if model.variant == "M":
            learned["mixture"] = learned.pop("grades")
    if has_biases:
        learned["user_bias"], learned["item_bias"] = users[:, 0], items[:, -1]
        users, items = users[:, 1:-1], items[:, 1:-1]
    if isinstance(model, RatingFM):
        shared = learned.pop("shared")
        learned["w"], learned["z"] = shared[0], shared[1:]
    return learned | {"P": users, "Q": items}
