"""Purchases from a DataFrame."""

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.data.ratings import Ratings
from pricerec_core.errors import require


def read_purchases(
    source: pd.DataFrame,
    user: str = "user",
    item: str = "item",
    time: str = "time",
    price: str = "price",
    category: str = "category",
) -> Purchases:
    names = {"user": user, "item": item, "time": time, "price": price, "category": category}
    for role, name in names.items():
        require(name in source, f"There is no column {name!r}. Choose one of {list(source)} with {role}=.")
    lines = pd.DataFrame({role: source[name] for role, name in names.items()})
    require(lines["time"].dtype.kind == "M" and lines["time"].notna().all(), f"{time!r} must hold datetimes.")
    require(lines["price"].dtype.kind in "iuf" and np.isfinite(lines["price"]).all(), f"{price!r} must hold numbers.")
    return Purchases.from_lines(lines)


def read_ratings(source: pd.DataFrame) -> Ratings:
    return Ratings.from_lines(source)
