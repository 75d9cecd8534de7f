"""What a grid of runs found: a tidy table, and the per-user metrics behind it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pricerec_core.data.ids import is_among
from pricerec_core.errors import require
from pricerec_core.experiments.contrasts import Contrast, contrast
from pricerec_core.experiments.summaries import intervals
from pricerec_core.metrics.lists import Metric, cutoffs, measure
from pricerec_core.metrics.ranking import KEPT_RANKS, LIST, kept_lists
from pricerec_core.metrics.rating import ERRORS


@dataclass(frozen=True, repr=False)
class Results:
    """Per-user metrics by label and seed. `a | b` joins two sets of results."""

    runs: dict[str, dict[int, pd.DataFrame]]
    splits: dict[str, dict[int, Any]] = field(default_factory=dict)

    def __or__(self, other: Results) -> Results:
        return Results(self.runs | other.runs, self.splits | other.splits)

    def __repr__(self) -> str:
        return f"Results({', '.join(map(str, self.runs))})"

    @property
    def table(self) -> pd.DataFrame:
        """A row a run: its label, seed, mean metrics, settings, data and code hashes, versions and time."""
        return pd.DataFrame(
            {"label": label, "seed": seed, **per_user.mean(numeric_only=True), **per_user.attrs}
            for label, seeds in self.runs.items()
            for seed, per_user in seeds.items()
        )

    def measure(self, metrics: Iterable[str | Metric], k: int | Sequence[int] = 10) -> Results:
        """These results with more metrics of the test lists. Nothing is trained again.

        Args:
            metrics: Names from `metrics.lists.METRICS`, or functions like those there.
            k: The length of the lists, or several lengths, up to 100.
        """
        ks = cutoffs(k)
        require(max(ks) <= KEPT_RANKS, f"A run keeps the top {KEPT_RANKS} items. For more, use evaluate.")
        runs: dict[str, dict[int, pd.DataFrame]] = {label: {} for label in self.runs}
        for label, seeds in self.runs.items():
            for seed, per_user in seeds.items():
                require(LIST in per_user, f"{label} is no ranking model, and has no lists to measure.")
                lists = kept_lists(per_user, self.splits[label][seed])
                runs[label][seed] = per_user.assign(**measure(lists, metrics, ks))
        return Results(runs, self.splits)

    def per_user(self, label: str, metric: str = "ndcg@50") -> pd.DataFrame:
        """A row for each user who has this metric, a column for each seed."""
        require(label in self.runs, f"There is no run labelled {label!r}. The labels are {list(self.runs)}.")
        return pd.DataFrame({seed: table[metric] for seed, table in self.runs[label].items()}).dropna()

    def means(self, *metrics: str) -> pd.DataFrame:
        """A row a label: the mean over users and seeds."""
        return self.table.groupby("label", sort=False)[list(metrics)].mean().rename_axis(None)

    def intervals(self, metric: str = "ndcg@50", users: pd.Index | None = None) -> pd.DataFrame:
        """A row a label: the mean and its 95% interval, over users and seeds."""
        values = {label: self.per_user(label, metric) for label in self.runs}
        chosen = {label: rows if users is None else rows[is_among(rows.index, users)] for label, rows in values.items()}
        return intervals({label: contrast(label, rows) for label, rows in chosen.items()})

    def compare(
        self, left: str, right: str, metric: str = "ndcg@50", note: str = "", percent: bool = False
    ) -> Contrast:
        """`left` minus `right`, paired by user, and perhaps in per cent of `right`."""
        name = ", ".join(filter(None, [f"{left} − {right}", metric, note]))
        return contrast(name, self.per_user(left, metric), self.per_user(right, metric), percent=percent)

    def against(self, reference: str, metric: str = "ndcg@50", percent: bool = False) -> pd.DataFrame:
        """A row a label: it minus `reference`, with the 95% interval, perhaps in per cent of the reference."""
        return intervals({label: self.compare(label, reference, metric, percent=percent) for label in self.runs})

    def best(self, labels: Sequence[str]) -> str:
        """The one of these labels with the highest validation NDCG@50."""
        return self.means("validation ndcg@50").loc[list(labels)].idxmax().iloc[0]

    def beats(
        self, winners: Sequence[str], losers: Sequence[str], metric: str | Sequence[str] = "ndcg@50", note: str = ""
    ) -> list[Contrast]:
        """The gains, in per cent, that are all above zero if each winner beats each loser in each metric.

        An error is better when lower, so its gain is how much higher the loser's is.
        """
        pairs = [(winner, loser) for winner in winners for loser in losers if winner != loser]
        gains = []
        for name in [metric] if isinstance(metric, str) else metric:
            for winner, loser in pairs:
                higher, lower = (loser, winner) if name in ERRORS else (winner, loser)
                gains.append(self.compare(higher, lower, name, note, percent=True))
        return gains

    def beats_placebo(self, label: str, placebo: str, metric: str = "ndcg@50") -> list[Contrast]:
        """As `beats`, where `placebo` is the same model with prices shuffled afresh for each seed."""
        higher, lower = (placebo, label) if metric in ERRORS else (label, placebo)
        sides = self.per_user(higher, metric), self.per_user(lower, metric)
        return [contrast(f"{higher} − {lower}, {metric}", *sides, percent=True, placebo=True)]
