"""One search for every model: the same number of trials, chosen by Optuna and judged on validation rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pricerec_core.data.ratings import RatingSplit
from pricerec_core.errors import Diverged, require
from pricerec_core.experiments.runner import Runner
from pricerec_core.progress import progress
lazy from pricerec_core.experiments.grid_search import GridSearch

# A model that trains for over three times this many epochs first gets a run this short, which may be pruned.
_SHORT_RUN = 20


class Tuning(NamedTuple):
    """The best settings as unfitted models, and a row for every trial."""

    best: dict[str, Any]
    trials: pd.DataFrame

    @classmethod
    def joined(cls, searches: Sequence[Tuning]) -> Tuning:
        best = {label: model for search in searches for label, model in search.best.items()}
        return cls(best, pd.concat([search.trials for search in searches], ignore_index=True))


def tune(
    models: Mapping[str, Any],
    split: Any,
    trials: int = 10,
    runner: Runner | None = None,
    starts: Mapping[str, Any] | None = None,
) -> Tuning:
    """Search each model's `search_space`. The model as given is a trial too, so the winner is never worse.

    A trial's `on_edge` names its settings that lie at an end of their range. A pruned trial has no score.

    Args:
        models: Unfitted models by label.
        split: The data. Its test rows play no part. Ratings have no validation part, so a tenth of their
            training rows is set aside as one.
        trials: The number of settings tried for each model.
        runner: Trains and caches the trials. By default a new `Runner`.
        starts: By label, the same model at other settings, such as the published ones, to try first.
    """
    require(trials >= 1, f"trials must be 1 or more, not {trials}.")
    runner = runner or Runner()
    split = split.train.split(0.9) if isinstance(split, RatingSplit) else replace(split, refits=False)

    def search(label: str) -> Tuning:
        model = models[label]
        first = [starts[label], model] if starts and starts[label].get_params() != model.get_params() else [model]
        table = pd.DataFrame(_Search(model, split, runner).run(first, trials))
        metric, direction = model.tuned_on
        require(table[metric].notna().any(), f"{label} diverged in every trial.")
        winner = (direction * table[metric]).idxmax()
        table.insert(0, "label", label)
        table.insert(1, "trial", table.index)
        return Tuning({label: model.but(**table.loc[winner, "settings"])}, table.assign(best=table.index == winner))

    return Tuning.joined(runner.side_by_side(search, list(models)))


class _Search:
    """The trials of one model. Each is an ordinary cached run, so an interrupted search resumes."""

    def __init__(self, model: Any, split: Any, runner: Runner) -> None:
        self.model, self.split, self.runner = model, split, runner
        # The given settings are likely to be run on the whole split anyway. Other trials skip its test rows.
        self.lighter_split = split if isinstance(split, RatingSplit) else split.without_test()
        self.metric, self.direction = model.tuned_on
        self.grids = [GridSearch(grid) for grid in model.search_grids()]
        self.prunes = model.get_params().get("epochs", 0) > 3 * _SHORT_RUN

    def run(self, first: list[Any], trials: int) -> list[dict[str, Any]]:
        rows = []
        with progress(range(max(trials, len(first))), "tuning", "trial") as numbers:
            for number in numbers:
                grids = [grid for grid in self.grids if not grid.is_exhausted]
                if number < len(first):
                    rows.append(self._try_given(first[number]))
                elif grids:
                    rows.append(self._try_next(grids[number % len(grids)]))
        return rows

    def _try_given(self, candidate: Any) -> dict[str, Any]:
        own, usual = candidate.get_params(), self.model.get_params()
        changed = {name: value for name, value in own.items() if value is not usual[name] and value != usual[name]}
        row = self._train(candidate, self.split) | {"settings": changed, "on_edge": ""}
        for grid in self.grids:
            grid.add(candidate.settings_in_use(len(self.split.train)), self.direction * row[self.metric])
        return row

    def _try_next(self, grid: Any) -> dict[str, Any]:
        settings = grid.ask()
        candidate = self.model.but(**settings)
        row = {}
        if self.prunes:
            short_run = candidate.where_it_applies(epochs=_SHORT_RUN, patience=None)
            row["short run"] = self._train(short_run, self.lighter_split)[self.metric]
        if self.prunes and grid.prunes(self.direction * row["short run"]):
            grid.tell(self.direction * row["short run"])
        else:
            row |= self._train(candidate, self.lighter_split)
            grid.tell(self.direction * row[self.metric])
        return row | {"settings": settings, "on_edge": grid.edges(settings)}

    def _train(self, candidate: Any, split: Any) -> dict[str, Any]:
        try:
            results = self.runner.run({"trial": candidate}, split)
        except Diverged:
            return {self.metric: np.nan}
        scores = results.per_user("trial", self.metric)
        require(len(scores), "No training user has validation rows to tune on.")
        return {self.metric: scores.to_numpy().mean(), **results.table.filter(["best epoch", "epochs"]).iloc[0]}


class PerSeed(dict[int, Any]):
    """One model with settings of its own for each seed, so that no repeat is tuned on its own test rows."""

    def but(self, **settings: Any) -> PerSeed:
        return PerSeed({seed: model.but(**settings) for seed, model in self.items()})

    def where_it_applies(self, seed: int) -> Any:
        return self[seed].where_it_applies(seed=seed)
