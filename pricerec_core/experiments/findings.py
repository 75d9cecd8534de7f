"""The stored verdicts, and how the notebooks show them."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pricerec_core.export import markdown_text
from pricerec_core.storage import output_folder

_MARKS = {"replicated": "✓", "inconclusive": "?", "contradicted": "✗"}
_COLUMNS = ["claim", "notebook", "data", "profile", "source", "paper", "ours", "headline", "simulated"]


def read_claims(path: Path) -> pd.DataFrame:
    """One notebook's claims.csv or comparisons.csv, as this release or version 0.1 wrote it."""
    rows = pd.read_csv(path)
    if "ours" in rows:
        return rows
    # Version 0.1 had no columns for these, and spelt them into the names.
    statement = rows["claim"].str.partition(" (")[0]
    rows["headline"] = statement == statement.iloc[0]
    rows["ours"] = rows["claim"].str.startswith("Ours: ")
    rows["paper"] = rows["notebook"].str.contains("earp").map({True: "EARP", False: "PUP"})
    rows["simulated"] = rows["data"].str.startswith("SIMULATED")
    return rows.assign(claim=rows["claim"].str.removeprefix("Ours: "))


def stored(folder: str | Path = "", notebook: str = "[0-9][0-9]_*") -> pd.DataFrame:
    """A row for each claim and data set. Its `source` names the data, and any profile but the full one.

    Args:
        folder: Where the results are. By default figures/.
        notebook: A pattern of notebooks' names.
    """
    paths = sorted(Path(folder or output_folder("full", public_data=True)).glob(f"**/{notebook}/claims.csv"))
    if not paths:
        return pd.DataFrame(columns=_COLUMNS, dtype="str").astype(dict.fromkeys(_COLUMNS[-3:], bool))
    rows = pd.concat(map(read_claims, paths), ignore_index=True)
    with_profile = rows["data"] + ", " + rows["profile"] + " profile"
    return rows.assign(source=rows["data"].where(rows["profile"] == "full", with_profile))


def readable(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts of one notebook, as it shows them."""
    labels = verdicts["claim"].mask(verdicts["ours"], "Ours: " + verdicts["claim"])
    shown = verdicts.set_index(labels).rename_axis(None)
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
        rows.append([link, claim[0].upper() + claim[1:], *(cells.get(source, "") for source in sources)])
    return _markdown(["", "Claim", *map(markdown_text, sources)], rows)
