"""The `pricerec` command. Each command imports what it needs, so that --help answers at once."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pricerec_core.errors import InputError, require

app = typer.Typer(
    help="Price-aware recommendation.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _group() -> None:
    pass


@app.command()
def reproduce(
    notebooks: Annotated[list[str] | None, typer.Argument(help="Numbers or names. Default: all.")] = None,
    dataset: Annotated[str | None, typer.Option(help="A named data set, or a file.")] = None,
    profile: Annotated[str, typer.Option(help="quick, full or paper.")] = "quick",
    out: Annotated[Path | None, typer.Option(help="The folder for the results.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a Dask scheduler.")] = None,
    parameter: Annotated[
        list[str] | None, typer.Option("--parameter", "-p", help="NAME=VALUE, for any other parameter.")
    ] = None,
) -> None:
    """Run notebooks, and save their figures, tables and verdicts."""
    from pricerec_core.reproduce import reproduce

    options = {"dataset": dataset, "profile": profile, "out": out, "scheduler": scheduler}
    given = {name: str(value) for name, value in options.items() if value is not None}
    for assignment in parameter or ():
        name, equals, value = assignment.partition("=")
        require(equals, f"Write a parameter as NAME=VALUE, not {assignment!r}.")
        given[name] = value
    reproduce(notebooks or (), given)


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
