"""Ratings of video games on Amazon, in which a product's list price stands for what was spent."""

import numpy as np
import pandas as pd

from pricerec_core.data.downloads import Remote
from pricerec_core.data.ratings import Ratings

_FOLDER = (
    "https://raw.githubusercontent.com/TobyGE/Maximizing-Marginal-Utility-per-Dollar-for-Economic-Recommendation/"
    "f4df4e56d6f1f5bf230605b15614fa9b15ee4998/data/Games"
)
_CHECKSUMS = {
    "Games_TrainSamples.txt": "c2939a417b37355907e1ac8d9972b541278f61b69cb705d21ef59a7760d081c5",
    "Games_ValidationSamples.txt": "bebddf344b8c09d3e754ed751fcc66637e980733506676cf8e8cce94fdb38f2a",
    "Games_TestSamples.txt": "54f8635710cddb8b883e59b7c448d96f888c8c3fc15f3865838f8fa8fde6e897",
    "Games_item_price.npy": "bf28f6649e73ab2061de0af2b7fd415b7290ccbbd167e5c8c678acc64520073c",
}
FILES = [Remote(f"amazon-games/{name}", f"{_FOLDER}/{name}", sha256) for name, sha256 in _CHECKSUMS.items()]


def amazon_games() -> Ratings:
    """The three text files together are the ratings. The array has each item's price, or 0 if it is unknown."""
    *parts, price_file = (file.fetch() for file in FILES)
    lines = pd.concat(pd.read_csv(part, names=["user", "item", "rating"]) for part in parts)
    prices = np.load(price_file, allow_pickle=False)
    return Ratings.from_lines(lines.assign(expenditure=prices[lines["item"]]), (1, 5))
