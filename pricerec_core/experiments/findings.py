"""The stored verdicts, as the tables of the notebooks and the README.

`python -m pricerec_core.experiments.findings README.md` brings that page's tables up to date.
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pricerec_core.export import markdown_text, write_text
from pricerec_core.storage import output_folder

_MARKS = {"replicated": "✓", "inconclusive": "?", "contradicted": "✗"}
_BLOCK = re.compile(r"(?<=<!-- findings -->\n).*(?=<!-- end of findings -->)", re.DOTALL)


def stored(folder: str | Path = "", notebook: str = "[0-9][0-9]_*") -> pd.DataFrame:
    """A row for each claim and data set under `folder`, by default figures/. `notebook` is a pattern of names.

    `source` names the data and any profile but the full one. `paper` is PUP, EARP, or ours for a claim that we add.
    """
    paths = sorted(Path(folder or output_folder("full", public_data=True)).glob(f"**/{notebook}/claims.csv"))
    if not paths:
        return pd.DataFrame(columns=["claim", "notebook", "data", "profile", "source", "paper"], dtype="str")
    rows = pd.concat(map(pd.read_csv, paths), ignore_index=True)
    paper = rows["notebook"].str.contains("earp").map({True: "EARP", False: "PUP"})
    return rows.assign(
        source=rows["data"].where(rows["profile"] == "full", rows["data"] + ", " + rows["profile"] + " profile"),
        paper=paper.mask(rows["claim"].str.startswith("Ours: "), "ours"),
    )


def readable(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts of one notebook, as it shows them."""
    shown = verdicts.set_index("claim").rename_axis(None)
    shown["95% interval"] = [f"{low:+.4f} to {high:+.4f}" for low, high in shown[["low", "high"]].to_numpy()]
    return shown[["verdict", "published", "comparison", "estimate", "95% interval", "t_test_p"]].round(4)


def _markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, [":--"] * len(header), *rows])


def verdict_table(claims: pd.DataFrame, notebooks: str = "") -> str:
    """A row a claim, linked to its notebook in the folder `notebooks`, and a column a data set."""
    if claims.empty:
        return "No result is stored. In a clone of the project, `make figures` computes them."
    sources, rows = list(claims["source"].unique()), []
    in_order = claims.sort_values("notebook", kind="stable")
    for (notebook, claim), found in in_order.groupby(["notebook", "claim"], sort=False):
        cells = {row.source: f"{_MARKS[row.verdict]} {row.verdict}" for row in found.itertuples()}
        link = f"[{notebook[:2]}]({notebooks}{notebook}.ipynb)"
        statement = claim.removeprefix("Ours: ")
        rows.append([link, statement[0].upper() + statement[1:], *(cells.get(source, "") for source in sources)])
    return _markdown(["", "Claim", *map(markdown_text, sources)], rows)


def tally(claims: pd.DataFrame) -> str:
    """How many of each paper's claims got each verdict on each real data set."""
    real = claims[(claims["paper"] != "ours") & ~claims["data"].str.startswith("SIMULATED")]
    counts = [
        [paper, markdown_text(source), *(str((found["verdict"] == verdict).sum()) for verdict in _MARKS)]
        for (paper, source), found in real.groupby(["paper", "source"])
    ]
    return _markdown(["Paper", "Data", *map(str.capitalize, _MARKS)], sorted(counts, key=lambda row: row[0] != "PUP"))


def summary(claims: pd.DataFrame) -> str:
    """The first claim of each notebook, in all its variants, on real data. Then the tally of all the claims."""
    real = claims[(claims["profile"] == "full") & ~claims["data"].str.startswith("SIMULATED")]
    statement = real["claim"].str.replace(r" \(.*", "", regex=True)
    first = real[statement == statement.groupby(real["notebook"]).transform("first")]
    tables = [verdict_table(first[first["paper"] == paper], "notebooks/") for paper in ("PUP", "EARP")]
    return "\n".join([*tables, tally(claims)])


def up_to_date(page: str) -> str:
    return _BLOCK.sub(lambda _: summary(stored()), page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    write_text(up_to_date(path.read_text(encoding="utf-8")), path)
