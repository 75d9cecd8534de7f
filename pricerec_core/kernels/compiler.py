"""The three ways in which a kernel is compiled: `inlined`, `serial` and `threaded`."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FunctionType
from typing import Any

from numba import njit

from pricerec_core import loaded_code
from pricerec_core.kernels import first_use, threads

first_use.watch_compilation()
inlined = njit(inline="always", error_model="numpy")


def _compile(function: Any, parallel: bool) -> Any:
    """Compile on first use, and keep the result on disk if that is possible and safe."""
    options = {"parallel": parallel, "nogil": True, "error_model": "numpy"}
    if version := loaded_code.digest("kernels", comments=True):
        # numba notices edits only to a kernel's own file, and files its cache by the kernel's name.
        renamed = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
        renamed.__qualname__ = f"{function.__name__}_{'threaded' if parallel else 'serial'}_{version}"
        with suppress(RuntimeError):  # raised where no folder can be written to
            return njit(renamed, cache=True, **options)
    return njit(function, **options)


def serial(function: Callable[..., Any]) -> Any:
    """A kernel that Python, or another kernel, may call."""
    return _compile(function, parallel=False)


def threaded(function: Callable[..., Any]) -> Any:
    """A kernel with `prange` loops. Only Python may call it, from any thread or process."""
    on_all_threads, on_one_thread = _compile(function, parallel=True), serial(function)

    @wraps(function)
    def launch(*arguments: Any) -> Any:
        if threads.process.is_forked:
            return on_one_thread(*arguments)
        with threads.process.launching:
            return on_all_threads(*arguments)

    return launch
