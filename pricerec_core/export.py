"""Writes tables and text so that users' words stay words, never formulas or markup."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.errors import require
from pricerec_core.storage import atomic_write

# What a spreadsheet would run. A plain signed number is harmless, and stays as it is.
_FORMULA = r"^([=+@\t\r-])"
_NUMBER = r"[+-]?\d+(?:\.\d+)?"


def _defuse(values: Any) -> Any:
    if values.dtype.kind != "O":
        return values
    text = values.astype("str")
    return text.where(~text.str.match(_FORMULA) | text.str.fullmatch(_NUMBER), "'" + text)


def csv_text(table: pd.DataFrame, index: bool = True) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    if isinstance(table.columns, pd.MultiIndex):
        table = table.set_axis([" ".join(map(str, levels)) for levels in table.columns], axis=1)
    flat = table.reset_index() if index else table.reset_index(drop=True)
    safe = pd.DataFrame({number: _defuse(flat.iloc[:, number]) for number in range(flat.shape[1])})
    return safe.to_csv(index=False, header=list(_defuse(flat.columns)), float_format="%.8g", lineterminator="\n")


def write_text(text: str, path: Path) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_csv(table: pd.DataFrame, path: Path, index: bool = True) -> None:
    write_text(csv_text(table, index), path)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """In the format that the name ends in. Parquet and JSON Lines keep every id to the letter."""
    suffix = path.suffix.lower()
    require(suffix in (".csv", ".jsonl", ".parquet"), f"{path.name} must end in .csv, .jsonl or .parquet.")
    if suffix == ".csv":
        write_csv(table, path, index=False)
    elif suffix == ".jsonl":
        write_text(table.to_json(orient="records", lines=True, force_ascii=False), path)
    else:
        with atomic_write(path) as scratch:
            table.to_parquet(scratch)


def write_latex(table: pd.DataFrame, path: Path, comment: str) -> None:
    styled = table.style.format(precision=4, na_rep="--", escape="latex")
    for axis in (0, 1):
        styled = styled.format_index(escape="latex", axis=axis).format_index_names(escape="latex", axis=axis)
    write_text(f"% {' '.join(comment.split())}\n{styled.to_latex(hrules=True)}", path)


def markdown_text(text: str) -> str:
    """Character references, since Jupyter finds $mathematics$ before it reads backslash escapes."""
    return re.sub(r"[^\w ,.-]|_", lambda found: f"<span>&#{ord(found[0])};</span>", text)
