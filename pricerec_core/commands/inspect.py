"""`pricerec inspect`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pricerec_core.errors import call_with
from pricerec_core.shop.reading.exports import kind_of, read_purchases, read_ratings


def inspect(file: Path, as_json: bool, **reading: str) -> None:
    is_ratings = kind_of(str(file), reading) == "ratings"
    data = call_with(read_ratings if is_ratings else read_purchases, file, **reading)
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
