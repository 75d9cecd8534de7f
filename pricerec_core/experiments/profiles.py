"""How much data, training and search a notebook gets."""

from typing import Any, NamedTuple

_LEAST_BATCH = 1024


class Profile(NamedTuple):
    notice: str
    training: dict[str, Any]
    seeds: int
    rating_splits: int
    trials: int = 0
    sample_pairs: int | None = None
    as_published: bool = False
    leaky_negatives: bool = False
    steps_per_epoch: int | None = None

    def training_on(self, pairs: int) -> dict[str, Any]:
        """Every step moves every weight, so a few large batches reach the same score sooner than many small ones."""
        if self.steps_per_epoch is None:
            return self.training
        return self.training | {"batch_size": max(_LEAST_BATCH, -(-pairs // self.steps_per_epoch))}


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
        steps_per_epoch=30,
    ),
    "paper": Profile(
        "all the data, at the published settings",
        {},
        seeds=3,
        rating_splits=10,
        trials=20,
        as_published=True,
    ),
    "authors": Profile(
        "all the data, at the published settings, with the PUP authors' leaky sampler",
        {},
        seeds=3,
        rating_splits=10,
        trials=20,
        as_published=True,
        leaky_negatives=True,
    ),
}
