"""Runs notebooks through papermill, with the checks that papermill leaves out."""

import ast
import json
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from pricerec_core.data.named_sets import NAMED_SETS, PROFILE_NAMES, describe
from pricerec_core.errors import InputError, require
from pricerec_core.storage import notebook_folder, output_folder


def find_notebook(name: str) -> Path:
    """By number ("4", "04") or by name ("04_baselines", "baselines"), with or without folder and suffix."""
    every, wanted = sorted(notebook_folder().glob("*.ipynb")), Path(name).stem.zfill(2)
    found = [path for path in every if wanted in (path.stem, *path.stem.split("_", 1))]
    require(found, f"There is no notebook {name!r}. The notebooks are: {', '.join(path.stem for path in every)}.")
    return found[0]


def defaults_of(notebook: Path) -> dict[str, Any]:
    return {
        name: ast.literal_eval(found["default"]) for name, found in papermill.inspect_notebook(str(notebook)).items()
    }


def _typed(name: str, text: str, default: Any) -> Any:
    """Text stays text, so that the user 007 is not the user 7. Other values are JSON of the default's type."""
    if default is None or isinstance(default, str):
        return text
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    fits = type(value) is type(default) or (isinstance(default, float) and type(value) is int)
    require(fits, f"{name} takes a value like {json.dumps(default)}, not {text!r}.")
    return value


def plan(names: Sequence[str], given: dict[str, str]) -> dict[Path, dict[str, Any]]:
    """Each notebook to run, with its parameters. Without names: all that suit the data set."""
    require(given.get("profile", "quick") in PROFILE_NAMES, f"The profiles are: {', '.join(PROFILE_NAMES)}.")
    paths = [find_notebook(name) for name in names] or sorted(notebook_folder().glob("*.ipynb"))
    defaults = {path: defaults_of(path) for path in paths}
    if "dataset" in given:
        kind = describe(given["dataset"]).kind
        other = [
            path
            for path, found in defaults.items()
            if "dataset" not in found or describe(found["dataset"]).kind != kind
        ]
        require(not (names and other), f"{', '.join(path.stem for path in other)} cannot run on {kind}.")
        defaults = {path: found for path, found in defaults.items() if path not in other}
    known = {name for found in defaults.values() for name in found}
    if unknown := sorted(given.keys() - known):
        raise InputError(f"Unknown parameter {', '.join(unknown)}. The parameters are: {', '.join(sorted(known))}.")
    return {
        path: found | {name: _typed(name, text, found[name]) for name, text in given.items() if name in found}
        for path, found in defaults.items()
    }


def execute(notebook: Path, parameters: dict[str, Any], executed: Path) -> None:
    """Run one notebook, with its progress bars on this terminal instead of in its outputs."""
    executed.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    os.environ.setdefault("PRICEREC_PROGRESS", "text")
    options = {"progress_bar": False, "stderr_file": sys.stderr, "extra_arguments": ["--log-level=ERROR"]}
    try:
        result = papermill.execute_notebook(str(notebook), str(executed), parameters, **options)
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue} (see {executed})"
        raise InputError(f"{notebook.stem} stopped: {cause}") from error
    for cell in result.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(result, executed)


def reproduce(names: Sequence[str], given: dict[str, str]) -> None:
    figures, notebooks = set(), set()
    for notebook, parameters in plan(names, given).items():
        dataset, profile, out = parameters.get("dataset"), parameters["profile"], parameters["out"]
        folder = describe(dataset).folder if dataset else ""
        figures.add(Path(out or output_folder(profile, not dataset or dataset in NAMED_SETS), folder))
        # Executed notebooks are large, so by default they stay out of figures/.
        executed = Path(out or output_folder(profile, public_data=False), folder, notebook.name)
        require(executed.resolve() != notebook, "Choose another --out: this one would overwrite the notebooks.")
        print(f"Running {notebook.stem}")
        execute(notebook, parameters, executed)
        notebooks.add(executed.parent)
    for label, folders in (("Executed notebooks", notebooks), ("Figures, tables and verdicts", figures)):
        print(f"{label} are in:\n" + "\n".join(f"  {folder.resolve()}" for folder in sorted(folders)))
