"""`pricerec audit`: notebook 16, exported as one page."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

lazy from nbconvert import HTMLExporter

from pricerec_core.commands.arguments import require_new_output
from pricerec_core.commands.reading_options import NO_OPTIONS, ReadingOptions
from pricerec_core.errors import require
lazy from pricerec_core.commands.notebooks import execute, find_notebook
lazy from pricerec_core.export import write_text
lazy from pricerec_core.shop.audit.layout import fill
lazy from pricerec_core.shop.sources import describe
lazy from pricerec_core.storage import atomic_write

_TABLES = ("recommendations.csv", "customers.csv")


def audit(files: list[Path], /, *, out: Path, repeats: bool = False, reading: ReadingOptions = NO_OPTIONS) -> None:
    """Report how personal lists do against best sellers, and whether price matters.

    Args:
        files: The export: CSV, TSV, Excel, Parquet or JSON Lines, perhaps compressed.
        out: The folder for report.html, recommendations.csv and customers.csv.
        repeats: Count buying a product again as a purchase to foresee.
    """
    for file in files:
        require(file.is_file(), f"There is no file at {file}.")
    for name in ("report.html", *_TABLES):
        require_new_output(out / name, *files, reading.items, reading.orders)
    print(f"Auditing {', '.join(file.name for file in files)}. A million lines take about a minute.\n", flush=True)

    notebook, dataset = find_notebook("16"), str(files[0].resolve())
    # The results hold customers' ids, so even unfinished ones stay in the folder that the user chose.
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        parameters = {
            "dataset": dataset,
            "files": [str(file) for file in files],
            "reading": reading.keywords(),
            "repeats": repeats,
            "profile": "full",
            "out": scratch,
        }
        executed = execute(notebook, parameters, executed=None)
        exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)
        body, _ = exporter.from_notebook_node(executed)
        results = Path(scratch, describe(dataset).folder, notebook.stem)
        for name in _TABLES:
            with atomic_write(out / name) as copy:
                shutil.copyfile(results / name, copy)
        write_text(fill("page", body=body), out / "report.html")
        print((results / "verdict.txt").read_text(encoding="utf-8"))
    print(f"\nThe report is {(out / 'report.html').resolve()}. Beside it are {' and '.join(_TABLES)}.")
