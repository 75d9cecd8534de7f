"""Checks of command-line arguments that several commands share."""

import json
from pathlib import Path
from typing import Any

from pricerec_core.errors import require


def typed(name: str, text: str, default: Any) -> Any:
    """Text stays text, so that the user 007 is not the user 7. Other values are JSON of the default's type."""
    if isinstance(default, str):
        return text
    try:
        value = json.loads(text.lower() if isinstance(default, bool) else text)
    except ValueError:
        value = None
    value = tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value
    fits = type(value) is type(default) or (type(value) in (int, float) and isinstance(default, float | None))
    require(
        fits and (value is not None or text == "null"),
        f"{name} takes a value like {json.dumps(default)}, not {text!r}.",
    )
    return value


def require_new_output(out: Path, *inputs: str | Path | None) -> None:
    """Fail before any work is done, and never write over what is being read."""
    require(not out.is_dir(), f"{out} is a folder. Name a file.")
    for source in (Path(source) for source in inputs if source):
        require(not (out.exists() and source.exists() and out.samefile(source)), f"{out} would overwrite an input.")
    out.parent.mkdir(parents=True, exist_ok=True)
