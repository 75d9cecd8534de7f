"""One search for every model: the same number of trials, judged on validation rows alone."""

from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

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


def tune(models: Mapping[str, Any], split: Any, trials: int = 10, runner: Runner | None = None) -> Tuning:
    """Search each model's `search_space`. A trial is `on_edge` in the settings that are at an end of their range."""
    require(trials >= 1, f"trials must be 1 or more, not {trials}.")
    runner = runner or Runner()
    scores: dict[str, dict[Point, float]] = {label: {} for label in models}

    def settings(label: str, point: Point) -> dict[str, Any]:
        space = models[label].search_space
        return {name: space[name][step] for name, step in zip(space, point, strict=True)}

    def sizes(label: str) -> list[int]:
        return [len(values) for values in models[label].search_space.values()]

    rows = []
    for trial in range(trials):
        proposals = {label: next_point(sizes(label), scores[label]) for label in models}
        points = {label: point for label, point in proposals.items() if point is not None}
        if not points:
            break
        results = runner.run({label: models[label].but(**settings(label, at)) for label, at in points.items()}, split)
        for label, point in points.items():
            metric, direction = models[label].tuned_on
            score = results.per_user(label, metric).to_numpy().mean()
            scores[label][point] = direction * score
            chosen = settings(label, point)
            # Zero switches a setting off, and a choice of two has no middle: neither range can be widened.
            edges = [
                name
                for (name, value), step, size in zip(chosen.items(), point, sizes(label), strict=True)
                if step in (0, size - 1) and size > 2 and value != 0
            ]
            rows.append(
                {"label": label, "trial": trial, metric: score, "settings": chosen, "on_edge": ", ".join(edges)}
            )

    winners = {label: max(found, key=found.__getitem__) for label, found in scores.items()}
    table = pd.DataFrame(rows)
    table["best"] = [row["settings"] == settings(row["label"], winners[row["label"]]) for row in rows]
    return Tuning({label: models[label].but(**settings(label, at)) for label, at in winners.items()}, table)
