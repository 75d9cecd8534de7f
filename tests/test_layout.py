"""Data flows one way through the core's folders, so imports point the other way only."""

import ast

from pricerec_core.storage import PACKAGE

FLOW = ["data", "files", "training", "models", "metrics", "experiments", "commands"]


def imported_folders(path):
    modules = [node.module for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
    return {module.split(".")[1] for module in modules if module.startswith("pricerec_core.")} & set(FLOW)


def test_only_early_stopping_imports_from_a_later_folder():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(FLOW)
    against_the_flow = [
        (f"{folder}/{path.name}", other)
        for place, folder in enumerate(FLOW)
        for path in (PACKAGE / folder).glob("*.py")
        for other in imported_folders(path) - set(FLOW[: place + 1])
    ]
    assert against_the_flow == [("models/bpr.py", "metrics")]
