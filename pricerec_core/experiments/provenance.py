"""Which code computes a run. Where that cannot be told, the run is not cached."""

import hashlib
import platform
import sys
from importlib.metadata import version
from types import FunctionType

from pricerec_core import loaded_code
from pricerec_core.models.base import Model, is_built_in

_COMPUTING_PARTS = ("data", "kernels", "metrics", "models", "experiments/runs.py")
_LIBRARIES = {name: name for name in ("numpy", "pandas", "scipy", "numba", "llvmlite", "torch")}
_LIBRARIES["scikit-learn"] = "sklearn"


def library_versions() -> str:
    """Python's, and each numeric library's: the one that is loaded, or else the one that would be."""
    versions = {"python": platform.python_version()}
    for package, module in _LIBRARIES.items():
        found = getattr(sys.modules.get(module), "__version__", None) or version(package)
        versions[package] = found.partition("+")[0]
    return " ".join(f"{name}={number}" for name, number in versions.items())


def package_code(kind: type[Model]) -> str | None:
    """A digest of this package's part in a run of the class, or None if it has changed since it was imported."""
    own_folders = {"/".join(base.__module__.split(".")[1:-1]) for base in kind.__mro__ if is_built_in(base)}
    return None if _is_patched() else loaded_code.digest(*sorted({*_COMPUTING_PARTS, *own_folders}))


def model_code(kind: type[Model]) -> str | None:
    """As `package_code`, with the versions that a user's classes declare. None if the class declares none."""
    code = package_code(kind)
    if code is None or is_built_in(kind):
        return code
    if vars(kind).get("cache_version") is None:
        return None
    declared = [(base.__module__, base.__qualname__, vars(base).get("cache_version")) for base in kind.__mro__]
    return hashlib.sha256(repr([code, declared]).encode()).hexdigest()[:16]


def _is_patched() -> bool:
    """Whether a notebook or script has put a function of its own into one of this package's modules or classes."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("pricerec_core.")]
    members = [member for module in modules for member in list(vars(module).values())]
    classes = [member for member in members if isinstance(member, type) and is_built_in(member)]
    members += [member for kind in classes for member in vars(kind).values()]
    functions = [member.fget if type(member) is property else member for member in members]
    return any(type(function) is FunctionType and function.__module__ == "__main__" for function in functions)
