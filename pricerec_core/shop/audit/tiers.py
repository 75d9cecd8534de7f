"""Price tiers: which customers keep to the cheap, the middle or the dear products, beyond what chance explains."""

import numpy as np
import pandas as pd
from scipy import stats

import pricerec_core as pr
from pricerec_core.shop.audit.trial import PRICE_GAP

TIERS = ("budget", "mid-range", "premium")
#: Fewer products than this are no evidence of a habit.
LEAST_PRODUCTS = 3
#: Of the tiers that are given, at most about this share are owed to chance.
FALSE_DISCOVERY_RATE = 0.1
_PLACEBOS = 3


def product_tiers(orders: pr.Purchases) -> pd.DataFrame:
    """Each product's category, usual price and tier: the third of its category's distinct prices that it is in.

    A category whose products all cost about the same has no tiers.
    """
    facts = orders.catalogue if orders.latest is None else orders.latest
    products = pd.DataFrame({"category": facts["category"].astype("category"), "price": orders.item_prices})
    prices = products.groupby("category")["price"]
    position = (prices.rank(method="dense") - 0.5) / prices.transform("nunique")
    has_choice = prices.transform("max") > PRICE_GAP * prices.transform("min")
    third = (position * len(TIERS)).astype(int).where(has_choice, -1)
    return products.assign(tier=pd.Categorical.from_codes(third, TIERS))


def _leanings(bought: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group of purchases: its commonest tier, and the chance of as many products in that tier.

    The chance is left empty where the group is too small, or where no tier holds most of it.
    """
    in_tier = pd.get_dummies(bought["tier"])
    # A purchase falls in a tier, by chance, as often as its category's purchases do.
    usual_share = in_tier.groupby(bought["category"]).transform("mean")
    groups = [bought[column] for column in by]
    counts, usual_shares = in_tier.groupby(groups).sum(), usual_share.groupby(groups).mean()

    products, in_commonest = counts.sum(axis=1), counts.max(axis=1)
    commonest = counts.to_numpy().argmax(axis=1)
    expected_share = usual_shares.to_numpy()[np.arange(len(counts)), commonest]
    leans = (products >= LEAST_PRODUCTS) & (in_commonest > products / 2)
    chance = stats.binom.sf(in_commonest[leans] - 1, products[leans], expected_share[leans])
    return pd.DataFrame(
        {
            "tier": pd.Categorical.from_codes(commonest, TIERS),
            "products": products.astype("Int64"),
            "products_in_tier": in_commonest.astype("Int64"),
            "chance": pd.Series(chance, counts.index[leans]),
        },
        index=counts.index,
    )


def evidence_bar(real: np.ndarray, placebos: list[np.ndarray]) -> float:
    """The highest chance that still counts as evidence, or -1 if none does.

    It is the highest at which the placebos pass no more than `FALSE_DISCOVERY_RATE` times as many groups as
    the real purchases do. One is added to their count, so that a few lucky groups alone never pass.
    """
    bars = np.sort(real)
    passed = np.searchsorted(bars, bars, side="right")
    passed_by_luck = np.searchsorted(np.sort(np.concatenate(placebos)), bars, side="right") / len(placebos)
    return float(bars[passed_by_luck + 1 <= FALSE_DISCOVERY_RATE * passed].max(initial=-1))


def _tiers_with_evidence(bought: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each group's products and, where its leaning passes the bar, its tier and its products in that tier."""
    placebos = []
    for seed in range(_PLACEBOS):
        # Each category's purchases are dealt out again among its buyers, so that nobody has a real leaning.
        dealt = bought["tier"].cat.codes.groupby(bought["category"]).transform(np.random.default_rng(seed).permutation)
        placebo = _leanings(bought.assign(tier=pd.Categorical.from_codes(dealt, TIERS)), by)
        placebos.append(placebo["chance"].dropna().to_numpy())
    found = _leanings(bought, by)
    has_tier = found["chance"] <= evidence_bar(found["chance"].dropna().to_numpy(), placebos)
    found.loc[~has_tier, ["tier", "products_in_tier"]] = None
    return found.reset_index()


def customer_tiers(orders: pr.Purchases) -> pd.DataFrame:
    """The table of customers.csv: an "overall" row for every customer, then a row for each tier in a category.

    Buying a product again is habit rather than a new choice, so each product counts once.

    Args:
        orders: The shop's purchases.
    """
    products = product_tiers(orders)
    bought = products.iloc[orders.rows["item"]].reset_index(drop=True)
    bought = bought.assign(user=orders.rows["user"].to_numpy()).dropna(subset="tier")

    everybody = pd.DataFrame({"user": np.arange(len(orders.users)), "scope": "overall"})
    overall = everybody.merge(_tiers_with_evidence(bought, ["user"]), how="left").fillna({"products": 0})
    by_category = _tiers_with_evidence(bought, ["user", "category"]).dropna(subset="tier").assign(scope="category")

    table = pd.concat([overall, by_category]).sort_values("user", kind="stable", ignore_index=True)
    table["user"] = orders.users[table["user"]]
    return table[["user", "scope", "category", "tier", "products", "products_in_tier"]]
