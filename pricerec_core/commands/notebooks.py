"""Finds notebooks and runs them through papermill, with the checks that papermill leaves out."""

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
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from traitlets import default

from pricerec_core.commands.arguments import json_or_text
from pricerec_core.data.datasets import ALL_SETS
from pricerec_core.errors import InputError, require
from pricerec_core.experiments.profiles import PROFILES
from pricerec_core.progress import display_mode
from pricerec_core.shop.reading.reviews import kind_of
from pricerec_core.shop.sources import describe
from pricerec_core.storage import notebook_folder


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


def typed(name: str, text: str, default: Any) -> Any:
    """Text stays text, so that the user 007 is not the user 7. Other values are JSON of the default's type."""
    if isinstance(default, str):
        return text
    value = json_or_text(text.lower() if isinstance(default, bool) else text)
    if isinstance(default, tuple) and isinstance(value, list):
        return tuple(value)
    is_number_for_number = type(value) in (int, float) and isinstance(default, float | None)
    require(
        type(value) is type(default) or is_number_for_number,
        f"{name} takes a value like {json.dumps(default)}, not {text!r}.",
    )
    return value


def plan(names: Sequence[str], given: dict[str, str]) -> dict[Path, dict[str, Any]]:
    """Each notebook to run, with its parameters. Without names: all that suit the data set."""
    require(given.get("profile", "quick") in PROFILES, f"The profiles are: {', '.join(PROFILES)}.")
    paths = [find_notebook(name) for name in names] or sorted(notebook_folder().glob("*.ipynb"))
    # A notebook without a data set sums up the others, so it runs last.
    defaults = dict(sorted(((path, defaults_of(path)) for path in paths), key=lambda pair: "dataset" not in pair[1]))
    if "dataset" in given and (describe(given["dataset"]).core or not names):
        kind = describe(given["dataset"]).kind if given["dataset"] in ALL_SETS else kind_of(given["dataset"])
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


class ThisPython(AsyncKernelManager):
    """Starts the kernel in the Python that runs this command. An installed kernel named python3 may be any other."""

    @default("kernel_spec_manager")
    def _no_installed_kernels(self) -> KernelSpecManager:
        # With no folder to search, Jupyter takes ipykernel's own python3, which is sys.executable.
        return KernelSpecManager(kernel_dirs=[])


def execute(notebook: Path, parameters: dict[str, Any], executed: Path | None) -> Any:
    """Run one notebook, with its progress on this terminal instead of in its outputs.

    Args:
        notebook: The notebook's file.
        parameters: Values for the names in its first cell.
        executed: Where to save it with its outputs, or None to only return it.
    """
    if executed:
        executed.parent.mkdir(parents=True, exist_ok=True)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # its errors are raised as well as logged
    # papermill fills in a path's {braces}.
    paths = [path and str(path).replace("{", "{{").replace("}", "}}") for path in (notebook, executed)]
    os.environ["PRICEREC_PROGRESS"] = display_mode()  # the kernel cannot see where its stderr goes
    os.environ.pop("MPLBACKEND", None)  # any other than the kernel's own would leave the figures out
    try:
        result = papermill.execute_notebook(
            *paths,
            parameters,
            kernel_name="python3",
            kernel_manager_class=ThisPython,
            extra_arguments=["--log-level=CRITICAL"],
            shutdown_kernel="immediate",  # a kernel that closes its own sockets may print a traceback as it goes
            progress_bar=False,
            stderr_file=sys.stderr,
        )
    except DeadKernelError as error:
        raise InputError(
            f"{notebook.stem} stopped: its Python process was killed. The usual cause is too little memory."
        ) from error
    except papermill.PapermillExecutionError as error:
        where = f" (see {executed})" if executed else ""
        cause = error.evalue if error.ename == "InputError" else f"{error.ename}: {error.evalue}{where}"
        raise InputError(f"{notebook.stem} stopped: {cause}") from error
    for cell in result.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    if executed:
        nbformat.write(result, executed)
    return result
