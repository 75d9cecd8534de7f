"""How much data, training and search a notebook gets."""

from typing import Any, NamedTuple


class Profile(NamedTuple):
    notice: str
    training: dict[str, Any]
    seeds: int
    rating_splits: int
    trials: int = 0
    sample_pairs: int | None = None
    as_published: bool = False
    leaky_negatives: bool = False


PROFILES = {
    "quick": Profile(
        "a sample of users, few epochs and no search. These numbers are a demonstration, not a result",
        {"epochs": 6},
        seeds=3,
        rating_splits=3,
        sample_pairs=60_000,
    ),
    "full": Profile(
        "all the data, with settings tuned on validation rows",
        {"epochs": 200, "decay_at": None, "patience": 8},
        seeds=3,
        rating_splits=10,
        trials=20,
    ),
    "paper": Profile(
        "all the data, at the published settings",
        {},
        seeds=3,
        rating_splits=10,
        as_published=True,
    ),
    "authors": Profile(
        "all the data, at the published settings, with the PUP authors' leaky sampler",
        {},
        seeds=3,
        rating_splits=10,
        as_published=True,
        leaky_negatives=True,
    ),
}
