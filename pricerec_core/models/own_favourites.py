"""The baseline for reorders."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.data.sales import Sales
from pricerec_core.models.fitted import Fitted
from pricerec_core.models.ranker import Ranker
from pricerec_core.models.reasons import BOUGHT_BEFORE, SELLS_WELL, Reasons, Scored
from pricerec_core.models.settings import setting


class OwnFavourites(Ranker):
    """What the customer has bought most, and most lately. Best sellers fill the rest of a list.

    Args:
        half_life: A purchase counts half as much after this many days.
    """

    half_life: float = setting(112.0, gt=0)

    search_space: ClassVar = {"half_life": (7.0, 14.0, 28.0, 56.0, 112.0, 224.0, 448.0, 896.0)}

    favourites = Fitted[sparse.csr_array]()
    filler = Fitted[np.ndarray]()  # from -1 to 0, and so below every favourite

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        bought, faded = self.known.bought, Sales.of(train).faded(self.half_life)
        weights = faded.clip(min=1e-30).astype(np.float32)
        self.favourites = sparse.csr_array((weights, bought.indices, bought.indptr), bought.shape)
        sales = self.favourites.sum(axis=0)
        self.filler = sales / sales.max() - 1

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        own = self.favourites[users].toarray()
        return np.where(own > 0, own, self.filler)

    def score_with_reasons(self, users: np.ndarray) -> Scored:
        scores = self.score_rows(users)

        def reasons(rows: np.ndarray, items: np.ndarray) -> Reasons:
            return Reasons.of(np.where(scores[rows, items] > 0, BOUGHT_BEFORE, SELLS_WELL), len(items))

        return Scored(scores, reasons)

    def score_terms(self, user: int, item: int) -> dict[str, float]:
        score = self.score_rows(np.array([user]))[0, item]
        return {BOUGHT_BEFORE if score > 0 else SELLS_WELL: score}

    @property
    def lists_reorders(self) -> bool:
        return True
