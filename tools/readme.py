"""Brings the README's tables of verdicts in line with figures/. `make findings` runs it."""

import re
from pathlib import Path

import pandas as pd

from pricerec_core.experiments import findings
from pricerec_core.export import write_text

README = Path(__file__).parents[1] / "README.md"
_BLOCK = re.compile(r"(?<=<!-- findings -->\n).*(?=<!-- end of findings -->)", re.DOTALL)


def summary(claims: pd.DataFrame) -> str:
    """A table for each paper: its headline claims, on real data at the full profile."""
    shown = claims.query("headline and not ours and not simulated and profile == 'full'")
    return "\n".join(findings.verdict_table(shown[shown["paper"] == paper], "notebooks/") for paper in ("PUP", "EARP"))


def up_to_date(page: str) -> str:
    return _BLOCK.sub(lambda _: summary(findings.stored()), page)


if __name__ == "__main__":
    write_text(up_to_date(README.read_text(encoding="utf-8")), README)
