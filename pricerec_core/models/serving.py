"""Recommendations in the shop's own ids."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import id_list, locate
from pricerec_core.data.known import Known
from pricerec_core.errors import require
from pricerec_core.kernels.top_items import Candidates, TopItems, top_items


@dataclass(frozen=True, kw_only=True)
class Shelf:
    """What may be recommended. `items` is an allow-list, such as the stock; ids new to the model are skipped."""

    include_bought: bool = False
    items: object = None
    categories: object = None
    min_price: float = 0.0
    max_price: float = np.inf

    def offered(self, known: Known) -> np.ndarray:
        require(self.min_price <= self.max_price, "min_price must not be above max_price.")
        offered = (known.item_prices >= self.min_price) & (known.item_prices <= self.max_price)
        if self.items is not None:
            allowed = id_list(self.items)
            listed = known.items.isin(allowed)
            require(allowed.empty or listed.any(), f"The model knows none of the allowed items: {list(allowed[:3])}")
            offered &= listed
        if self.categories is not None:
            offered &= np.isin(known.item_categories, locate(known.categories, self.categories, "category"))
        return offered

    def best(self, known: Known, score_rows: Callable, rows: np.ndarray, bought: sparse.csr_array, k: int) -> TopItems:
        excluded = sparse.csr_array(bought.shape) if self.include_bought else bought
        pool = Candidates(excluded, self.offered(known), np.array([[False, True]]))
        return top_items(score_rows, rows, [pool], known.tie_order, k)[0]


def listing(known: Known, users: pd.Index, top: TopItems, is_personal: np.ndarray) -> pd.DataFrame:
    row, place = np.nonzero(top.items >= 0)
    item = top.items[row, place]
    columns = {
        "user": users.array.take(row),
        "item": known.items.array.take(item),
        "rank": place + 1,
        "score": top.scores[row, place],
        "price": known.item_prices[item],
        "category": known.categories.array.take(known.item_categories[item]),
        "source": pd.array(["popular", "model"], dtype="str").take(is_personal[row].astype(int)),
    }
    return pd.DataFrame(columns, copy=False)


def recommend(known: Known, score_rows: Callable, users: object, k: int, unknown: str, shelf: Shelf) -> pd.DataFrame:
    require(unknown in ("popular", "error"), f"unknown is 'popular' or 'error', not {unknown!r}.")
    ids = known.users if users is None else id_list(users).unique()
    rows = locate(known.users, ids, "user") if unknown == "error" else known.users.get_indexer(ids)
    is_known = rows >= 0
    top = shelf.best(known, score_rows, rows[is_known], known.bought[rows[is_known]], k)
    if not is_known.all():
        buyers = known.bought.sum(axis=0)[None]
        popular = shelf.best(known, lambda _: buyers, np.zeros(1, int), sparse.csr_array(buyers.shape), k)
        source_row = np.where(is_known, np.cumsum(is_known), 0)
        top = TopItems(*(np.concatenate(parts)[source_row] for parts in zip(popular, top, strict=True)))
    return listing(known, ids, top, is_known)
