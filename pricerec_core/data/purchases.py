"""Who bought what, when and at what price, and its division into training, validation and test."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import digest, drop_unused, encode, is_among, scramble
from pricerec_core.data.pairs import Pairs, least_rows, sort_by_pair
from pricerec_core.data.report import Report
from pricerec_core.errors import InputError, require

HELD_OUT_SHARE = 0.2
SPLITS = ("global", "per-user", "leave-one-out")
NO_CATEGORY = "(no category)"
_NO_DATES = "This data has no dates, so it cannot be cut in time for everybody."


@dataclass(frozen=True, eq=False, repr=False)
class Purchases(Pairs):
    """The first purchase of each user-item pair, with the catalogue.

    `rows` has the columns user, item, time and price, sorted by user and item. Its user and item
    are positions in `users` and `catalogue`; `to_frame` gives the ids. `catalogue` is side
    information, known in advance: each item's category and first price. `repeats` lists the later
    purchases, each by its pair's position in `rows` and its time.

    `latest` is what is true today, for data read from a shop's files. It has a row for each of `items`,
    with the columns price (a unit's list price), category, name, parent (the product that a variant
    belongs to), stock and last_sold. A name, parent or stock that is unknown is missing. It looks past
    every split, so it is for serving only: nothing trains on it, and `fingerprint` ignores it.
    """

    users: pd.Index
    catalogue: pd.DataFrame
    rows: pd.DataFrame
    repeats: pd.DataFrame
    prices_are_levels: bool = False
    cut: str = "global"  # "per-user" if each user's rows end at a time of their own
    has_dates: bool = True  # if not, times give only the order within each user's history
    never_negative: tuple[Purchases, ...] = field(default=())
    report: Report | None = None
    latest: pd.DataFrame | None = None

    @classmethod
    def from_lines(cls, lines: pd.DataFrame) -> Purchases:
        """From clean order lines with the columns user, item, time, price and category."""
        require(len(lines), "There are no purchases.")
        (user, users), (item, items) = encode(lines["user"]), encode(lines["item"])
        category, categories = encode(lines["category"])
        time = lines["time"].to_numpy(dtype="datetime64[us]")
        price = lines["price"].to_numpy(dtype=np.float64)

        debut = least_rows(item, [time.view(np.int64), price, category])
        catalogue = pd.DataFrame(
            {"category": pd.Categorical.from_codes(category[debut], categories), "price": price[debut]},
            index=items,
        )
        order, pair = sort_by_pair(user, item)
        user, item, time, price = (column.take(order) for column in (user, item, time, price))
        first = least_rows(pair, [time.view(np.int64), price])
        rows = pd.DataFrame(
            {"user": user[first], "item": item[first], "time": time[first], "price": price[first]}, copy=False
        )
        again = np.flatnonzero(time > rows["time"].to_numpy().take(pair))
        return cls(
            users, _without_empty_categories(catalogue), rows, pd.DataFrame({"row": pair[again], "time": time[again]})
        )

    @property
    def items(self) -> pd.Index:
        return self.catalogue.index

    @property
    def item_categories(self) -> np.ndarray:
        return self.catalogue["category"].cat.codes.to_numpy(dtype=np.int32)

    def summary(self) -> pd.Series:
        counts = {
            "users": len(self.users),
            "items": len(self.items),
            "categories": self.catalogue["category"].nunique(),
            "interactions": len(self),
        }
        return pd.Series(counts)

    def to_frame(self) -> pd.DataFrame:
        """The rows in the caller's own ids, with each item's category."""
        items = self.catalogue.take(self.rows["item"])
        return self.rows.assign(
            user=self.users.take(self.rows["user"]), item=items.index, category=items["category"].array
        )

    def matrix(self, users: pd.Index | None = None) -> sparse.csr_array:
        """Ones where a user bought an item: a row for each of `users`, by default this data's own."""
        counts = np.bincount(self.rows["user"], minlength=len(self.users) + 1)
        starts = np.r_[0, np.cumsum(counts)].astype(np.int32)
        bought = sparse.csr_array(
            (np.ones(len(self), np.float32), self.rows["item"].to_numpy(copy=True), starts),
            shape=(len(self.users) + 1, len(self.items)),
        )
        # An unknown user is at position -1, which is the spare empty row.
        return bought[:-1] if users is None else bought[self.users.get_indexer(users)]

    @cached_property
    def item_prices(self) -> pd.Series:
        """Each item's median unit price in these rows, else its catalogue price."""
        prices = self.catalogue["price"].to_numpy(copy=True)
        medians = self.rows.groupby("item")["price"].median()
        prices[medians.index] = medians
        # 3.30 / 3 and 1.10 differ in their last bits, and must rank as one price.
        return pd.Series(prices.round(8), index=self.items, name="price")

    @cached_property
    def fingerprint(self) -> str:
        repeats = pd.util.hash_pandas_object(self.repeats, index=False).sum()  # a sum ignores their order
        extras = pd.Index(
            [f"{self.prices_are_levels} {self.cut} {repeats}", *(part.fingerprint for part in self.never_negative)]
        )
        return digest(self.users, self.catalogue.reset_index(), self.rows, extras)

    def select(self, mask: np.ndarray, repeats: np.ndarray | bool = True) -> Self:
        """The chosen rows, their users and the chosen ones of their repeats, over the same catalogue."""
        later = self.repeats[mask[self.repeats["row"]] & repeats].reset_index(drop=True)
        chosen = np.flatnonzero(mask)
        later["row"] = np.searchsorted(chosen, later["row"]).astype(np.int32)
        rows = pd.DataFrame({name: column.to_numpy().take(chosen) for name, column in self.rows.items()}, copy=False)
        user, has_rows = drop_unused(rows["user"].to_numpy(), len(self.users))
        return replace(self, users=self.users[has_rows], rows=rows.assign(user=user), repeats=later)

    def without_unused(self) -> Self:
        return self.of_items(np.bincount(self.rows["item"], minlength=len(self.items)) > 0)

    def of_items(self, is_kept: np.ndarray) -> Self:
        """Only the chosen items, in the rows and in the catalogue."""
        kept_rows = is_kept[self.rows["item"]]
        data = self if kept_rows.all() else self.select(kept_rows)
        item = (np.cumsum(is_kept, dtype=np.int32) - 1).take(data.rows["item"])
        catalogue = _without_empty_categories(self.catalogue[is_kept])
        latest = None if self.latest is None else self.latest[is_kept]
        return replace(data, catalogue=catalogue, rows=data.rows.assign(item=item), latest=latest)

    def joined(self, later: Purchases) -> Purchases:
        """These rows and those of a later part of the same split."""
        users = self.users.union(later.users)
        parts = (self, later)
        rows = pd.concat(part.rows.assign(user=users.get_indexer(part.users)[part.rows["user"]]) for part in parts)
        pair = rows["user"].to_numpy(np.int64) * len(self.items) + rows["item"].to_numpy()
        _, first, new_row = np.unique(pair, return_index=True, return_inverse=True)
        repeats = pd.concat([self.repeats, later.repeats.assign(row=later.repeats["row"] + len(self))])
        repeats = repeats.assign(row=new_row[repeats["row"]].astype(np.int32)).reset_index(drop=True)
        rows = rows.take(first).astype({"user": np.int32}).reset_index(drop=True)
        return replace(self, users=users, rows=rows, repeats=repeats)

    def shuffle_prices(self, seed: int = 0) -> Purchases:
        """The placebo: items swap prices at random within their category."""
        categories = self.item_categories
        donors = np.lexsort((np.random.default_rng(seed).random(len(categories)), categories))
        prices = np.empty(len(categories))
        prices[np.argsort(categories, kind="stable")] = self.item_prices.to_numpy()[donors]
        rows = self.rows.assign(price=prices[self.rows["item"]])
        return replace(self, catalogue=self.catalogue.assign(price=prices), rows=rows)

    def split(self, by: str = "global", repeats: bool = False, validate: bool = True) -> Split:
        """Divide in time into training, validation and test rows.

        Args:
            by: "global" makes two cuts for everybody, at 60/20/20. "per-user" makes them in each history.
                "leave-one-out" tests on each user's last item, and validates on the one before.
            repeats: Whether buying an item again is a target too. Bought items then stay candidates.
            validate: If not, the middle part is trained on too, so the test starts where training ends.
        """
        train, validation, test = self._divide(by, repeats, [0, 1, 2, 3] if validate else [0, 2, 2, 3])
        return Split(train, validation, test, repeats)

    def split_at(self, cut: Any, end: Any = None, validate_from: Any = None, repeats: bool = False) -> Split:
        """Divide at times of your choice. A purchase at just such a time belongs to the part before it.

        Args:
            cut: The test rows come after this time.
            end: Rows after this time are left out. By default none is.
            validate_from: The rows from this time to `cut` are for validation. By default there are none.
            repeats: As in `split`.
        """
        require(self.has_dates, _NO_DATES)
        start = cut if validate_from is None else validate_from
        edges = pd.DatetimeIndex([start, cut, *([] if end is None else [end])]).as_unit("us")
        require(edges.is_monotonic_increasing, "validate_from, cut and end must come in that order.")
        part = np.searchsorted(edges.to_numpy(), self._times(repeats))
        train, validation, test = self._parts(part, [0, 1, 2, 3], repeats, "global")
        return Split(train, validation, test, repeats)

    def _divide(self, by: str, repeats: bool, edges: list[int]) -> list[Purchases]:
        require(by in SPLITS, f"Split by one of {SPLITS}, not {by!r}.")
        require(by != "global" or self.has_dates, _NO_DATES)
        require(by == "global" or not repeats, "Repeat purchases can be targets only in a global split.")
        if by == "global":
            return self._parts(self._global_parts(self._times(repeats)), edges, repeats, "global")
        return self._parts(self._per_user_parts(by), edges, repeats, "per-user")

    def _times(self, repeats: bool) -> np.ndarray:
        return np.concatenate([self.rows["time"], self.repeats["time"][: None if repeats else 0]])

    def _parts(self, part: np.ndarray, edges: list[int], repeats: bool, cut: str) -> list[Purchases]:
        """`part` numbers each of `_times`. Each result joins the numbers from one edge up to the next."""
        rows_of_repeats = self.repeats["row"].to_numpy()[: None if repeats else 0]
        parts = []
        for first, last in pairwise(edges):
            mask, again = np.split((part >= first) & (part < last), [len(self)])
            mask[rows_of_repeats[again]] = True
            parts.append(replace(self.select(mask, repeats and again), cut=cut))
        return parts

    @staticmethod
    def _global_parts(time: np.ndarray) -> np.ndarray:
        time = time.view(np.int64)
        moments, counts = np.unique(time, return_counts=True)
        require(len(moments) >= 3, "A global split needs purchases at three or more different times.")
        share_so_far = np.cumsum(counts) / len(time)
        # Cuts fall between timestamps, as near their targets as leaves every part some rows.
        first = np.abs(share_so_far[:-2] - (1 - 2 * HELD_OUT_SHARE)).argmin()
        second = first + 1 + np.abs(share_so_far[first + 1 : -1] - (1 - HELD_OUT_SHARE)).argmin()
        return (time > moments[first]).astype(np.int8) + (time > moments[second])

    def chronology(self) -> np.ndarray:
        """The rows' positions by user, then time. Ties fall in a fixed order that is not that of the ids."""
        user, item = self.rows["user"].to_numpy(), self.rows["item"].to_numpy()
        tie_break = pd.util.hash_array(scramble(self.users)[user] * np.uint64(3) + scramble(self.items)[item])
        by_luck = np.argsort(tie_break)
        _, moment = np.unique(self.rows["time"].to_numpy(), return_inverse=True)
        order, _ = sort_by_pair(user[by_luck], moment[by_luck])
        return by_luck[order]

    def _per_user_parts(self, by: str) -> np.ndarray:
        user = self.rows["user"].to_numpy()
        counts = np.bincount(user)
        held_out = (np.rint(HELD_OUT_SHARE * counts) if by == "per-user" else counts >= 3)[user].astype(int)
        require(held_out.any(), "A per-user split needs a user with three or more different items.")
        still_to_come = np.empty(len(user), dtype=np.int64)
        still_to_come[self.chronology()] = np.cumsum(counts)[user] - np.arange(len(user)) - 1
        return (still_to_come < 2 * held_out).astype(np.int8) + (still_to_come < held_out)


