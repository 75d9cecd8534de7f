"""Purchases as events in time: first purchases and repeats alike, counted in days."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Purchases


@dataclass(frozen=True)
class Sales:
    """An entry for each time that a user bought an item.

    Attributes:
        pair: Its position in the purchases' `rows`.
        day: Its time, in days since 1970.
        today: For each user, the day on which what is known of them ends.
    """

    pair: np.ndarray
    user: np.ndarray
    item: np.ndarray
    day: np.ndarray
    today: np.ndarray

    @classmethod
    def of(cls, data: Purchases, repeats: bool = True) -> Sales:
        """Without `repeats`, only each pair's first purchase."""
        later = data.repeats if repeats else data.repeats[:0]
        pair = np.r_[np.arange(len(data)), later["row"]]
        times = np.concatenate([data.rows["time"], later["time"]])
        day = (times - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        user, item = data.rows["user"].to_numpy()[pair], data.rows["item"].to_numpy()[pair]
        if data.cut == "per-user":
            today = pd.Series(day).groupby(user).max().to_numpy()
        else:
            today = np.full(len(data.users), last_day(day))
        return cls(pair, user, item, day, today)

    @property
    def age(self) -> np.ndarray:
        return (self.today[self.user] - self.day).clip(min=0)

    def faded(self, half_life: float) -> np.ndarray:
        """For each pair, the number of its sales, each halved for every `half_life` days of its age."""
        return np.bincount(self.pair, 0.5 ** (self.age / half_life))


def last_day(days: np.ndarray) -> float:
    """The latest, but for stragglers far past the rest: one mistyped year must not make every sale look old.

    >>> last_day(np.r_[np.arange(1000.0), 9999.0])
    999.0
    """
    middle, nearly_last = np.quantile(days, [0.5, 0.99], method="higher")
    return float(days[days <= nearly_last + (nearly_last - middle) / 2].max())
