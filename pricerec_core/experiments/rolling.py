"""Several cuts in time, each with a fresh fit on all that came before it."""

from collections.abc import Iterable

import pandas as pd

from pricerec_core.data.purchases import Purchases, Split
from pricerec_core.experiments.results import Results
from pricerec_core.experiments.summaries import intervals


def rolling_splits(data: Purchases, days: float, count: int, repeats: bool = False) -> dict[pd.Timestamp, Split]:
    """The data's last `count` periods of so many days, each as the test rows of a split, by the time of its cut."""
    period = pd.Timedelta(days=days)
    cuts = [data.rows["time"].max() - number * period for number in range(count, 0, -1)]
    return {cut: data.split_at(cut, cut + period, repeats=repeats) for cut in cuts}


def lead_by_period(results: Iterable[Results], model: str, rival: str, metric: str) -> pd.DataFrame:
    """A row for each cut: the model's lead in per cent, with its interval."""
    leads = (found.compare(model, rival, metric, percent=True) for found in results)
    return intervals({f"period {number}": lead for number, lead in enumerate(leads, start=1)})


def pooled(results: Iterable[Results]) -> Results:
    """Each user's mean metrics over the cuts at which they were tested. Their intervals are for those periods."""
    results = list(results)

    def mean_over_cuts(label: str, seed: int) -> pd.DataFrame:
        tables = pd.concat(found.runs[label][seed].select_dtypes("number") for found in results)
        return tables.groupby(level=0).mean()

    first = results[0].runs
    return Results({label: {seed: mean_over_cuts(label, seed) for seed in seeds} for label, seeds in first.items()})
