"""One run: a model fitted on a split, and measured."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.data.ratings import RatingSplit
from pricerec_core.metrics import ranking, rating


@dataclass(frozen=True, eq=False)
class Run:
    model: Any
    split: Any

    @cached_property
    def description(self) -> dict[str, str]:
        return {
            "model": type(self.model).__name__,
            "settings": json.dumps(self.model.get_params(), sort_keys=True, default=_shown),
            "data": self.split.fingerprint,
        }


def _shown(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)


def execute(model: Any, split: Any) -> pd.DataFrame:
    """The per-user metrics of a fresh fit. `attrs` records the time."""
    started = time.perf_counter()
    if isinstance(split, RatingSplit):
        per_user = rating.measure_run(model.but().fit(split.train), split)
    else:
        fitted = model.but().fit(split.train, split.validation)
        tested = fitted.settled().fit(split.train.joined(split.validation)) if split.refits else fitted
        per_user = ranking.measure_run(fitted, tested, split)
        per_user.attrs |= fitted.training_summary()
    per_user.attrs["seconds"] = round(time.perf_counter() - started, 2)
    return per_user
