"""The reason for each item on a PriceBlend list: the term that lifts its score most."""

from collections.abc import Sequence

import numpy as np

from pricerec_core.models.reasons import (
    GOES_WITH_HISTORY,
    SELLS_WELL,
    Reasons,
    strongest_neighbour,
    strongest_partner,
    strongest_term,
)
from pricerec_core.shop.price_blend.signals import BOUGHT_NEXT, Histories, Signal
from pricerec_core.shop.price_blend.statistics import Statistics


def reasons(
    shop: Statistics, who: Histories, found: Sequence[Signal], weights: np.ndarray, rows: np.ndarray, items: np.ndarray
) -> Reasons:
    """The reasons for these items, each on the list of the customer in that row of `who`."""
    lifts: dict[str, np.ndarray] = {}
    for weight, signal in zip(weights, found, strict=True):
        values = signal.of_pairs(rows, items)
        if signal.term == SELLS_WELL:  # every other signal is 0 where it has nothing to say
            values = values - signal.table.mean()
        if weight < 0:  # it lifts the items of which its words are false, and that is no reason
            values = values.clip(min=0)
        lifts[signal.term] = lifts.get(signal.term, 0) + weight * values
    phrases = strongest_term(lifts)

    partners = np.full(len(items), -1)
    follows = phrases == BOUGHT_NEXT
    partners[follows] = strongest_neighbour(who.recent, rows[follows], items[follows], shop.followers)
    similar = phrases == GOES_WITH_HISTORY
    if shop.item_inverse is not None and similar.any():
        place = np.full(len(shop.buyers), -1)
        place[shop.head] = np.arange(len(shop.head))

        def ease_weights(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
            return shop.ease.weights(place[sources], place[targets]) * (place[sources] >= 0)

        partners[similar] = strongest_partner(who.times_bought, rows[similar], items[similar], ease_weights)
    return Reasons(phrases, partners)
