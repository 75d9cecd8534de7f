"""Keeps the thread pools of numba, torch and BLAS safe to use from several threads, and after a fork."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

from pricerec_core.progress import progress


@dataclass
class _Process:
    #: OpenMP's threads do not survive a fork. A child that asks for them hangs or is aborted.
    is_forked: bool = False
    #: numba's workqueue layer, the only one on a plain macOS, aborts if two threads launch kernels at once.
    launching: Lock = field(default_factory=Lock)
    counting: Lock = field(default_factory=Lock)
    blas_borrowers: int = 0
    blas_threads: int = 1
    blas_limit: Any = None


process = _Process()


def _after_fork() -> None:
    global process
    process = _Process(is_forked=True)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def borrowed_from_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it had. The last of overlapping callers gives them back."""
    with process.counting:
        if not process.blas_borrowers:
            process.blas_threads = max((pool["num_threads"] for pool in _blas().info()), default=1)
            process.blas_limit = _blas().limit(limits=1)
        process.blas_borrowers += 1
    try:
        yield process.blas_threads
    finally:
        with process.counting:
            process.blas_borrowers -= 1
            if not process.blas_borrowers:
                process.blas_limit.restore_original_limits()


def on_threads[Result](work: Callable[[Any], Result], parts: Sequence[Any], most: int, label: str) -> list[Result]:
    """`work` on each part, on as many threads as BLAS may use, and at `most` so many."""
    if len(parts) <= 1:
        return [work(part) for part in parts]
    with borrowed_from_blas() as threads:
        executor = ThreadPoolExecutor(min(threads, most))
        try:
            return list(progress(executor.map(work, parts), label, "part", len(parts)))
        finally:
            executor.shutdown(cancel_futures=True)
