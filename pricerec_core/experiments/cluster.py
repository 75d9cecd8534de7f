"""Spreads runs over a Dask cluster. Results come back to the caller, so workers need no shared disk."""

import warnings
from collections.abc import Iterator
from copy import copy
from typing import Any

import pandas as pd

from pricerec_core.errors import InputError, require
from pricerec_core.experiments.runs import Run, execute
from pricerec_core.experiments.source import source_hash


def _package_hash(model: Any) -> str:
    ours = [base for base in type(model).__mro__ if base.__module__.startswith("pricerec_core")]
    return source_hash(*ours, execute)


def _execute_same_code(model: Any, split: Any, callers_hash: str) -> pd.DataFrame:
    require(_package_hash(model) == callers_hash, "A worker has another version of pricerec than the caller.")
    return execute(model, split)


def run_on_cluster(runs: list[Run], address: str) -> Iterator[tuple[Run, pd.DataFrame]]:
    """Yield results as they finish. If a run fails, the others are delivered before its error is raised."""
    try:
        from distributed import Client, as_completed

        client = Client(address, set_as_default=False, timeout=10)
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install the extra: pip install ".[cluster]"') from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task's result can be made again when its worker dies, while scattered data would be lost.
        sent = {split: client.submit(copy, split, pure=False) for split in {run.split for run in runs}}
        pending = {
            client.submit(_execute_same_code, run.model, sent[run.split], _package_hash(run.model), pure=False): run
            for run in runs
        }
        failed = []
        for future in as_completed(pending, loop=client.loop):
            if future.status == "error":
                failed.append(future)
            else:
                yield pending[future], future.result()
        client.gather(failed)
