"""Ratings, with what the reviewer spent where they said so."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pricerec_core.data.ids import digest, drop_unused, encode
from pricerec_core.data.pairs import Pairs, least_rows, sort_by_pair
from pricerec_core.data.report import Report
from pricerec_core.errors import require


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Pairs):
    """One rating for each user-item pair, on a `scale` from lowest to highest.

    `rows` has the columns user, item, rating and expenditure, sorted by user and item.
    An expenditure that was not recorded is NaN.
    """

    users: pd.Index
    items: pd.Index
    rows: pd.DataFrame
    scale: tuple[float, float]
    report: Report | None = None

    @classmethod
    def from_lines(cls, lines: pd.DataFrame, scale: tuple[float, float] | None = None) -> Ratings:
        """From clean lines of user, item, rating, expenditure and perhaps time. A pair keeps its latest."""
        require(len(lines), "There are no ratings.")
        (user, users), (item, items) = encode(lines["user"]), encode(lines["item"])
        rating, spent = lines["rating"].to_numpy(float), np.nan_to_num(lines["expenditure"].to_numpy(float))
        low, high = scale or (rating.min(), rating.max())
        require(low <= rating.min() and rating.max() <= high, f"Some ratings lie outside the scale {low} to {high}.")
        newest = [~lines["time"].to_numpy("datetime64[us]").view(np.int64)] if "time" in lines else []
        order, pair = sort_by_pair(user, item)
        kept = order[least_rows(pair, [key[order] for key in (*newest, -spent, rating)])]
        rows = {"user": user, "item": item, "rating": rating, "expenditure": np.where(spent > 0, spent, np.nan)}
        return cls(users, items, pd.DataFrame(rows).take(kept).reset_index(drop=True), (float(low), float(high)))

    def summary(self) -> pd.Series:
        counts = {
            "users": len(self.users),
            "items": len(self.items),
            "ratings": len(self),
            "ratings with an expenditure": self.rows["expenditure"].count(),
        }
        return pd.Series(counts)

    def to_frame(self) -> pd.DataFrame:
        return self.rows.assign(user=self.users.take(self.rows["user"]), item=self.items.take(self.rows["item"]))

    def mean(self, column: str, by: str) -> np.ndarray:
        """For each user or item, the mean of the recorded values; NaN where there are none."""
        values, count = self.rows[column].to_numpy(), len(self.users if by == "user" else self.items)
        codes, recorded = self.rows[by].to_numpy(), ~np.isnan(values)
        codes, values = (codes, values) if recorded.all() else (codes[recorded], values[recorded])
        with np.errstate(invalid="ignore"):
            return np.bincount(codes, values, count) / np.bincount(codes, minlength=count)

    @cached_property
    def pricing(self) -> pd.Series:
        """Each business's mean recorded expenditure (EARP's Eq. 2)."""
        return pd.Series(self.mean("expenditure", "item"), self.items, name="pricing")

    @cached_property
    def spending(self) -> pd.Series:
        """Each user's mean recorded expenditure (EARP's Eq. 1)."""
        return pd.Series(self.mean("expenditure", "user"), self.users, name="spending")

    @property
    def has_list_prices(self) -> bool:
        """Whether each business has one price for everybody, so that spending does not vary within it."""
        return bool(self.rows.groupby("item")["expenditure"].nunique().max() <= 1)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.users, self.items, self.rows, pd.Index(self.scale))

    def select(self, mask: np.ndarray) -> Self:
        return replace(self, rows=self.rows[mask].reset_index(drop=True))

    def without_unused(self) -> Self:
        user, has_user = drop_unused(self.rows["user"].to_numpy(), len(self.users))
        item, has_item = drop_unused(self.rows["item"].to_numpy(), len(self.items))
        rows = self.rows.assign(user=user, item=item)
        return replace(self, users=self.users[has_user], items=self.items[has_item], rows=rows)

    def split(self, train_share: float = 0.8, seed: int = 0) -> RatingSplit:
        """A random share of the ratings for training, and the rest for testing."""
        require(0 < train_share < 1, f"train_share lies between 0 and 1, not {train_share}.")
        in_train = np.random.default_rng(seed).permutation(len(self)) < round(train_share * len(self))
        require(0 < in_train.sum() < len(self), f"{len(self)} ratings are too few to split at {train_share}.")
        return RatingSplit(self.select(in_train), self.select(~in_train))

    def drop_expenditure(self, share: float, seed: int = 0) -> Self:
        """Forget a random share of the expenditures. With one seed, a larger share includes a smaller."""
        require(0 <= share <= 1, f"share lies between 0 and 1, not {share}.")
        forgotten = np.random.default_rng([seed, 1]).random(len(self)) < share
        return replace(self, rows=self.rows.assign(expenditure=self.rows["expenditure"].mask(forgotten)))

    def shuffle_expenditure(self, seed: int = 0) -> Self:
        """The placebo: businesses swap pricings at random, and their expenditures are rescaled to match."""
        real = self.pricing.to_numpy()
        fake, priced = real.copy(), ~np.isnan(real)
        fake[priced] = np.random.default_rng([seed, 2]).permutation(real[priced])
        spent = self.rows["expenditure"] * (fake / real)[self.rows["item"]]
        return replace(self, rows=self.rows.assign(expenditure=spent))

    def permute_ratings(self, seed: int = 0) -> Self:
        """A null in which nothing explains a rating: the ratings swap places at random, and all else stays."""
        permuted = np.random.default_rng([seed, 3]).permutation(self.rows["rating"].to_numpy())
        return replace(self, rows=self.rows.assign(rating=permuted))


class RatingSplit(NamedTuple):
    train: Ratings
    test: Ratings

    @property
    def fingerprint(self) -> str:
        return digest(pd.Index([self.train.fingerprint, self.test.fingerprint]))
