"""The names that users may ask for. Nothing heavy is imported, so the command line reads them at once."""

from typing import NamedTuple

from pricerec_core.errors import require

PROFILE_NAMES = ("quick", "full", "paper")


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
        About("simulated-purchases", "SIMULATED purchases", "purchases", 5),
        About("whisky", "Reddit whisky reviews", "ratings", 5),
        About("simulated-ratings", "SIMULATED ratings", "ratings", 5),
    )
}


def describe(dataset: str) -> About:
    require(dataset in NAMED_SETS, f"There is no data set {dataset!r}. The names are: {', '.join(NAMED_SETS)}.")
    return NAMED_SETS[dataset]
