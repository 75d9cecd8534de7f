"""What a notebook's `dataset` may be: a named set, or a shop's own file."""

import re
from functools import partial
from pathlib import Path

from pricerec_core.data.datasets import ALL_SETS, NAMED_SETS, About
from pricerec_core.errors import require
from pricerec_core.shop.reading.exports import read_purchases
from pricerec_core.shop.reading.reviews import read_ratings


def describe(dataset: str, kind: str = "purchases") -> About:
    """A named set, or else a file of this kind. A file's folder can never be that of a named set."""
    if dataset in ALL_SETS:
        return ALL_SETS[dataset]
    path = Path(dataset).expanduser()
    require(path.is_file(), f"{dataset!r} is neither a file nor one of: {', '.join(NAMED_SETS)}.")
    read = partial(read_purchases if kind == "purchases" else read_ratings, dataset)
    return About("file-" + re.sub(r"\W+", "-", path.name), path.name, kind, None, read)
