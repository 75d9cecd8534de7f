"""Brings the README's tables in line with figures/. `make findings` runs it."""

from pathlib import Path

import pandas as pd

from pricerec_core.experiments import findings
from pricerec_core.export import write_text
from pricerec_core.storage import published_folder

README = Path(__file__).parents[1] / "README.md"


def summary(claims: pd.DataFrame) -> str:
    """A table for each paper: its headline claims, on real data."""
    shown = claims.query("headline and not ours and not simulated")
    return "\n".join(findings.verdict_table(shown[shown["paper"] == paper], "notebooks/") for paper in ("PUP", "EARP"))


def table_2() -> str:
    """Our Yelp table beside the paper's, for the top 50."""
    stored = pd.read_csv(published_folder() / "paper/yelp-2020/04_baselines/as_published.csv", index_col=0)
    columns = [f"{source} {metric}" for metric in ("recall@50", "ndcg@50") for source in ("ours", "Yelp (paper)")]
    rows = [[str(model), *(f"{score:.4f}" for score in scores)] for model, scores in stored[columns].iterrows()]
    return findings.markdown_table(["Yelp", "Recall@50", "in the paper", "NDCG@50", "in the paper"], rows)


def up_to_date(page: str) -> str:
    for name, text in {"table II": table_2(), "findings": summary(findings.stored())}.items():
        before, start, rest = page.partition(f"<!-- {name} -->\n")
        _, end, after = rest.partition(f"<!-- end of {name} -->")
        page = before + start + text + end + after
    return page


if __name__ == "__main__":
    write_text(up_to_date(README.read_text(encoding="utf-8")), README)
