"""`pricerec audit`: notebook 16, exported as one page."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from pricerec_core.commands.arguments import require_new_output
from pricerec_core.commands.reading_options import NO_OPTIONS, ReadingOptions
from pricerec_core.errors import require

# nbconvert's full templates load scripts from the internet. This page needs none, and may load nothing.
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Does price matter in your shop?</title>
<style>
body { font: 16px/1.55 system-ui, sans-serif; color: #222; background: #fff }
body { max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem } img { max-width: 100% } .anchor-link { display: none } .output_area { overflow-x: auto }
table { border-collapse: collapse; border: 0; margin: 1rem 0; font-size: 14px }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: .3rem .7rem; text-align: right }
tbody th { text-align: left }
pre { background: #f6f6f6; padding: .8rem; font-size: 13px; white-space: pre-wrap }
blockquote { border-left: 4px solid #0077bb; background: #f0f7fb; margin: 1rem 0; padding: .2rem 1rem }
</style></head><body>BODY</body></html>
"""


def audit(files: list[Path], /, *, out: Path, repeats: bool = False, reading: ReadingOptions = NO_OPTIONS) -> None:
    """Report whether price matters to a shop's customers.

    Args:
        files: The export: CSV, TSV, Excel, Parquet or JSON Lines, perhaps compressed.
        out: The folder for report.html and recommendations.csv.
        repeats: Count repeat purchases as targets too.
    """
    from nbconvert import HTMLExporter

    from pricerec_core.commands.notebooks import execute, find_notebook
    from pricerec_core.export import write_text
    from pricerec_core.shop.sources import describe

    require(len(files) == 1, "The audit reads one file.")
    file = files[0]
    require(file.is_file(), f"There is no file at {file}.")
    report, recommendations = out / "report.html", out / "recommendations.csv"
    for path in (report, recommendations):
        require_new_output(path, file, reading.items)
    notebook, dataset = find_notebook("16"), str(file.resolve())
    print(f"Auditing {file.name}. A million lines take a few minutes.", flush=True)
    with TemporaryDirectory() as scratch:
        os.environ["PRICEREC_CACHE"] = scratch  # cached runs hold customers' ids, and must not outlive the command
        parameters = {
            "dataset": dataset,
            "profile": "full",
            "out": scratch,
            "reading": reading.keywords(),
            "repeats": repeats,
        }
        executed = execute(notebook, parameters, Path(scratch, notebook.name))
        options = {"exclude_input": True, "exclude_input_prompt": True, "exclude_output_prompt": True}
        body, _ = HTMLExporter(template_name="basic", **options).from_notebook_node(executed)
        results = Path(scratch, describe(dataset).folder, notebook.stem)
        shutil.move(results / recommendations.name, recommendations)
        print((results / "verdict.txt").read_text(encoding="utf-8"))
    write_text(_PAGE.replace("BODY", body), report)
    print(f"Report: {report.resolve()}\nRecommendations: {recommendations.resolve()}")
