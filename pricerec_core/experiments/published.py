"""A notebook's stored results on real data, with which it opens and closes. Nothing here trains a model."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from IPython.display import Image, Markdown, display

from pricerec_core import plots
from pricerec_core.experiments import findings
from pricerec_core.export import markdown_text
from pricerec_core.storage import published_folder

_NOTHING = "No result is stored for this notebook. Its `full` profile computes one."


def _on_each(names: Iterable[str]) -> str:
    """Each has its own "on", since a name may hold a comma."""
    *first, last = map(markdown_text, names)
    return f"On {', on '.join(first)} and on {last}" if first else f"On {last}"


class Published:
    """What figures/ holds for the notebooks whose names fit a pattern."""

    def __init__(self, notebook: str = "[0-9][0-9]_*") -> None:
        self.claims = findings.stored(notebook=notebook).query("not simulated")

    def answer(self) -> None:
        """The headline claims: a line for each data set, with its verdict and estimate."""
        parts = []
        for claim, found in self.claims.query("headline").groupby("claim", sort=False):
            rows: Iterable[Any] = found.itertuples()
            lines = [f"- {markdown_text(row.source)}: {findings.in_a_sentence(row)}" for row in rows]
            parts.append(f"**{findings.capitalised(str(claim))}?**\n\n" + "\n".join(lines))
        display(Markdown("\n\n".join(parts) or _NOTHING))

    def verdicts(self) -> None:
        plots.use_style()
        for source, verdicts in self.claims.groupby("source", sort=False):
            heading = f"**Result on {markdown_text(str(source))}**{findings.seeds_caveat(verdicts.iloc[0])}"
            display(Markdown(heading), findings.readable(verdicts))

    def meaning(self, claim: str, holds: str, fails: str, smaller: str = "", unclear: str = "") -> str:
        """Sentences on a claim. Each wording is used for those data sets whose verdict makes it true.

        Args:
            claim: Its statement.
            holds: What follows where it is replicated.
            fails: Likewise where it is contradicted, or is smaller than published and may be zero.
            smaller: Likewise where it is above zero, but smaller than published.
            unclear: Likewise where it is inconclusive.
        """
        found = self.claims[self.claims["claim"] == claim]
        is_smaller = (found["verdict"] == "smaller than published") & found["above_zero"]
        wordings = {
            "replicated": holds,
            "smaller": smaller or f"{holds}, though by less than half of what the paper reports",
            "smaller than published": fails,
            "contradicted": fails,
            "inconclusive": unclear or f"the data cannot tell whether {holds}",
        }
        wording = found["verdict"].mask(is_smaller, "smaller").map(wordings)
        sources = found["source"].groupby(wording, sort=False)
        return " ".join(f"{_on_each(names)}, {text}." for text, names in sources)

    @staticmethod
    def say(*paragraphs: str) -> None:
        display(Markdown("\n\n".join(filter(None, paragraphs)) or _NOTHING))

    @staticmethod
    def figure(path: str, caption: str) -> None:
        """Show a stored figure, given its path within figures/. An installed package has none."""
        if (published_folder() / path).exists():
            display(Image(published_folder() / path, alt=caption, width=700), Markdown(caption))

    @staticmethod
    def table(path: str) -> None:
        if (published_folder() / path).exists():
            plots.use_style()
            display(pd.read_csv(published_folder() / path, index_col=0).rename_axis(None))
