"""Brings what a model file of an earlier format holds up to today's names. See docs/model-file.md."""

from typing import Any

import numpy as np

from pricerec_core.models.base import Model
from pricerec_core.models.earp import EARP
from pricerec_core.models.pmf import PMF, BiasedMF
from pricerec_core.models.rater import Rater
from pricerec_core.models.rating_fm import RatingFM


def upgrade(model: Model, learned: dict[str, Any], format: int) -> dict[str, Any]:
    """The values with which today's code predicts what that model did."""
    if format < 2 and isinstance(model, PMF) and "user_vectors" in learned:
        learned = _unpacked(model, learned)
    if format < 3 and isinstance(model, Rater):
        lowest, highest = learned["scale"]
        # Ratings were divided so that the top of the scale was five stars, and no prediction was corrected.
        learned = learned | {"star_range": np.array([5 * lowest / highest, 5]), "correction": np.zeros(())}
    return learned


def _unpacked(model: PMF, learned: dict[str, Any]) -> dict[str, Any]:
    """In format 1, a rating model packed all that it learned into two tables."""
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
