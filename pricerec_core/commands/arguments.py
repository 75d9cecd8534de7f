"""Checks of command-line arguments that several commands share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pricerec_core.errors import require


def assignments(texts: Sequence[str] | None) -> dict[str, str]:
    """The names and values of arguments written as NAME=VALUE."""
    values = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        require(name and equals, f"Write NAME=VALUE, not {text!r}.")
        values[name] = value
    return values


def json_or_text(text: str) -> Any:
    """The value that the text spells in JSON, such as 5e-8, true or [64, 32]. Any other text stays text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def require_new_output(out: Path, *inputs: str | Path | None) -> None:
    """Fail before any work is done, and never write over what is being read."""
    require(not out.is_dir(), f"{out} is a folder. Name a file.")
    for source in (Path(source) for source in inputs if source):
        require(not (out.exists() and source.exists() and out.samefile(source)), f"{out} would overwrite an input.")
    out.parent.mkdir(parents=True, exist_ok=True)
