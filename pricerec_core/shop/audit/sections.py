"""The report's sections as HTML. Each gathers its numbers here, and has its layout in templates/.

Bars and names are plain HTML, not pictures, so that they wrap on a phone and show in any script.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML

import pricerec_core as pr
from pricerec_core.data.ids import is_among
from pricerec_core.shop.audit import findings, tiers
from pricerec_core.shop.audit.layout import fill
from pricerec_core.shop.audit.steps import Export, next_steps
from pricerec_core.shop.audit.trial import Trial, every_sale
from pricerec_core.shop.audit.verdicts import Verdicts

_CATEGORIES_SHOWN, _PRODUCTS_SHOWN, _CUSTOMERS_SHOWN = 6, 5, 3


def _section(name: str, **values: Any) -> HTML:
    # The other classes keep Jupyter from reading a name with two dollar signs as mathematics.
    return HTML(f'<div class="audit mathjax_ignore tex2jax_ignore">\n{fill(name, **values)}\n</div>')


def _products(orders: pr.Purchases) -> pd.DataFrame:
    """By item id: the name if there is one, today's category and price, and the number of buyers."""
    facts = orders.catalogue.assign(name=None, price=orders.item_prices) if orders.latest is None else orders.latest
    buyers = np.bincount(orders.rows["item"], minlength=len(orders.items))
    return facts[["name", "category", "price"]].assign(buyers=buyers)


def opening(orders: pr.Purchases, names: list[str]) -> HTML:
    """The styles of all the sections, then the files, their dates and their size."""
    times = every_sale(orders)["time"]
    return _section(
        "opening",
        names=[Path(name).name for name in names],
        first=findings.day(times.min()),
        last=findings.day(times.max()),
        customers=len(orders.users),
        products=len(orders.items),
    )


def lists(trial: Trial, verdicts: Verdicts) -> HTML:
    """How personal lists did against best sellers."""
    hits = {
        "Personal lists": trial.real_prices["hits"].sum(),
        "Best sellers": trial.stronger_best_sellers["hits"].sum(),
    }
    return _section(
        "lists",
        finding=findings.lists_finding(trial, verdicts),
        hits=hits,
        # Bars of a handful of purchases would show a difference that the verdict denies.
        has_bars=verdicts.over_best_sellers.is_measured,
    )


def price(trial: Trial, verdicts: Verdicts) -> HTML:
    """Whether price matters."""
    return _section("price", finding=findings.price_finding(trial, verdicts))


def steps(trial: Trial, verdicts: Verdicts, export: Export) -> HTML:
    """What to do next."""
    return _section("steps", steps=next_steps(trial, verdicts, export))


@dataclass(frozen=True)
class TierRow:
    """The whole shop or one category: its customers, and how many of them keep to each tier.

    `prices` has the min and max price of each tier that has products. It is empty for the whole shop.
    """

    name: str
    customers: int
    in_tier: dict[str, int]
    prices: pd.DataFrame

    @property
    def without_tier(self) -> int:
        return self.customers - sum(self.in_tier.values())


def price_tiers(orders: pr.Purchases, customers: pd.DataFrame) -> HTML:
    """How many customers keep to each tier, overall and in the categories where the most do."""
    products = tiers.product_tiers(orders)
    overall = customers.loc[customers["scope"] == "overall", "tier"].value_counts(sort=False)
    whole_shop = TierRow("The whole shop", len(orders.users), overall.to_dict(), pd.DataFrame())

    buyers = orders.rows["user"].groupby(products["category"].array[orders.rows["item"]]).nunique()
    in_categories = customers[customers["scope"] == "category"]
    categories = []
    for category in in_categories.groupby("category").size().nlargest(_CATEGORIES_SHOWN).index:
        prices = products[products["category"] == category].groupby("tier")["price"].agg(["min", "max"])
        in_tier = in_categories.loc[in_categories["category"] == category, "tier"].value_counts()
        categories.append(TierRow(category, buyers[category], in_tier[prices.index].to_dict(), prices))
    offers_choice = buyers.index.isin(products.dropna(subset="tier")["category"])
    return _section(
        "tiers",
        whole_shop=whole_shop,
        categories=categories,
        with_choice=offers_choice.sum(),
        without_choice=buyers[~offers_choice].sort_values(ascending=False).index.tolist(),
    )


@dataclass(frozen=True)
class Example:
    """One customer: their tier if they have one, their latest products, and the top of their list."""

    user: str
    tier: str | None
    bought: pd.DataFrame
    listed: pd.DataFrame


def _typical_customers(overall: pd.DataFrame) -> pd.DataFrame:
    """Customers with histories of middling length, and of as many different tiers as there are."""
    distance = (overall["products"] - overall["products"].median()).abs()
    by_distance = overall.iloc[distance.argsort(kind="stable")]
    one_of_each_tier = by_distance.dropna(subset="tier").drop_duplicates("tier")
    return pd.concat([one_of_each_tier, by_distance]).drop_duplicates("user").head(_CUSTOMERS_SHOWN)


def example_lists(orders: pr.Purchases, recommended: pd.DataFrame, customers: pd.DataFrame) -> HTML:
    """A few customers' lists, and how all the lists compare with what people buy."""
    products = _products(orders)
    has_list = customers[(customers["scope"] == "overall") & is_among(customers["user"], recommended["user"])]
    examples = []
    for customer in _typical_customers(has_list).itertuples():
        own_rows = orders.rows[orders.rows["user"] == orders.users.get_loc(customer.user)].nlargest(3, "time")
        own_list = recommended[recommended["user"] == customer.user].head(_PRODUCTS_SHOWN)
        bought = products.iloc[own_rows["item"]].assign(price=own_rows["price"].to_numpy())
        listed = products.loc[own_list["item"]].assign(reason=own_list["reason"].to_numpy())
        examples.append(Example(customer.user, customer.tier if pd.notna(customer.tier) else None, bought, listed))
    return _section(
        "examples",
        examples=examples,
        customers=len(has_list),
        products=len(products),
        products_listed=recommended["item"].nunique(),
        price_listed=recommended["price"].median(),
        price_paid=orders.rows["price"].median(),
    )


def what_was_read(orders: pr.Purchases) -> HTML:
    """The lines that were used, and a few products by which to check the prices."""
    left_out = sum(entry["lines"] for entry in orders.report.left_out.values()) if orders.report else 0
    best_sellers = _products(orders).nlargest(_PRODUCTS_SHOWN, "buyers")
    return _section("read", report=orders.report, left_out=left_out, best_sellers=best_sellers)


def appendix(trial: Trial, verdicts: Verdicts) -> HTML:
    """Every kind of list's scores, the size of the trial, and the reader's whole report."""
    return _section(
        "appendix",
        means=trial.means(),
        list_length=trial.list_length,
        share_moved=verdicts.price_evidence.share_moved,
        sizes=trial.split.summary().drop("validation pairs"),
        products_set_aside=len(trial.orders.items) - len(trial.split.train.items),
        report=trial.orders.report,
    )
