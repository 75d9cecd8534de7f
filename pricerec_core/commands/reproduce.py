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
    from pricerec_core.data.datasets import NAMED_SETS
    from pricerec_core.shop.sources import describe
    from pricerec_core.storage import output_folder

    named = {"dataset": dataset, "profile": profile, "out": out, "scheduler": scheduler}
    given = {name: text for name, text in named.items() if text is not None} | assignments(others)
    profile, out = given.get("profile", "quick"), given.get("out")
    figures, copies = set(), set()
    for notebook, parameters in plan(notebooks or [], given).items():
        dataset = parameters.get("dataset")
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
