"""Optuna's Gaussian-process sampler and percentile pruner, on a grid of ordered values. No point is tried twice."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
import optuna

Point = tuple[int, ...]  # a place in each setting's list of values
_KEPT_PERCENT = 100 / 3


@contextmanager
def _quietly() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _nearest(values: Sequence[Any], wanted: Any) -> int | None:
    """The place of a value in the list, or of the number closest to it."""
    if wanted in values:
        return list(values).index(wanted)
    if all(isinstance(value, Real) for value in (wanted, *values)):
        return int(np.abs(np.subtract(values, wanted)).argmin())
    return None


class GridSearch:
    """Proposes settings by `ask`, and learns from `tell`. Higher scores are better, and NaN is the worst."""

    @_quietly()
    def __init__(self, grid: Mapping[str, Sequence[Any]]) -> None:
        self.grid = grid
        self.places: Any = {name: optuna.distributions.IntDistribution(0, len(grid[name]) - 1) for name in grid}
        self.tried: set[Point] = set()
        self.study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=3),
            pruner=optuna.pruners.PercentilePruner(_KEPT_PERCENT, n_startup_trials=3, n_min_trials=2),
        )

    @property
    def is_exhausted(self) -> bool:
        return len(self.tried) >= math.prod(map(len, self.grid.values()))

    @_quietly()
    def add(self, settings: Mapping[str, Any], score: float) -> None:
        """A trial that was not asked for. It informs the sampler as if it were the nearest point of the grid."""
        places: dict[str, Any] = {name: _nearest(values, settings[name]) for name, values in self.grid.items()}
        if None in places.values() or math.isnan(score):
            return
        self.study.add_trial(optuna.trial.create_trial(params=places, distributions=self.places, value=score))
        if all(settings[name] in values for name, values in self.grid.items()):
            self.tried.add(tuple(places.values()))

    @_quietly()
    def ask(self) -> dict[str, Any]:
        self.trial = self.study.ask(self.places)
        point = tuple(self.trial.params[name] for name in self.grid)
        if point in self.tried:
            self.study.tell(self.trial, state=optuna.trial.TrialState.FAIL)
            point = self._nearest_untried(point)
            self.study.enqueue_trial(dict(zip(self.grid, point, strict=True)))
            self.trial = self.study.ask(self.places)
        self.tried.add(point)
        return {name: values[place] for (name, values), place in zip(self.grid.items(), point, strict=True)}

    def _nearest_untried(self, point: Point) -> Point:
        every = product(*(range(len(values)) for values in self.grid.values()))
        return min((other for other in every if other not in self.tried), key=lambda other: math.dist(point, other))

    def prunes(self, short_score: float) -> bool:
        """Whether a short run of the settings last asked for falls short of the best third of the earlier ones."""
        self.trial.report(short_score, step=0)
        return math.isnan(short_score) or self.trial.should_prune()

    @_quietly()
    def tell(self, score: float) -> None:
        """The sampler learns only from scores, so settings that diverged count as equal to the worst so far."""
        if math.isnan(score):
            score = min((trial.value for trial in self.study.trials if trial.value is not None), default=0.0)
        self.study.tell(self.trial, score)

    def edges(self, settings: Mapping[str, Any]) -> str:
        """Zero switches a setting off, and a choice of two has no middle: neither range could be widened."""
        at_an_end = [name for name, values in self.grid.items() if settings[name] in (values[0], values[-1])]
        return ", ".join(name for name in at_an_end if len(self.grid[name]) > 2 and settings[name] != 0)
