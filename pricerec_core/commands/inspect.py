"""`pricerec inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pricerec_core as pr
from pricerec_core.commands.reading_options import NO_OPTIONS, ReadingOptions, source_of
from pricerec_core.errors import call_with
lazy from pricerec_core.shop.reading.reviews import kind_of


def inspect(
    files: list[Path],
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    reading: ReadingOptions = NO_OPTIONS,
) -> None:
    """Show how a file is read, and what is left out.

    Args:
        files: The export: CSV, TSV, Excel, Parquet or JSON Lines, perhaps compressed. It may be in several files.
        as_json: Print JSON.
    """
    is_ratings = kind_of(str(files[0]), reading.keywords()) == "ratings"
    data = call_with(pr.read_ratings if is_ratings else pr.read_purchases, source_of(files), **reading.keywords())
    summary: dict[str, Any] = data.summary().to_dict()
    for name in ("rating", "expenditure") if is_ratings else ("price",):
        if data.rows[name].count():
            summary |= {
                f"{measure} {name}": round(data.rows[name].agg(measure), 4) for measure in ("min", "mean", "max")
            }
    if not is_ratings:
        summary |= {"repeat purchases": len(data.repeats)}
        summary |= {
            f"{end} first purchase": str(data.rows["time"].agg(how))
            for end, how in (("earliest", "min"), ("latest", "max"))
        }
    if as_json:
        print(json.dumps({"summary": summary, **asdict(data.report)}, indent=2))
    else:
        print(data.report, "", *(f"{name:<30}{value}" for name, value in summary.items()), sep="\n")
