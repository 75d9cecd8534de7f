"""One run: a model fitted on a split and measured, and its file in the cache."""

import hashlib
import json
import time
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.experiments.source import source_hash
from pricerec_core.storage import atomic_write

_LIBRARIES = ("pricerec", "numpy", "pandas", "scipy", "numba", "torch", "scikit-learn")


@dataclass(frozen=True, eq=False)
class Run:
    model: Any
    split: Any

    @cached_property
    def identity(self) -> dict[str, str]:
        """All that decides the result."""
        return {
            "model": type(self.model).__name__,
            "settings": json.dumps(self.model.get_params(), sort_keys=True, default=_plain),
            "data": self.split.fingerprint,
            "code": source_hash(type(self.model)),
        }

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()[:32]

    def file(self, cache: Path) -> Path:
        return cache / "runs" / f"{self.key}.parquet"

    def store(self, cache: Path, per_user: pd.DataFrame) -> None:
        per_user.attrs |= self.identity
        with atomic_write(self.file(cache)) as scratch:
            per_user.to_parquet(scratch, compression="zstd")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else source_hash(value)


@cache
def library_versions() -> str:
    return " ".join(f"{name}={version(name)}" for name in _LIBRARIES)


def execute(model: Any, split: Any) -> pd.DataFrame:
    """The per-user metrics of a fresh fit. `attrs` records the versions and the time."""
    started = time.perf_counter()
    per_user = model.but().fit_and_measure(split)
    per_user.attrs |= {
        "versions": library_versions(),
        "seconds": round(time.perf_counter() - started, 2),
    }
    return per_user
