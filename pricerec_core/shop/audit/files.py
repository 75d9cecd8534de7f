"""What an audit reads, and what it leaves in its folder."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import call_with
from pricerec_core.experiments.study import Study
from pricerec_core.export import write_csv, write_text
from pricerec_core.progress import working_on
from pricerec_core.shop.audit.findings import lists_finding, price_finding
from pricerec_core.shop.audit.steps import Export
from pricerec_core.shop.audit.trial import Trial
from pricerec_core.shop.audit.verdicts import Verdicts
from pricerec_core.shop.reading.exports import read_purchases


def read_orders(study: Study, files: Sequence[str]) -> tuple[Purchases, Export]:
    """A shop's files, whole, or else a named data set. The export is what the report's commands will name."""
    if not study.is_file:
        return study.data, Export(["orders.csv"])
    export = Export(files or [study.dataset], study.reading)
    with working_on("Reading the orders"):
        return call_with(read_purchases, export.source, **study.reading), export


def save_findings(folder: Path, trial: Trial, verdicts: Verdicts) -> None:
    write_csv(trial.means().rename_axis("model"), folder / "scores.csv")
    write_text(f"{lists_finding(trial, verdicts)}\n\n{price_finding(trial, verdicts)}", folder / "verdict.txt")


def save_customers(folder: Path, recommended: pd.DataFrame, customers: pd.DataFrame) -> None:
    write_csv(recommended, folder / "recommendations.csv", index=False)
    write_csv(customers, folder / "customers.csv", index=False)
