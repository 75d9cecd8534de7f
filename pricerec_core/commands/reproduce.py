"""`pricerec reproduce`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from pricerec_core.commands.arguments import assignments
lazy from pricerec_core.commands.notebooks import execute, plan
lazy from pricerec_core.data.datasets import ALL_SETS
lazy from pricerec_core.processes import in_processes
lazy from pricerec_core.shop.sources import describe
lazy from pricerec_core.storage import output_folder


def reproduce(
    notebooks: list[str] | None = None,
    /,
    *,
    dataset: str | None = None,
    profile: str | None = None,
    out: str | None = None,
    scheduler: str | None = None,
    others: Annotated[list[str] | None, Parameter(name="-p")] = None,
) -> None:
    """Run notebooks, and save their figures, tables and verdicts.

    Args:
        notebooks: Numbers or names. By default, all that suit the data.
        dataset: A named data set, or a file.
        profile: quick (the default), full, paper or authors.
        out: The folder for the results.
        scheduler: The address of a Dask scheduler.
        others: Another parameter of the notebooks, as NAME=VALUE. Repeat the option for several.
    """
    named = {"dataset": dataset, "profile": profile, "out": out, "scheduler": scheduler}
    given = {name: text for name, text in named.items() if text is not None} | assignments(others)
    root = Path(given.get("out") or output_folder(given.get("profile", "quick")))
    planned = plan(notebooks or [], given)
    folders = {
        notebook: root / describe(parameters["dataset"]).folder if "dataset" in parameters else root
        for notebook, parameters in planned.items()
    }
    jobs = {notebook: partial(_run, notebook, planned[notebook], folders[notebook]) for notebook in planned}

    # A demonstration keeps only one core busy. A user's file could be too large to be read several times at once.
    demonstrations = [
        notebook
        for notebook, parameters in planned.items()
        if parameters.get("profile") == "quick" and parameters["dataset"] in ALL_SETS
    ]
    list(in_processes([jobs[notebook] for notebook in demonstrations]))
    for notebook in planned:
        if notebook not in demonstrations:
            jobs[notebook]()
    print("The executed notebooks, with their figures, tables and verdicts, are in:")
    print("\n".join(f"  {folder}" for folder in sorted({folder.resolve() for folder in folders.values()})))


def _run(notebook: Path, parameters: dict[str, Any], folder: Path) -> None:
    """No closure, since one that names a lazy import cannot be pickled for another process."""
    print(f"Running {notebook.stem}", flush=True)
    execute(notebook, parameters, folder / notebook.name)
