"""Finished searches, kept beside a data set's results, so that regenerating a figure repeats none."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.experiments.cache import is_plain
from pricerec_core.experiments.runner import Runner
from pricerec_core.experiments.tuning import Tuning, tune
from pricerec_core.export import write_text
from pricerec_core.models.base import is_built_in


def _file_name(model: Any, start: Any, split: Any, trials: int) -> str | None:
    """Made of all that a search was asked. None for a user's class, whose code may change under the same name."""
    if not (is_built_in(type(model)) and is_plain(model.get_params())):
        return None
    asked = [model.get_params(), start.get_params(), model.search_grids(), split.fingerprint, trials]
    return f"{type(model).__name__}-{hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12]}.json"


def stored_search(
    label: str, model: Any, start: Any, split: Any, trials: int, runner: Runner, folders: Sequence[Path]
) -> Tuning:
    """`tune` for one model, unless one of `folders` holds that search. A new search is saved in the first."""
    name = _file_name(model, start, split, trials)
    for path in (folder / name for folder in folders if name):
        if path.exists():
            table = pd.DataFrame(json.loads(path.read_bytes()))
            (settings,) = table.loc[table["best"], "settings"]
            table.insert(0, "label", label)
            return Tuning({label: model.but(**settings)}, table)
    found = tune({label: model}, split, trials, runner, {label: start})
    if name and len(found.trials) > 1:
        rows = found.trials.drop(columns="label").astype(object)
        lines = map(json.dumps, rows.where(rows.notna(), None).to_dict("records"))
        write_text("[\n" + ",\n".join(lines) + "\n]\n", folders[0] / name)
    return found
