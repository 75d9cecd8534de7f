"""Runs models × settings × seeds, here or on a Dask cluster, and never trains the same thing twice."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from pricerec_core.errors import require
from pricerec_core.experiments.results import Results
from pricerec_core.experiments.runs import Run, execute
from pricerec_core.progress import progress
from pricerec_core.storage import cache_folder


@dataclass
class Runner:
    """`scheduler` is the address of a Dask scheduler. `trained` counts the runs that were not cached.

    `seconds` holds the time that each run took when it was trained, for every run asked for so far.
    """

    cache: Path = field(default_factory=cache_folder)
    scheduler: str | None = None
    trained: int = field(default=0, init=False)
    seconds: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    def run(self, models: Mapping[str, Any], split: Any, seeds: Iterable[int] = (0,)) -> Results:
        """Fit each labelled model with each seed. `split` may be a function that makes one from the seed."""
        splits = {seed: split(seed) if callable(split) else split for seed in seeds}
        require(models and splits, "A grid needs at least one model and one seed.")
        grid = {
            label: {seed: Run(model.where_it_applies(seed=seed), data) for seed, data in splits.items()}
            for label, model in models.items()
        }
        cache = Path(self.cache)
        missing = {run.key: run for runs in grid.values() for run in runs.values() if not run.file(cache).exists()}
        if missing:
            (cache / "runs").mkdir(parents=True, exist_ok=True)
            train = self._on_cluster if self.scheduler else self._here
            self.trained += sum(progress(train(list(missing.values()), cache), "runs", "run", len(missing)))
        return Results(
            {label: {seed: self._read(run, cache) for seed, run in runs.items()} for label, runs in grid.items()}
        )

    def _read(self, run: Run, cache: Path) -> pd.DataFrame:
        per_user = pd.read_parquet(run.file(cache))
        self.seconds[run.key] = per_user.attrs["seconds"]
        return per_user

    def _here(self, runs: list[Run], cache: Path) -> Iterator[bool]:
        for run in runs:
            # Another process may be on the same run: wait for it. The lock ends with its process.
            with FileLock(run.file(cache).with_suffix(".lock")):
                if needed := not run.file(cache).exists():
                    run.store(cache, execute(run.model, run.split))
            yield needed

    def _on_cluster(self, runs: list[Run], cache: Path) -> Iterator[bool]:
        from pricerec_core.experiments.cluster import run_on_cluster

        for run, per_user in run_on_cluster(runs, str(self.scheduler)):
            run.store(cache, per_user)
            yield True
