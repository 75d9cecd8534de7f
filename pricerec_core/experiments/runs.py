"""One run: a model fitted on a split and measured, and its file in the cache."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.data.ratings import RatingSplit
from pricerec_core.experiments.source import source_hash
from pricerec_core.metrics import ranking, rating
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
            "code": source_hash(type(self.model), _measurer(self.split)),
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


def _measurer(split: Any) -> Callable[[Any, Any], pd.DataFrame]:
    return rating.fit_and_measure if isinstance(split, RatingSplit) else ranking.fit_and_measure


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else source_hash(value)


@cache
def library_versions() -> str:
    return " ".join(f"{name}={version(name)}" for name in _LIBRARIES)


def execute(model: Any, split: Any) -> pd.DataFrame:
    """The per-user metrics of a fresh fit. `attrs` records the versions and the time."""
    started = time.perf_counter()
    per_user = _measurer(split)(model.but(), split)
    per_user.attrs |= {
        "versions": library_versions(),
        "seconds": round(time.perf_counter() - started, 2),
    }
    return per_user
