"""The names that users may ask for. Nothing heavy is imported, so the command line reads them at once."""

import re
from pathlib import Path
from typing import NamedTuple

from pricerec_core.errors import require


class About(NamedTuple):
    folder: str
    title: str
    kind: str
    core: int | None  # the k of the k-core that the notebooks study; None chooses one that suits


NAMED_SETS = {
    about.folder: about
    for about in (
        About("complete-journey", "Complete Journey", "purchases", 10),
        About("amazon-beauty", "Amazon Beauty", "purchases", 5),
        About("amazon", "Amazon, five departments", "purchases", 5),
        About("yelp", "Yelp restaurants", "purchases", 10),
        About("yelp-authors", "Yelp restaurants, by the PUP authors' recipe", "purchases", 1),
        About("dianping", "Dianping", "ratings", 5),
        About("simulated-purchases", "SIMULATED purchases", "purchases", 5),
        About("whisky", "Reddit whisky reviews", "ratings", 5),
        About("simulated-ratings", "SIMULATED ratings", "ratings", 5),
    )
}


def describe(dataset: str, kind: str = "purchases") -> About:
    """A named set, or else a file of this kind. A file's folder can never be that of a named set."""
    if dataset in NAMED_SETS:
        return NAMED_SETS[dataset]
    path = Path(dataset).expanduser()
    require(path.is_file(), f"{dataset!r} is neither a file nor one of: {', '.join(NAMED_SETS)}.")
    return About("file-" + re.sub(r"\W+", "-", path.name), path.name, kind, None)
