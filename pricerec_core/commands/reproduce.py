"""`pricerec reproduce`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from pricerec_core.commands.arguments import assignments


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
    from pricerec_core.commands.notebooks import execute, plan
    from pricerec_core.shop.sources import describe
    from pricerec_core.storage import output_folder

    named = {"dataset": dataset, "profile": profile, "out": out, "scheduler": scheduler}
    given = {name: text for name, text in named.items() if text is not None} | assignments(others)
    root = Path(given.get("out") or output_folder(given.get("profile", "quick")))
    folders = set()
    for notebook, parameters in plan(notebooks or [], given).items():
        folder = root / describe(parameters["dataset"]).folder if "dataset" in parameters else root
        print(f"Running {notebook.stem}", flush=True)
        execute(notebook, parameters, folder / notebook.name)
        folders.add(folder.resolve())
    print("The executed notebooks, with their figures, tables and verdicts, are in:")
    print("\n".join(f"  {folder}" for folder in sorted(folders)))
