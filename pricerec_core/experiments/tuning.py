"""One search for every model: the same number of trials, judged on validation rows alone."""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pricerec_core.data.ratings import RatingSplit
from pricerec_core.errors import require
from pricerec_core.experiments.runner import Runner

Point = tuple[int, ...]


class Tuning(NamedTuple):
    """The best settings as unfitted models, and a row for every trial."""

    best: dict[str, Any]
    trials: pd.DataFrame


def next_point(sizes: list[int], scores: dict[Point, float]) -> Point | None:
    """Climb a grid from its middle: try the untried point nearest the best so far.

    The settings take turns to move, so that none is starved. Of the two directions, the one further
    from the points tried is taken, which carries on a move that has paid.
    """
    if not scores:
        return tuple((size - 1) // 2 for size in sizes)
    best = np.array(max(scores, key=scores.__getitem__))

    def priority(point: Point) -> tuple[float, ...]:
        step = np.abs(point - best)
        turn = (step.argmax() + 1 - len(scores)) % len(sizes)
        return step.sum(), turn, -np.square(np.subtract(list(scores), point)).sum()

    return min(set(product(*map(range, sizes))) - scores.keys(), key=lambda at: (priority(at), at), default=None)


class _Climb:
    """The search of one grid."""

    def __init__(self, grid: dict[str, Any]) -> None:
        self.grid, self.sizes = grid, [len(values) for values in grid.values()]
        self.scores: dict[Point, float] = {}

    def settings(self, point: Point) -> dict[str, Any]:
        return {name: values[step] for (name, values), step in zip(self.grid.items(), point, strict=True)}

    def edges(self, point: Point) -> str:
        """Zero switches a setting off, and a choice of two has no middle: neither range could be widened."""
        steps = zip(self.settings(point).items(), point, self.sizes, strict=True)
        return ", ".join(
            name for (name, value), step, size in steps if step in (0, size - 1) and size > 2 and value != 0
        )


def tune(models: Mapping[str, Any], split: Any, trials: int = 10, runner: Runner | None = None) -> Tuning:
    """Search each model's `search_space`. A trial is `on_edge` in the settings at an end of their range.

    Ratings have no validation part, so a tenth of their training rows is set aside as one.

    Args:
        models: Unfitted models by label.
        split: The data. Its test rows play no part.
        trials: The number of settings tried for each model.
        runner: Trains and caches the trials. By default a new `Runner`.
    """
    require(trials >= 1, f"trials must be 1 or more, not {trials}.")
    runner = runner or Runner()
    split = split.train.split(0.9) if isinstance(split, RatingSplit) else split
    climbs = {label: [_Climb(grid) for grid in model.search_grids()] for label, model in models.items()}
    rows, merits = [], []
    for trial in range(trials):
        turns = {label: each[trial % len(each)] for label, each in climbs.items()}
        proposals = {label: next_point(climb.sizes, climb.scores) for label, climb in turns.items()}
        points = {label: point for label, point in proposals.items() if point is not None}
        if not points:
            break
        settings = {label: turns[label].settings(point) for label, point in points.items()}
        results = runner.run({label: models[label].but(**settings[label]) for label in points}, split)
        for label, point in points.items():
            metric, direction = models[label].tuned_on
            score = results.per_user(label, metric).to_numpy().mean()
            require(np.isfinite(score), "No training user has validation rows to tune on.")
            turns[label].scores[point] = direction * score
            merits.append(direction * score)
            edges = turns[label].edges(point)
            rows.append({"label": label, "trial": trial, metric: score, "settings": settings[label], "on_edge": edges})

    table = pd.DataFrame(rows)
    winners = pd.Series(merits).groupby(table["label"]).idxmax()
    best = {label: model.but(**rows[winners[label]]["settings"]) for label, model in models.items()}
    return Tuning(best, table.assign(best=table.index.isin(winners)))


class PerSeed(dict[int, Any]):
    """One model with settings of its own for each seed, so that no repeat is tuned on its own test rows."""

    def but(self, **settings: Any) -> "PerSeed":
        return PerSeed({seed: model.but(**settings) for seed, model in self.items()})

    def where_it_applies(self, seed: int) -> Any:
        return self[seed].where_it_applies(seed=seed)
