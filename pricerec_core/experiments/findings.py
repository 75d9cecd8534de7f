"""The stored verdicts, and how the notebooks show them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pricerec_core.export import markdown_text, write_csv
from pricerec_core.storage import published_folder

_MARKS = {"replicated": "✓", "inconclusive": "?", "smaller than published": "↓", "contradicted": "✗"}
_PRICE_MARK = "¤"
# Results are listed with the data that is nearest each paper's own first.
_NEAREST_FIRST = ("yelp-2020", "amazon-beauty", "amazon-beauty-whole", "complete-journey", "whisky", "amazon-games")
_WORDS = ["claim", "verdict", "notebook", "data", "profile", "source", "paper"]
_FLAGS = ["ours", "headline", "simulated", "about_price", "above_zero"]


def read_claims(path: Path) -> pd.DataFrame:
    """One notebook's claims.csv or comparisons.csv, as this release or an earlier one wrote it."""
    rows = pd.read_csv(path, dtype={"unit": "str"})
    if "ours" not in rows:
        rows = _with_fields_from_names(rows)
    if "unit" not in rows:  # judged by three verdicts, with published sizes as words, and on no null data
        rows = rows.assign(unit="", about_price=False, above_zero=False, detectable=np.nan)
    if "seeds" not in rows:
        rows = rows.assign(seeds=np.nan)
    return rows.fillna({"unit": ""})


def _with_fields_from_names(rows: pd.DataFrame) -> pd.DataFrame:
    """Version 0.1 had no columns for these, and spelt them into the names."""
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
    paths = sorted(Path(folder or published_folder()).glob(f"**/{notebook}/claims.csv"))
    places = {data: place for place, data in enumerate(_NEAREST_FIRST)}
    paths.sort(key=lambda path: places.get(path.parents[1].name, len(places)))
    if not paths:
        return pd.DataFrame(columns=_WORDS + _FLAGS, dtype="str").astype(dict.fromkeys(_FLAGS, bool))
    rows = pd.concat(map(read_claims, paths), ignore_index=True)
    how = (
        rows["profile"]
        .map({"full": "", "paper": " at the published settings"})
        .fillna(", " + rows["profile"] + " profile")
    )
    return rows.assign(source=rows["data"] + how)


def gather_claims(folder: Path) -> None:
    """Write a data set's claims.csv from its notebooks', and again if another notebook has finished meanwhile."""
    written = pd.DataFrame()
    while not written.equals(every := pd.concat(map(read_claims, sorted(folder.glob("*/claims.csv"))))):
        write_csv(every, folder / "claims.csv", index=False)
        written = every


def _size(value: float | str, unit: str, sign: str = "+") -> str:
    if isinstance(value, str) or np.isnan(value):
        return value if isinstance(value, str) else ""
    if unit == "%" and abs(value) >= 0.5:
        number = f"{value:{sign}.1f}"
    else:
        number = np.format_float_positional(value, precision=2, fractional=False, trim="-", sign=bool(sign))
    return number.replace("-", "−") + unit


def _p_value(p: float) -> str:
    if np.isnan(p):
        return ""
    return "<0.0001" if p < 0.0001 else f"{p:.2g}"


def _word(row: Any) -> str:
    """A statement of our own is in no paper, so there is nothing to replicate."""
    return "holds" if row.ours and row.verdict == "replicated" else row.verdict


def seeds_caveat(row: Any) -> str:
    return " (one seed)" if row.seeds == 1 else ""


def capitalised(statement: str) -> str:
    return statement[0].upper() + statement[1:]


def _in_words(row: Any) -> str:
    if row.verdict == "smaller than published" and row.high < 0:  # but too many comparisons to call it contradicted
        return "smaller than published, and perhaps reversed"
    if row.verdict == "smaller than published":
        return row.verdict + (", but above zero" if row.above_zero else ", and perhaps zero")
    if row.verdict == "inconclusive" and (row.low > 0 or row.high < 0):
        return "inconclusive, allowing for the number of comparisons"
    if row.verdict == "inconclusive" and row.detectable > 0:
        return f"inconclusive; could detect {_size(row.detectable, row.unit, sign='')}"
    return _word(row)


def in_a_sentence(row: Any) -> str:
    """A stored verdict with its numbers."""
    verdict = f"{_MARKS[row.verdict]} **{_in_words(row)}**{seeds_caveat(row)}."
    if np.isnan(row.estimate):
        return verdict
    estimate, low, high, published = (_size(x, row.unit) for x in (row.estimate, row.low, row.high, row.published))
    in_paper = f", where the paper has {published}" if published else ""
    return f"{verdict} *{markdown_text(row.comparison)}* is {estimate} ({low} to {high}){in_paper}."


def readable(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The verdicts of one notebook, as it shows them, less any column that would be empty."""
    shown = []
    rows: Iterable[Any] = verdicts.itertuples()
    for row in rows:
        ends = [_size(end, row.unit) for end in (row.low, row.high)]
        shown.append(
            {
                "verdict": _in_words(row),
                "published": _size(row.published, row.unit),
                "estimate": _size(row.estimate, row.unit),
                "95% interval": " to ".join(filter(None, ends)),
                "deciding comparison": row.comparison,
                "t-test p": _p_value(row.t_test_p),
                "evidence about price": "yes" if row.about_price else "no",
            }
        )
    labels = verdicts["claim"].mask(verdicts["ours"], "Ours: " + verdicts["claim"])
    table = pd.DataFrame(shown, labels.to_numpy())
    return table.loc[:, (table != "").any()]


def markdown_table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, [":--"] * len(header), *rows])


def verdict_table(claims: pd.DataFrame, notebooks: str = "") -> str:
    """A row a claim, linked to its notebook in the folder `notebooks`, and a column a data set."""
    if claims.empty:
        return "No result is stored. In a clone of the project, `make figures` computes them."
    sources, rows = list(claims["source"].unique()), []
    in_order = claims.sort_values("notebook", kind="stable")
    for (notebook, claim), found in in_order.groupby(["notebook", "claim"], sort=False):
        cells = {row.source: f"{_MARKS[row.verdict]} {_word(row)}{seeds_caveat(row)}" for row in found.itertuples()}
        link = f"[{notebook[:2]}]({notebooks}{notebook}.ipynb)"
        statement = capitalised(claim) + (f" {_PRICE_MARK}" if found["about_price"].any() else "")
        rows.append([link, statement, *(cells.get(source, "") for source in sources)])
    return markdown_table(["", "Claim", *map(markdown_text, sources)], rows)
