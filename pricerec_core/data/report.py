"""What a reader took from a file, and what it left out."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(repr=False)
class Report:
    """`left_out` gives each reason's count of lines, and the numbers of the first few.

    `platform` names the kind of export, if its header is that of a known shop platform.
    """

    lines: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    platform: str | None = None

    def drop(self, lines: pd.DataFrame, reasons: dict[str, pd.Series]) -> pd.DataFrame:
        """The lines to which no reason applies. A line counts under the first reason that does."""
        gone = pd.Series(False, lines.index)
        for reason, applies in reasons.items():
            if (new := applies & ~gone).any():
                self.left_out[reason] = {"lines": int(new.sum()), "examples": lines.index[new][:3].tolist()}
                gone |= new
        return lines[~gone] if gone.any() else lines

    def losses(self) -> list[str]:
        return [
            f"{entry['lines']:,} with {reason} (such as line {', '.join(map(str, entry['examples']))})"
            for reason, entry in self.left_out.items()
        ]

    def __repr__(self) -> str:
        mapping = [f"  {role.replace('_', ' '):<16}{name!r}" for role, name in self.columns.items()]
        losses = (
            ["Lines left out:", *(f"  {loss}" for loss in self.losses())]
            if self.left_out
            else ["No line was left out."]
        )
        what = f" of {self.platform}" if self.platform else ""
        return "\n".join([f"Read {self.lines:,} lines{what}, from these columns:", *mapping, *losses, *self.notes])
