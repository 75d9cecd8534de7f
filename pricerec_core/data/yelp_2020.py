"""Yelp restaurants with the PUP paper's 89 cuisines and four price tiers, from a later release than the paper's."""

from dataclasses import replace

import pandas as pd

from pricerec_core.data.downloads import Remote
from pricerec_core.data.purchases import Purchases, undated

_FOLDER = "https://raw.githubusercontent.com/kuandeng/LightGCN/92c4ce79d46d94b98863b93af6b6cf9617e3e6cf/Data/yelp2020"
_CHECKSUMS = {
    "item_list.txt": "6c22576a47556f037b9a06ac39834d537a12986595ec7b24808cd4fd6a1c5679",
    "train.txt": "b2ce5cafdbaaff061e626f5ece782b0bca842784c2f2a3c4f6867990c4aad633",
    "test.txt": "c3a7807e84dd0a6b1244c6af1fad8d7aff3a535aa385bc4369d7e508515e97b8",
}
FILES = {name: Remote(f"yelp-2020/{name}", f"{_FOLDER}/{name}", sha256) for name, sha256 in _CHECKSUMS.items()}


def yelp_2020() -> Purchases:
    """A line of train.txt is a user's number, then their items'. Their line in test.txt goes on from there."""
    columns = ["item", "number", "category", "price"]
    businesses = pd.read_csv(FILES["item_list.txt"].fetch(), sep=" ", skiprows=1, names=columns)
    visits = []
    for name in ("train.txt", "test.txt"):
        for line in FILES[name].fetch().read_text(encoding="utf-8").splitlines():
            user, *numbers = map(int, line.split())
            visits += [(user, number) for number in numbers]
    lines = pd.DataFrame(visits, columns=["user", "number"]).merge(businesses, how="left")
    return replace(undated(lines), prices_are_levels=True)
