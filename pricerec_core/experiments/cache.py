"""Finished runs on disk, each under a key made of all that decides its result."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from filelock import FileLock

from pricerec_core.experiments.runs import Run
from pricerec_core.storage import atomic_write


def is_plain(value: Any) -> bool:
    """Whether a setting's text says all that there is to know of it. That of a function does not."""
    if type(value) in (tuple, list):
        return all(map(is_plain, value))
    if type(value) is dict:
        return all(type(name) is str and is_plain(each) for name, each in value.items())
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biufU"
    return type(value) in (str, int, float, bool, type(None))


def key_of(run: Run, code: str | None, versions: str) -> str | None:
    """None for a run whose code or settings cannot be followed."""
    if code is None or not is_plain(run.model.get_params()):
        return None
    identity = [run.model.saved_name(), run.description, code, versions]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


class RunCache:
    """A run without a key is never stored or found. Nor is any, if the folder cannot be written to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "runs"

    def read(self, key: str | None) -> pd.DataFrame | None:
        """The run's metrics, or None if its file is missing or damaged."""
        try:
            return pd.read_parquet(self.folder / f"{key}.parquet", page_checksum_verification=True) if key else None
        except OSError, ValueError, pa.ArrowException:
            return None

    def write(self, key: str | None, per_user: pd.DataFrame) -> None:
        if key is None:
            return
        try:
            with atomic_write(self.folder / f"{key}.parquet") as scratch:
                per_user.to_parquet(scratch, compression="zstd", write_page_checksum=True)
        except OSError as error:
            logging.getLogger("pricerec").warning("A run is not cached (%s). PRICEREC_CACHE names the folder.", error)

    @contextmanager
    def turn(self, key: str | None) -> Iterator[None]:
        """Wait for any other process that is on the same run. Its lock ends with it."""
        with ExitStack() as stack:
            if key is not None:
                with suppress(OSError):  # `write` will say so
                    self.folder.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(self.folder / f"{key}.lock"))
            yield
