"""Recommendations in the shop's own ids."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import id_list, locate
from pricerec_core.errors import require
from pricerec_core.models.top_items import Candidates, TopItems, top_items

if TYPE_CHECKING:
    from pricerec_core.models.ranker import Ranker


@dataclass(frozen=True, kw_only=True)
class Shelf:
    """What may be recommended. `items` is an allow-list, such as the stock; ids new to the model are skipped."""

    include_bought: bool = False
    items: object = None
    categories: object = None
    min_price: float = 0.0
    max_price: float = np.inf

    def offered(self, learned: dict[str, Any]) -> np.ndarray:
        require(self.min_price <= self.max_price, "min_price must not be above max_price.")
        offered = (learned["item_prices"] >= self.min_price) & (learned["item_prices"] <= self.max_price)
        if self.items is not None:
            allowed = id_list(self.items)
            listed = learned["items"].isin(allowed)
            require(allowed.empty or listed.any(), f"The model knows none of the allowed items: {list(allowed[:3])}")
            offered &= listed
        if self.categories is not None:
            offered &= np.isin(learned["item_categories"], locate(learned["categories"], self.categories, "category"))
        return offered

    def best(
        self, learned: dict[str, Any], score_rows: Callable, rows: np.ndarray, bought: sparse.csr_array, k: int
    ) -> TopItems:
        excluded = sparse.csr_array(bought.shape) if self.include_bought else bought
        pool = Candidates(excluded, self.offered(learned), np.array([[False, True]]))
        return top_items(score_rows, rows, [pool], learned["tie_order"], k)[0]


def listing(learned: dict[str, Any], users: pd.Index, top: TopItems, is_personal: np.ndarray) -> pd.DataFrame:
    row, place = np.nonzero(top.items >= 0)
    item = top.items[row, place]
    columns = {
        "user": users.array.take(row),
        "item": learned["items"].array.take(item),
        "rank": place + 1,
        "score": top.scores[row, place],
        "price": learned["item_prices"][item],
        "category": learned["categories"].array.take(learned["item_categories"][item]),
        "source": pd.array(["popular", "model"], dtype="str").take(is_personal[row].astype(int)),
    }
    return pd.DataFrame(columns, copy=False)


def recommend(model: "Ranker", users: object, k: int, unknown: str, shelf: Shelf) -> pd.DataFrame:
    require(unknown in ("popular", "error"), f"unknown is 'popular' or 'error', not {unknown!r}.")
    learned = model.learned
    ids = learned["users"] if users is None else id_list(users).unique()
    rows = locate(learned["users"], ids, "user") if unknown == "error" else learned["users"].get_indexer(ids)
    known = rows >= 0
    top = shelf.best(learned, model.score_rows, rows[known], learned["bought"][rows[known]], k)
    if not known.all():
        buyers = learned["bought"].sum(axis=0)[None]
        popular = shelf.best(learned, lambda _: buyers, np.zeros(1, int), sparse.csr_array(buyers.shape), k)
        source_row = np.where(known, np.cumsum(known), 0)
        top = TopItems(*(np.concatenate(parts)[source_row] for parts in zip(popular, top, strict=True)))
    return listing(learned, ids, top, known)
