"""What is true of each product today. A model learns from what was paid, but its lists show these facts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import as_text, id_list
from pricerec_core.data.known import Known
from pricerec_core.data.purchases import NO_CATEGORY
from pricerec_core.errors import InputError, require

#: An item that is unsold for longer counts as discontinued, unless a catalogue lists it. A year spares seasonal ones.
DISCONTINUED_AFTER_DAYS = 366

_TEXT_FACTS, _NUMBER_FACTS = ("category", "name", "parent"), ("price", "stock", "is_fee")


@dataclass(frozen=True)
class Products:
    """The model's items, in the order of its scores, and then the catalogue's items that it has never seen."""

    ids: pd.Index
    scored: int  # how many are the model's
    prices: np.ndarray
    categories: pd.Index
    names: pd.Index  # an item without a name goes by its id
    parents: pd.Index  # an item that is no variant is its own parent
    is_available: np.ndarray
    tie_order: np.ndarray
    trained_categories: np.ndarray  # for each of the model's items, the number of the category that it trained in

    @classmethod
    def of(cls, known: Known) -> Products:
        """As they were when the model was fitted."""

        def text_or_id(texts: pd.Index | None) -> pd.Index:
            return known.items if texts is None else texts.where(texts != "", known.items)

        first_categories = known.categories.take(known.item_categories)
        is_sold_out = False if known.stock is None else known.stock <= 0
        return cls(
            ids=known.items,
            scored=len(known.items),
            prices=known.item_prices if known.latest_prices is None else known.latest_prices,
            categories=first_categories if known.latest_categories is None else known.latest_categories,
            names=text_or_id(known.names),
            parents=text_or_id(known.parents),
            is_available=~(is_sold_out | seems_discontinued(known)),
            tie_order=known.tie_order,
            trained_categories=known.item_categories,
        )

    def today(self, items: object) -> Products:
        """With only these items available: ids, or a table whose facts then replace the model's."""
        if items is None:
            return self
        table = _checked(items) if isinstance(items, pd.DataFrame) else pd.DataFrame(index=id_list(items).unique())
        is_unsold = self.ids.get_indexer(table.index) < 0
        require(
            not (len(table) and is_unsold.all()), f"The model knows none of the allowed items: {list(table.index[:3])}"
        )
        # A bare id says too little to offer an item by.
        is_unsold &= table.drop(columns="is_fee", errors="ignore").notna().any(axis=1).to_numpy()
        if "is_fee" in table:  # one that the model knows was kept on purpose
            is_unsold &= table["is_fee"].to_numpy() != 1
        unsold = table.index[is_unsold].sort_values()
        ids = self.ids.append(unsold) if len(unsold) else self.ids
        row = table.index.get_indexer(ids)

        def stated(fact: str, before: pd.Index, for_unsold: pd.Index) -> pd.Index:
            before = before.append(for_unsold) if len(unsold) else before
            if fact not in table:
                return before
            now = pd.Index(table[fact].array.take(row, allow_fill=True))
            return now.where(now.notna(), before)

        prices = stated("price", pd.Index(self.prices), pd.Index(np.full(len(unsold), np.nan))).to_numpy()
        is_available = row >= 0
        if "stock" in table:
            is_available[is_available] = ~(table["stock"].to_numpy()[row[is_available]] <= 0)
        if "price" in table:  # an unsold line without a price is a draft, or the heading of some variants
            is_available[self.scored :] &= prices[self.scored :] > 0
        return Products(
            ids=ids,
            scored=self.scored,
            prices=prices,
            categories=stated("category", self.categories, pd.Index([NO_CATEGORY] * len(unsold), dtype="str")),
            names=stated("name", self.names, unsold),
            parents=stated("parent", self.parents, unsold),
            is_available=is_available,
            tie_order=np.r_[np.arange(self.scored, len(ids))[::-1], self.tie_order],
            trained_categories=self.trained_categories,
        )

    @cached_property
    def category_codes(self) -> tuple[np.ndarray, pd.Index]:
        """A number for each item, and the categories that the numbers point into."""
        return pd.factorize(self.categories)

    @cached_property
    def categories_of_new(self) -> np.ndarray:
        """For each new product, the trained category of most of the items that share its category today, or -1.

        So a category that has been renamed since the fit keeps what was learned of it.
        """
        codes, _ = self.category_codes
        pairs = pd.DataFrame({"today": codes[: self.scored], "trained": self.trained_categories})
        commonest = pairs.value_counts().reset_index().drop_duplicates("today").set_index("today")["trained"]
        return commonest.reindex(codes[self.scored :], fill_value=-1).to_numpy()

    @cached_property
    def parent_codes(self) -> np.ndarray:
        """A number for each item, which the variants of one product share."""
        return pd.factorize(self.parents)[0]

    @cached_property
    def has_variants(self) -> bool:
        return self.parents is not self.ids and self.parent_codes.max() + 1 < len(self.ids)

    @cached_property
    def _membership(self) -> sparse.csr_array:
        """Ones by item and parent."""
        count = len(self.ids)
        return sparse.csr_array((np.ones(count, np.float32), self.parent_codes, np.arange(count + 1)))

    def with_variants(self, baskets: sparse.csr_array) -> sparse.csr_array:
        """Each row's items, and the other variants of the same products."""
        if not self.has_variants:
            return baskets
        widened = sparse.csr_array((baskets.data, baskets.indices, baskets.indptr), (baskets.shape[0], len(self.ids)))
        return (widened @ self._membership @ self._membership.T).tocsr()


def seems_discontinued(known: Known) -> np.ndarray:
    """Whether each item has long been unsold, with no stock to show that it is still on offer."""
    if known.days_unsold is None or known.stock is None:
        return np.zeros(len(known.items), bool)
    return (known.days_unsold > DISCONTINUED_AFTER_DAYS) & np.isnan(known.stock)


def _checked(items: pd.DataFrame) -> pd.DataFrame:
    """A caller's table of items, indexed by id, with each fact as text or as numbers."""
    advice = "pr.read_catalogue(table) tidies a table of products."
    require("item" in items, f"The table of items has no column named 'item'. {advice}")
    items = items[items["item"].notna()]
    table = pd.DataFrame(index=as_text(items["item"]))
    twice = table.index[table.index.duplicated()]
    require(twice.empty, f"The table of items lists {list(twice[:3])} more than once. {advice}")
    for fact in items.columns.intersection(_TEXT_FACTS):
        texts = as_text(items[fact])
        table[fact] = texts.where(items[fact].notna().to_numpy() & (texts != ""))
    for fact in items.columns.intersection(_NUMBER_FACTS):
        try:
            table[fact] = pd.to_numeric(items[fact]).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The {fact} of an item is not a number ({error}). {advice}") from error
    return table
