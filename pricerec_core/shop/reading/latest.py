"""What is true today for each item: what the catalogue says, or else its latest order line."""

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import NO_CATEGORY


def latest_facts(lines: pd.DataFrame, items: pd.Index, catalogue: pd.DataFrame | None) -> pd.DataFrame:
    """`Purchases.latest`, from clean lines of item, time, list_price and perhaps category, name and parent."""
    item = items.get_indexer(lines["item"].cat.categories).take(lines["item"].cat.codes)
    time = lines["time"].to_numpy("datetime64[us]").view(np.int64)

    def last_lines(among: np.ndarray) -> np.ndarray:
        newest = np.full(len(items), np.iinfo(np.int64).min)
        np.maximum.at(newest, item[among], time[among])
        return np.flatnonzero(among & (time == newest.take(item)))

    last_of_all = last_lines(np.ones(len(lines), bool))

    def last_stated(role: str, dtype: str) -> pd.Series:
        if role not in lines:
            return pd.Series(index=items, dtype=dtype)
        last = last_lines(lines[role].notna().to_numpy()) if lines[role].hasnans else last_of_all
        # Of lines at one moment the greatest value is taken, so that their order in the file does not matter.
        stated = lines[role].take(last).astype(dtype).set_axis(item[last]).sort_values()
        return stated[~stated.index.duplicated(keep="last")].reindex(range(len(items))).set_axis(items)

    latest = pd.DataFrame(
        {
            "price": last_stated("list_price", "float").round(8),
            "category": last_stated("category", "str"),
            "name": last_stated("name", "str"),
            "parent": last_stated("parent", "str"),
            "stock": np.nan,
            "last_sold": last_stated("time", "datetime64[us]"),
        }
    )
    if catalogue is not None:
        for fact, today in catalogue.set_index("item").reindex(items).items():
            latest[fact] = today.fillna(latest[fact])
    return latest.fillna({"category": NO_CATEGORY})
