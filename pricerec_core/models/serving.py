"""Recommendations in the shop's own ids: for customers, for a basket, and in place of a product."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import id_list, is_among, locate
from pricerec_core.data.known import Known
from pricerec_core.data.purchases import NO_CATEGORY
from pricerec_core.errors import InputError, require
from pricerec_core.models.picking import Lists, Offer, joined
from pricerec_core.models.products import Products
from pricerec_core.models.reasons import Scored

#: The scores for a new customer with these counts of each item, or None from a model that cannot say.
BasketScorer = Callable[[sparse.csr_array], Scored | None]

_SOURCES = pd.array(["popular", "model", "new"], dtype="str")


@dataclass(frozen=True, kw_only=True)
class Shelf:
    """What may be recommended. Prices and categories are today's.

    Args:
        include_bought: Whether a list may hold what its customer has bought.
        items: What is on offer. Either ids, of which those new to the model are skipped, or a table with the
            column item and any of category, price, name, stock and parent. PriceBlend scores a table's new
            items, and other models put them last. Those whose stock is 0 or less are not offered.
        exclude: Ids never to offer, or a table with the column item. A parent's id stands for all its variants.
        categories: Offer only these.
        min_price: Offer nothing cheaper.
        max_price: Offer nothing dearer.
    """

    include_bought: bool = False
    items: object = None
    exclude: object = None
    categories: object = None
    min_price: float = 0.0
    max_price: float = np.inf

    def offer(self, products: Products, k: int) -> Offer:
        require(self.min_price <= self.max_price, "min_price must not be above max_price.")
        products = products.today(self.items)
        is_offered = products.is_available.copy()
        if self.min_price > 0 or self.max_price < np.inf:
            is_offered &= (products.prices >= self.min_price) & (products.prices <= self.max_price)
        if self.categories is not None:
            codes, names = products.category_codes
            is_offered &= np.isin(codes, locate(names, self.categories, "category"))
        if self.exclude is not None:
            ids = self.exclude.get("item") if isinstance(self.exclude, pd.DataFrame) else self.exclude
            require(ids is not None, "The table of items to exclude has no column named 'item'.")
            excluded = id_list(ids)
            is_offered &= ~(is_among(products.ids, excluded) | is_among(products.parents, excluded))
        return Offer(products, is_offered, k)


def best_sellers(known: Known) -> Scored:
    """One row of scores, for somebody of whom nothing is known."""
    if known.recent_buyers is None:
        return Scored.because("among the best sellers", known.bought.sum(axis=0)[None])
    return Scored.because("among the best sellers now", known.recent_buyers[None])


def rows_of(known: Known, users: pd.Index) -> np.ndarray:
    """Each user's row, or -1. A shop's email addresses are read in lower case, however a mailing list spells them."""
    rows = known.users.get_indexer(users)
    if (rows < 0).any():
        rows = np.where((rows < 0) & users.str.contains("@"), known.users.get_indexer(users.str.lower()), rows)
    return rows


def for_users(
    known: Known, score: Callable[[np.ndarray], Scored], offer: Offer, users: object, unknown: str, include_bought: bool
) -> pd.DataFrame:
    require(unknown in ("popular", "error"), f"unknown is 'popular' or 'error', not {unknown!r}.")
    ids = known.users if users is None else id_list(users).unique()
    rows = rows_of(known, ids)
    is_known = rows >= 0
    if unknown == "error":
        locate(known.users, ids[~is_known], "user")
    parts = []
    if is_known.any():
        parts.append(offer.pick_for_users(score, rows[is_known], None if include_bought else known.bought))
    if parts and is_known.all():
        (lists,) = parts
    else:  # all strangers share one list, which comes last
        list_of_user = np.where(is_known, np.cumsum(is_known) - 1, -1)
        lists = Lists(*(field[list_of_user] for field in joined([*parts, offer.pick(best_sellers(known))])))
    return _listing(offer.products, lists, is_known, ids)


def for_basket(
    model_name: str, score: BasketScorer, offer: Offer, basket: object, include_bought: bool
) -> pd.DataFrame:
    products = offer.products
    ids = id_list(basket)
    items = products.ids.get_indexer(ids)
    if (items < 0).any():
        items = np.r_[items[items >= 0], np.flatnonzero(is_among(products.parents, ids[items < 0]))]
    require((items < products.scored).any(), "The model knows none of the items in the basket.")
    counts = _counts(items, products)
    scored = score(counts[:, : products.scored])
    if scored is None:
        raise InputError(
            f"{model_name} scores only the customers that it was fitted on, so it cannot say what goes with a basket. "
            "Fit PriceBlend, the default, or EASE or ItemKNN."
        )
    # Nothing says that an item without sales goes with anything.
    offer = offer._replace(is_offered=offer.is_offered & (np.arange(len(products.ids)) < products.scored))
    return _listing(products, offer.pick(scored, None if include_bought else counts))


def alternatives(known: Known, score: BasketScorer, offer: Offer, item: object, price: str) -> pd.DataFrame:
    require(price in ("cheaper", "dearer"), f"price is 'cheaper' or 'dearer', not {price!r}.")
    products, position = offer.products, locate(offer.products.ids, [item], "item")
    own_price, category = products.prices[position[0]], products.categories[position[0]]
    advice = "Give a catalogue that has one: --in-stock FILE, or items= in Python."
    require(category != NO_CATEGORY, f"Alternatives come from an item's category, and {item!r} has none. {advice}")
    require(own_price > 0, f"{item!r} has no price to compare with. {advice}")

    on_that_side = products.prices < own_price if price == "cheaper" else products.prices > own_price
    offer = offer._replace(is_offered=offer.is_offered & on_that_side & (products.categories == category))
    counts = _counts(position, products)
    scored = score(counts[:, : products.scored]) if position[0] < products.scored else None
    lists = offer.pick(scored or best_sellers(known), counts)
    table = _listing(products, lists, is_personal=np.array([scored is not None]))
    gaps = (table["price"] - own_price).abs()
    reasons = [f"{gap:,.2f} {price}, in the same category" for gap in gaps]
    return table.assign(reason=pd.array(reasons, dtype="str"))


def _counts(items: np.ndarray, products: Products) -> sparse.csr_array:
    return sparse.csr_array(np.bincount(items, minlength=len(products.ids))[None].astype(np.float32))


def _listing(
    products: Products, lists: Lists, is_personal: np.ndarray | None = None, users: pd.Index | None = None
) -> pd.DataFrame:
    """A line for each listed item. `is_personal` gives the column source, and `users` the column user."""
    is_listed = lists.items >= 0
    row, place = np.nonzero(is_listed)
    item = lists.items[is_listed]
    columns = {} if users is None else {"user": users.array.take(row)}
    columns |= {
        "item": products.ids.array.take(item),
        "rank": place + 1,
        "score": lists.scores[is_listed],
        "price": products.prices[item],
        "category": products.categories.array.take(item),
    }
    if is_personal is not None:
        columns["source"] = _SOURCES.take(np.where(item < products.scored, is_personal[row], 2))
    columns["name"] = products.names.array.take(item)
    columns["reason"] = _in_words(lists.phrases[is_listed], lists.partners[is_listed], products.names)
    return pd.DataFrame(columns, copy=False)


def _in_words(phrases: np.ndarray, partners: np.ndarray, names: pd.Index) -> pd.api.extensions.ExtensionArray:
    has_partner = partners >= 0
    if has_partner.any():
        distinct, position = np.unique(partners[has_partner], return_inverse=True)
        naming_each = np.array([f"goes with {name}" for name in names.array.take(distinct).tolist()], object)
        phrases[has_partner] = naming_each[position]
    return pd.array(phrases, dtype="str")
