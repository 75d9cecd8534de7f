"""A hash of the code that computes a run, so that a change to it is never answered from the cache."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib

from pricerec_core.storage import PACKAGE

# Imported by the models, but with no part in any result.
_BYSTANDERS = {
    f"{PACKAGE.name}.{name}" for name in ("errors", "progress", "models.serving", "data.report", "models.model_file")
}


@cache
def _read_module(name: str) -> tuple[str, frozenset[str]]:
    """A module of this package, less comments, layout and docstrings, and those that it imports."""
    path = PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py")
    if name in _BYSTANDERS or not path.exists():
        return "", frozenset()
    tree, imports = ast.parse(path.read_bytes()), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(PACKAGE.name):
            imports |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
    return ast.dump(tree), frozenset(imports)


def _module_parts(name: str, seen: set[Any]) -> Iterator[str]:
    if name not in seen:
        seen.add(name)
        code, imports = _read_module(name)
        yield code
        for imported in sorted(imports):
            yield from _module_parts(imported, seen)


def _is_library(module: str) -> bool:
    top = module.partition(".")[0]
    file = Path(getattr(sys.modules.get(top), "__file__", None) or "")
    return top in sys.stdlib_module_names or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def _names_used(code: CodeType) -> set[str]:
    inner = (_names_used(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _parts(thing: Any, seen: set[Any]) -> Iterator[str]:
    """Users' own classes may live in a notebook cell, so they are followed through their bytecode."""
    for wrapped in ("__wrapped__", "fget", "func"):
        thing = thing if isinstance(thing, type | ModuleType) else getattr(thing, wrapped, thing)
    if isinstance(thing, type | FunctionType):
        if thing.__module__.startswith(PACKAGE.name):
            yield from _module_parts(thing.__module__, seen)
        elif thing not in seen:
            seen.add(thing)
            yield thing.__qualname__
            if thing.__module__.partition(".")[0] in seen or not _is_library(thing.__module__):
                yield from (part for member in _members(thing) for part in _parts(member, seen))
    elif isinstance(thing, CodeType):
        yield f"{thing.co_code.hex()}{thing.co_names}"
        yield from (part for constant in thing.co_consts for part in _parts(constant, seen))
    elif isinstance(thing, ModuleType):
        yield thing.__name__ if _is_library(thing.__name__) else inspect.getsource(thing)
    elif isinstance(thing, frozenset):
        yield repr(sorted(thing, key=repr))
    else:
        try:
            yield joblib.hash(thing)
        except Exception:  # Locks, files and the like hold no logic.
            yield type(thing).__name__


def _members(thing: type | FunctionType) -> list[Any]:
    if isinstance(thing, type):
        written = {
            name: member
            for name, member in vars(thing).items()
            if not name.startswith("__") or name in ("__post_init__", "__call__") or _is_own_init(thing, name)
        }
        return [*thing.__bases__, *(part for name in sorted(written) for part in (name, written[name]))]
    names = sorted(_names_used(thing.__code__) & thing.__globals__.keys())
    enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
    defaults = [*(thing.__defaults__ or ()), thing.__kwdefaults__]
    return [thing.__code__, *defaults, *enclosed, *(thing.__globals__[name] for name in names)]


def _is_own_init(cls: type, name: str) -> bool:
    return name == "__init__" and "__dataclass_fields__" not in vars(cls)


def source_hash(*things: Any) -> str:
    """Covers these classes and functions and all they use, down to installed libraries."""
    # The packages that the things come from are followed even where they are installed as libraries.
    seen: set[Any] = {thing.__module__.partition(".")[0] for thing in things}
    return hashlib.sha256("\n".join(part for thing in things for part in _parts(thing, seen)).encode()).hexdigest()[:16]
