"""Runs models × seeds, here or on a Dask cluster, and trains only what is not in the cache."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.errors import require
from pricerec_core.experiments.cache import RunCache, is_plain, key_of
from pricerec_core.experiments.cluster import run_on_cluster
from pricerec_core.experiments.provenance import library_versions, model_code
from pricerec_core.experiments.results import Results
from pricerec_core.experiments.runs import Run, execute
from pricerec_core.models.base import is_built_in
from pricerec_core.models.factorization import Factorization
from pricerec_core.models.neural import TorchRanker
from pricerec_core.processes import in_processes, usable_cores
from pricerec_core.progress import progress, working_on
from pricerec_core.storage import cache_folder

# In pairs times epochs. A shorter run would not repay the seconds that a new process takes to start.
_LONG_RUN = 5_000_000


@dataclass
class Runner:
    """Fits and measures grids of models.

    Args:
        cache: The folder of finished runs. By default `PRICEREC_CACHE`, or else the user's cache.
        scheduler: The address of a Dask scheduler, or None to train here.

    Attributes:
        trained: The number of runs that this runner did not find in the cache.
        seconds: The time that each run asked for so far took when it was trained.
    """

    cache: Path = field(default_factory=cache_folder)
    scheduler: str | None = None
    trained: int = field(default=0, init=False)
    seconds: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    def run(self, models: Mapping[str, Any], split: Any, seeds: Iterable[int] = (0,)) -> Results:
        """Fit each model with each seed, and measure it.

        Args:
            models: Unfitted models by label.
            split: The data, or a function that makes it from the seed.
            seeds: A model that has no seed is fitted once for each distinct split.
        """
        splits = {seed: split(seed) if callable(split) else split for seed in seeds}
        require(models and splits, "A grid needs at least one model and one seed.")
        grid = _grid(models, splits)
        found = self._finish(list(dict.fromkeys(run for runs in grid.values() for run in runs.values())))
        per_user = {label: {seed: found[run] for seed, run in runs.items()} for label, runs in grid.items()}
        return Results(per_user, dict.fromkeys(grid, splits))

    def side_by_side[Result](self, job: Callable[[str], Result], labels: Sequence[str]) -> list[Result]:
        """Jobs that each ask for runs one at a time. They take turns here, and share a cluster at once."""
        if not self.scheduler:
            return [job(label) for label in progress(labels, "searches", "model")]
        with ThreadPoolExecutor(len(labels)) as threads:
            return list(threads.map(job, labels))

    def _finish(self, runs: list[Run]) -> dict[Run, pd.DataFrame]:
        store = _Store(RunCache(Path(self.cache).absolute()), runs)  # a worker may be in another folder
        missing = [run for run in runs if not store.finds(run)]
        try:
            if missing and self.scheduler:
                _train_on_cluster(missing, store, self.scheduler)
            elif missing:
                _train_here(missing, store)
        finally:
            self.trained += store.added
        self.seconds |= {store.keys[run] or str(run.description): store.found[run].attrs["seconds"] for run in runs}
        return store.found


class _Store:
    """The finished runs of one grid, backed by the cache."""

    def __init__(self, cache: RunCache, runs: list[Run]) -> None:
        self.cache, self.versions = cache, library_versions()
        self.codes = {kind: model_code(kind) for kind in {type(run.model) for run in runs}}
        self.keys = {run: key_of(run, self.codes[type(run.model)], self.versions) for run in runs}
        self.found: dict[Run, pd.DataFrame] = {}
        self.added = 0

    def finds(self, run: Run) -> bool:
        if (stored := self.cache.read(self.keys[run])) is not None:
            self.found[run] = stored
        return run in self.found

    def add(self, run: Run, per_user: pd.DataFrame) -> None:
        kind = type(run.model)
        per_user.attrs |= run.description | {"code": self.codes[kind] or "", "versions": self.versions}
        # Some modules load only during a fit, and their files may have been edited by then.
        if model_code(kind) == self.codes[kind] and library_versions() == self.versions:
            self.cache.write(self.keys[run], per_user)
        self.found[run] = per_user
        self.added += 1


def _train_here(runs: list[Run], store: _Store) -> None:
    # Another process would not know of code that has been edited or patched here, and such a run has no key.
    long = [run for run in runs if store.keys[run] and _is_long(run)]
    if min(len(long), usable_cores()) > 1:
        _train_side_by_side(long, store)
    for run in progress([run for run in runs if run not in store.found], "training", "run"):
        _train_in_turn(run, store)


def _train_in_turn(run: Run, store: _Store) -> None:
    with store.cache.turn(store.keys[run]):
        if not store.finds(run):  # another process may have finished it meanwhile
            store.add(run, execute(run.model, run.split))


def _is_long(run: Run) -> bool:
    """Whether it is worth a process of its own. A user's class stays here, with any state that it needs."""
    model = run.model
    is_ours_on_cpu = is_built_in(type(model)) and isinstance(model, TorchRanker) and model.device == "cpu"
    return is_ours_on_cpu and model.epochs * len(run.split.train) >= _LONG_RUN


def _train_side_by_side(runs: list[Run], store: _Store) -> None:
    """A training step is too short to keep several threads busy, so a core for each run is faster."""
    runs = sorted(runs, key=lambda run: isinstance(run.model, Factorization))  # the quick ones fill the last gaps
    jobs = [partial(_train_in_worker, run, store.cache) for run in runs]
    with working_on(f"training {len(runs)} runs side by side"):
        for place, (per_user, trained) in progress(in_processes(jobs), "finished", "run", len(runs)):
            store.found[runs[place]] = per_user
            store.added += trained


def _train_in_worker(run: Run, cache: RunCache) -> tuple[pd.DataFrame, bool]:
    """The run's metrics, and whether it had to be trained. The worker caches it, before its turn ends."""
    store = _Store(cache, [run])
    _train_in_turn(run, store)
    return store.found[run], store.added > 0


def _train_on_cluster(runs: list[Run], store: _Store, scheduler: str) -> None:
    for run, per_user in progress(run_on_cluster(runs, scheduler), "training", "run", len(runs)):
        store.add(run, per_user)


def _grid(models: Mapping[str, Any], splits: dict[int, Any]) -> dict[str, dict[int, Run]]:
    """A run for each label and seed. Those with the same class, settings and data share one."""
    distinct: dict[tuple[Any, ...], Run] = {}
    grid: dict[str, dict[int, Run]] = {label: {} for label in models}
    for label, model in models.items():
        for seed, split in splits.items():
            run = Run(model.where_it_applies(seed=seed), split)
            # Settings that are objects may differ though they are shown alike.
            alike = None if is_plain(run.model.get_params()) else label
            grid[label][seed] = distinct.setdefault((type(run.model), *run.description.values(), alike), run)
    return grid
