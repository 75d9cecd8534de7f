"""Sets a statistic of the real data against the same statistic where the effect cannot exist."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.data.permutation import permute_buyers
from pricerec_core.data.purchases import Purchases
from pricerec_core.data.ratings import Ratings
from pricerec_core.experiments.contrasts import Contrast, Variance, contrast

#: Gives a value for each user.
Statistic = Callable[[Any], pd.Series]
_SHUFFLES = 8


@dataclass(frozen=True)
class Worlds:
    """The real data, and the data as chance would have it. After `map`, what was made of each.

    Attributes:
        real: By seed.
        null: By seed, with buyers or ratings permuted.
        shuffled: Pairs of a real and a null world in which the same items have swapped prices.
    """

    real: dict[int, Any]
    null: dict[int, Any]
    shuffled: list[tuple[Any, Any]]

    @classmethod
    def of(cls, data: Purchases | Ratings, seeds: Iterable[int]) -> Worlds:
        """Purchases get `permute_buyers` as their null, and ratings `permute_ratings`."""
        are_ratings = isinstance(data, Ratings)
        permute: Any = Ratings.permute_ratings if are_ratings else permute_buyers
        shuffle: Any = Ratings.shuffle_expenditure if are_ratings else Purchases.shuffle_prices
        null = {seed: permute(data, seed) for seed in seeds}
        first_null = next(iter(null.values()))
        shuffled = [(shuffle(data, number), shuffle(first_null, number)) for number in range(_SHUFFLES)]
        return cls(dict.fromkeys(null, data), null, shuffled)

    def map(self, make: Callable[[Any, int], Any]) -> Worlds:
        """Apply `make(world, seed)` to every world, for example to fit a model in it."""
        first_seed = next(iter(self.null))
        return Worlds(
            real={seed: make(world, seed) for seed, world in self.real.items()},
            null={seed: make(world, seed) for seed, world in self.null.items()},
            shuffled=[(make(real, first_seed), make(null, first_seed)) for real, null in self.shuffled],
        )

    def values(self, statistic: Statistic) -> tuple[pd.DataFrame, pd.DataFrame]:
        """In the real worlds and in the null ones: a row a user, a column a seed."""
        real = pd.DataFrame({seed: statistic(world) for seed, world in self.real.items()})
        null = pd.DataFrame({seed: statistic(world) for seed, world in self.null.items()})
        return real, null

    def beyond_chance(self, name: str, statistic: Statistic) -> Contrast:
        """The real mean less the null's.

        Which item has which price is luck that all users share, so no number of users averages it out. The
        interval includes it, as the spread of this same difference over shuffles of the prices.
        """
        gap = contrast(name, *self.values(statistic))
        by_luck = [statistic(real).mean() - statistic(null).mean() for real, null in self.shuffled]
        return replace(gap, variances=(*gap.variances, Variance(np.var(by_luck, ddof=1), len(by_luck) - 1)))
