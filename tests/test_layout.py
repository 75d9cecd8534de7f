"""Imports point one way, and every public name loads."""

import ast
import graphlib

import pricerec_core as pr
from pricerec_core.storage import PACKAGE

# A folder may import only from those before it.
FOLDERS = ["data", "kernels", "metrics", "models", "experiments", "shop", "commands"]
FILES = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}


def imports_of(path):
    """The package's modules that a file imports, inside functions and for type checking too."""
    statements = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
    names = {node.module for node in statements}
    names |= {f"{node.module}.{alias.name}" for node in statements for alias in node.names}
    return {name.removeprefix("pricerec_core.") for name in names if name.startswith("pricerec_core.")} & FILES.keys()


IMPORTS = {module: imports_of(path) for module, path in FILES.items()}


def test_no_import_runs_in_a_circle():
    order = list(graphlib.TopologicalSorter(IMPORTS).static_order())
    assert order.index("data.graph") < order.index("models.pup")


def test_no_folder_imports_from_a_later_one():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(FOLDERS)
    place = {module: FOLDERS.index(folder) for module in FILES if (folder := module.partition(".")[0]) in FOLDERS}
    backwards = [
        (module, other) for module in place for other in IMPORTS[module] if place.get(other, 0) > place[module]
    ]
    assert backwards == []


def test_only_kernels_use_numba():
    users = {module.partition(".")[0] for module, path in FILES.items() if "from numba" in path.read_text("utf-8")}
    assert users == {"kernels"}


def test_every_public_name_loads():
    assert set(pr.MODELS) < set(pr.__all__)
    assert [name for name in pr.__all__ if name != "MODELS" and getattr(pr, name).__name__ != name] == []
