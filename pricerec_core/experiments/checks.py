"""A check for the notebooks that a broken model fails, and that recommending best sellers cannot pass."""

from collections.abc import Mapping
from typing import Any

from pricerec_core.data.simulate import simulate_purchases
from pricerec_core.experiments.runner import Runner
from pricerec_core.models.popularity import ItemPop

_LEAST_LEAD = 1.3


def assert_personal(models: Mapping[str, Any]) -> None:
    """Each model must clearly beat the best sellers on simulated users, who each favour a few categories.

    The quick profile's sample of real data cannot show that: it is too small for most models to get ahead.

    Args:
        models: Unfitted models by label. They keep their settings, but for a batch and epochs that suit so little data.
    """
    split = simulate_purchases(users=600, items=400, categories=40, purchases_per_user=30).split("per-user")
    adapted = {label: model.where_it_applies(batch_size=256, epochs=15) for label, model in models.items()}
    recall = Runner().run(adapted, split).means("recall@50")["recall@50"]
    popular = Runner().run({"popular": ItemPop()}, split).means("recall@50")["recall@50"].item()
    behind = recall.index[recall < _LEAST_LEAD * popular]
    assert behind.empty, f"Little better than the best sellers: {', '.join(behind)}"
