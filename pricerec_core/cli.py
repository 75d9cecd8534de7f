"""The arguments of the `pricerec` command. Nothing heavy is imported until they are parsed."""

import atexit
import gc
import logging
import os
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from pricerec_core.errors import InputError

_COLUMNS = (
    "user",
    "item",
    "time",
    "price",
    "category",
    "quantity",
    "status",
    "currency_column",
    "rating",
    "expenditure",
)
_READING = {
    "items": "a second table, with each item's category or price",
    "price_is": "unit or total: what the price column holds",
    "dates": "day-first, month-first, a format such as %%d.%%m.%%Y, or a unit: s, ms, D",
    "decimal": "the decimal mark: . or ,",
    "currency": "keep only the lines in this currency",
    "encoding": "the text's encoding, if it is not UTF-8",
    "sheet": "the sheet of a workbook",
}


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name, value


def _parser() -> ArgumentParser:
    parser = ArgumentParser("pricerec", description="Price-aware recommendation.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, reads_file: bool = False) -> ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if reads_file:
            added.add_argument("file", type=Path, help="CSV, TSV, Excel, Parquet or JSON Lines, perhaps compressed")
            group = added.add_argument_group("reading the file")
            columns = {role: f"the {role.removesuffix('_column')} column, or '' for none" for role in _COLUMNS}
            for role, text in (columns | _READING).items():
                group.add_argument(f"--{role.replace('_', '-')}", help=text, default=SUPPRESS, metavar="TEXT")
        return added

    add = command("inspect", "Show how a file is read, and what is left out.", reads_file=True).add_argument
    add("--json", dest="as_json", action="store_true", help="print JSON")

    add = command(
        "fit", "Check a model on the latest orders, then train it on all of them.", reads_file=True
    ).add_argument
    add("--model", default="PriceBlend", help="PriceBlend (the default), PUP, EASE, BPRMF, EARP, ...")
    add("--out", type=Path, required=True, help="the model file to write")
    add("--set", dest="settings", type=_assignment, action="append", default=[], metavar="NAME=VALUE", help="a setting")

    add = command("recommend", "Recommend items from a saved model.").add_argument
    add("model", type=Path, help="a file written by fit")
    add("--users", nargs="+", metavar="ID", help="default: every customer")
    add("-k", type=int, default=10, help="items for each customer (default: 10)")
    add("--out", type=Path, help="a .csv, .jsonl or .parquet file (default: print CSV)")
    add("--include-bought", action="store_true", help="also recommend what a customer already bought")
    add("--in-stock", type=Path, metavar="FILE", help="a table of the items that may be recommended")
    add("--item", metavar="TEXT", help="the item column of that table")
    add("--categories", nargs="+", metavar="NAME", help="recommend only from these")
    add("--min-price", type=float, default=0.0)
    add("--max-price", type=float, default=float("inf"))

    add = command("audit", "Report whether price matters to a shop's customers.", reads_file=True).add_argument
    add("--out", type=Path, required=True, help="the folder for report.html and recommendations.csv")
    add("--repeats", action="store_true", help="count repeat purchases as targets too")

    add = command("reproduce", "Run notebooks, and save their figures, tables and verdicts.").add_argument
    add("notebooks", nargs="*", help="numbers or names (default: all that suit the data)")
    add("--dataset", default=SUPPRESS, help="a named data set, or a file")
    add("--profile", default=SUPPRESS, help="quick (the default), full, paper or authors")
    add("--out", default=SUPPRESS, help="the folder for the results")
    add("--scheduler", default=SUPPRESS, help="the address of a Dask scheduler")
    add(
        "-p",
        dest="others",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="another parameter",
    )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    name = options.pop("command")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    logging.getLogger("pricerec").setLevel(logging.ERROR)  # the commands print the reader's whole report
    atexit.register(gc.freeze)  # spares a last sweep of every imported object, a sixth of a short command's time
    try:
        getattr(import_module(f"pricerec_core.commands.{name}"), name)(**options)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: this machine has too little memory for the job. Use a shorter period, or another model.")
    except KeyboardInterrupt:
        sys.exit(130)
