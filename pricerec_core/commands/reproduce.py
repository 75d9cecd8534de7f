"""Runs notebooks through papermill, with the checks that papermill leaves out."""

import ast
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from pricerec_core.commands.arguments import typed
from pricerec_core.data.datasets import NAMED_SETS
from pricerec_core.errors import InputError, require
from pricerec_core.experiments.profiles import PROFILES
from pricerec_core.shop.reading.exports import kind_of
from pricerec_core.shop.sources import describe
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


def plan(names: Sequence[str], given: dict[str, str]) -> dict[Path, dict[str, Any]]:
    """Each notebook to run, with its parameters. Without names: all that suit the data set."""
    require(given.get("profile", "quick") in PROFILES, f"The profiles are: {', '.join(PROFILES)}.")
    paths = [find_notebook(name) for name in names] or sorted(notebook_folder().glob("*.ipynb"))
    # A notebook without a data set sums up the others, so it runs last.
    defaults = dict(sorted(((path, defaults_of(path)) for path in paths), key=lambda pair: "dataset" not in pair[1]))
    if "dataset" in given and (describe(given["dataset"]).core or not names):
        kind = describe(given["dataset"]).kind if given["dataset"] in NAMED_SETS else kind_of(given["dataset"])
        other = [
            path
            for path, found in defaults.items()
            if "dataset" not in found or describe(found["dataset"]).kind != kind
        ]
        require(not (names and other), f"{', '.join(path.stem for path in other)} cannot run on {kind}.")
        defaults = {path: found for path, found in defaults.items() if path not in other}
    known = {"profile", "out"} | {name for found in defaults.values() for name in found}
    if unknown := sorted(given.keys() - known):
        raise InputError(f"Unknown parameter {', '.join(unknown)}. The parameters are: {', '.join(sorted(known))}.")
    return {
        path: found | {name: typed(name, text, found[name]) for name, text in given.items() if name in found}
        for path, found in defaults.items()
    }


def execute(notebook: Path, parameters: dict[str, Any], executed: Path) -> Any:
    """Run one notebook, with its progress bars on this terminal instead of in its outputs."""
    executed.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    paths = [str(path).replace("{", "{{").replace("}", "}}") for path in (notebook, executed)]  # papermill formats them
    options = {"progress_bar": False, "stderr_file": sys.stderr, "extra_arguments": ["--log-level=CRITICAL"]}
    options["shutdown_kernel"] = "immediate"  # a kernel that closes its own sockets may print a traceback as it goes
    os.environ.setdefault("PRICEREC_PROGRESS", "text")
    os.environ.pop("MPLBACKEND", None)  # any other than the kernel's own would leave the figures out
    try:
        result = papermill.execute_notebook(*paths, parameters, **options)
    except papermill.PapermillExecutionError as error:
        cause = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue} (see {executed})"
        raise InputError(f"{notebook.stem} stopped: {cause}") from error
    for cell in result.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(result, executed)
    return result


def reproduce(notebooks: Sequence[str], others: Sequence[tuple[str, str]], **given: str) -> None:
    figures, copies = set(), set()
    given |= dict(others)
    for notebook, parameters in plan(notebooks, given).items():
        dataset, profile, out = parameters.get("dataset"), given.get("profile", "quick"), given.get("out")
        folder = describe(dataset).folder if dataset else ""
        if dataset:
            figures.add(
                Path(out or output_folder(profile, dataset in NAMED_SETS and not parameters["reading"]), folder)
            )
        # Executed notebooks are large, so by default they stay out of figures/.
        executed = Path(out or output_folder(profile, public_data=False), folder, notebook.name)
        print(f"Running {notebook.stem}", flush=True)
        execute(notebook, parameters, executed)
        copies.add(executed.parent)
    for label, folders in (("Executed notebooks", copies), ("Figures, tables and verdicts", figures)):
        if folders:
            print(f"{label} are in:\n" + "\n".join(f"  {folder.resolve()}" for folder in sorted(folders)))
