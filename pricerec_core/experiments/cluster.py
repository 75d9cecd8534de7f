"""Spreads runs over a Dask cluster. Results come back to the caller, so workers need no shared disk."""

import logging
import pickle
import site
import sys
import sysconfig
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from pricerec_core.errors import InputError, require
from pricerec_core.experiments.provenance import library_versions, package_code
from pricerec_core.experiments.runs import Run, execute
from pricerec_core.models.base import is_built_in

# How long a scheduler may be without workers, and how often that is checked, in seconds.
_PATIENCE, _POLL = 120, 2


def _users_modules(kind: type) -> list[ModuleType]:
    """The loaded modules that are no installed library, and those that define this class and its bases."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    own = {base.__module__ for base in kind.__mro__ if hasattr(base, "get_params")}
    modules = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType and module.__name__ == name else None
        if not file or name.partition(".")[0] == "pricerec_core":
            continue
        is_installed = "site-packages" in Path(file).parts or file.startswith(tuple(installed))
        if file.endswith(".py") and (name in own or not is_installed):
            modules.append(module)
    return modules


def _packed(model: Any) -> bytes:
    """The model with the user's own code inside it, since a worker may hold an older copy of that code."""
    import cloudpickle

    if is_built_in(type(model)):
        return pickle.dumps(model)
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [module for module in _users_modules(type(model)) if module.__name__ not in registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(model)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _execute_same_code(packed_model: bytes, split: Any, code: str, versions: str) -> pd.DataFrame:
    model = pickle.loads(packed_model)
    require(package_code(type(model)) == code, "A worker has another version of pricerec than the caller.")
    require(library_versions() == versions, f"A worker has {library_versions()}, and the caller {versions}.")
    return execute(model, split)


def _connect(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, set_as_default=False, timeout=10)
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install the extra: pip install ".[cluster]"') from error
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error


def _as_finished(client: Any, futures: list[Any], address: str) -> Iterator[Any]:
    """Yield each future when it is done. Say so when there are no workers, and give up if none comes."""
    from distributed import wait

    waiting, without_workers_since = set(futures), None
    while waiting:
        if client.nthreads():
            without_workers_since = None
        elif without_workers_since is None:
            without_workers_since = time.monotonic()
            logging.getLogger("pricerec").warning("The scheduler at %s has no workers. Waiting for one.", address)
        else:
            patient = time.monotonic() - without_workers_since < _PATIENCE
            require(patient, f"The scheduler at {address} had no workers for {_PATIENCE} s. Start one: dask worker")
        with suppress(TimeoutError), client.as_current():
            wait(waiting, _POLL, "FIRST_COMPLETED")
        finished = {future for future in waiting if future.done()}
        waiting -= finished
        yield from finished


def run_on_cluster(runs: list[Run], address: str) -> Iterator[tuple[Run, pd.DataFrame]]:
    """Yield results as they finish. If a run fails, the others are delivered before its error is raised."""
    codes = {kind: package_code(kind) for kind in {type(run.model) for run in runs}}
    require(all(codes.values()), "pricerec has been changed since it was imported. Restart Python and the workers.")
    with _connect(address) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # A task's result can be made again when its worker dies, while scattered data would be lost.
        sent = {split: client.submit(copy, split, pure=False) for split in {run.split for run in runs}}
        run_of, versions = {}, library_versions()
        for run in runs:
            arguments = _packed(run.model), sent[run.split], codes[type(run.model)], versions
            run_of[client.submit(_execute_same_code, *arguments, pure=False)] = run
        failed = []
        for future in _as_finished(client, list(run_of), address):
            if future.status == "finished":
                yield run_of[future], future.result()
            else:
                failed.append(future)
        client.gather(failed)
