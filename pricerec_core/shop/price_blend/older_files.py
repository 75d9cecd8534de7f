"""Opens a PriceBlend of model file format 1 or 2, which had fewer signals and knew its weights by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.shop.price_blend.habits import price_points
from pricerec_core.shop.price_blend.reorders import RHYTHMS

_NAMES_BY_PART = {
    "similar items": ["EASE, root", "EASE, log"],
    "bought next": ["one step, root", "one step, log", "two steps, root", "two steps, log"],
    "taste": ["taste"],
    "popularity": ["buyers"],
    "trend": ["trend 1", "trend 2"],
    "category": ["category", "category, lately"],
    "price": ["level in category", "level", "amount"],
}
_OF_REORDERS = ["bought before", "times bought", "bought lately"]


def upgrade(learned: dict[str, Any], without: Sequence[str], repeats: bool) -> dict[str, Any]:
    """It gets names for its weights. A signal that it lacked has no weight, and so counts for nothing."""
    names = [name for part, names in _NAMES_BY_PART.items() if part not in without for name in names]
    return learned | {
        "signal_names": pd.Index(names + _OF_REORDERS * repeats, dtype="str"),
        "weights_by_length": np.zeros_like(learned["weights"]),
        "rhythms": np.zeros((len(RHYTHMS) * repeats, learned["bought"].nnz), np.float32),
        "item_price_points": price_points(learned["item_categories"], learned["item_prices"]),
        "unsold_when_taught": np.array(0),
    }