@dataclass(frozen=True, eq=False)
class Split:
    """Three parts over one catalogue. No pair is in two of them, unless `repeats` are targets.

    With `refits`, a run trains a second time, on the training and validation rows, before it is tested.
    """

    train: Purchases
    validation: Purchases
    test: Purchases
    repeats: bool = False
    refits: bool = False

    def __post_init__(self) -> None:
        # Rows hold positions in the catalogue, so with another catalogue they would point at other items.
        for name, part in (("validation", self.validation), ("test", self.test)):
            if not part.items.equals(self.train.items):
                differing = list(part.items.symmetric_difference(self.train.items)[:3])
                raise InputError(
                    f"The training and {name} rows have different catalogues: only one has {differing}. "
                    "Read the files of a split together, with read_split."
                )

    @property
    def fingerprint(self) -> str:
        parts = [part.fingerprint for part in (self.train, self.validation, self.test)]
        return digest(pd.Index([*parts, str(self.repeats), *["refits"] * self.refits]))

    def summary(self) -> pd.Series:
        tested = is_among(self.test.users, self.train.users)
        counts = {
            "training pairs": len(self.train),
            "validation pairs": len(self.validation),
            "test pairs": len(self.test),
            "users tested": tested.sum(),
            "users with nothing to train on": (~tested).sum(),
            "users with nothing to test": len(self.train.users) - tested.sum(),
            "test pairs of items unseen in training": (~self.test.rows["item"].isin(self.train.rows["item"])).sum(),
        }
        return pd.Series(counts)

    def shuffle_prices(self, seed: int = 0) -> Split:
        train = self.train.shuffle_prices(seed)
        if not self.refits:
            return replace(self, train=train)
        paid = train.item_prices.to_numpy()[self.validation.rows["item"]]
        return replace(
            self, train=train, validation=replace(self.validation, rows=self.validation.rows.assign(price=paid))
        )

    def with_refit(self) -> Split:
        return replace(self, refits=True)

    def without_test(self) -> Split:
        """The same split with no test rows."""
        return replace(self, test=self.test.select(np.zeros(len(self.test), bool)))

    def leak_negatives(self) -> Split:
        """The PUP authors' protocol, a leak: a user's future purchases are never drawn as negatives."""
        return replace(self, train=replace(self.train, never_negative=(self.validation, self.test)))


def undated(lines: pd.DataFrame) -> Purchases:
    """As `Purchases.from_lines`, for lines without times, on which each user's history is in order."""
    position = lines.groupby("user").cumcount()
    data = Purchases.from_lines(lines.assign(time=pd.to_datetime(position, unit="D")))
    return replace(data, has_dates=False, cut="per-user")


def _without_empty_categories(catalogue: pd.DataFrame) -> pd.DataFrame:
    return catalogue.assign(category=catalogue["category"].cat.remove_unused_categories())
