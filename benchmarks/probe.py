"""Timing and peak memory. It runs in the peers' environment too, so it needs only the standard library."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

Result = dict[str, float]
# Ranking is timed on all users, or on this many of a larger set: the number in the paper's Yelp set.
RANKED_USERS = 20_637
_PATIENCE = 2.5


def batch_size(data: str) -> int:
    return 10_240 if data.endswith("x10") else 1024


def seconds(work: Callable[[], Any], repeats: int = 5) -> float:
    """The median of `repeats` runs, or of as many as start within a few seconds."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < _PATIENCE:
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return median(times)


def epoch_seconds(batches: Callable[[], Iterable[Any]], count: int, train: Callable[[Iterable[Any]], Any]) -> float:
    """The time for `train` to take all `count` batches. A slow epoch is cut short, and its steps' time scaled up."""

    def timed(limit: float) -> float:
        stamps = []

        def limited() -> Iterator[Any]:
            for batch in batches():
                stamps.append(perf_counter())
                if stamps[-1] - started > limit and len(stamps) > (3 if limit else 1):
                    return
                yield batch
            stamps.append(perf_counter())

        started = perf_counter()
        train(limited())
        return stamps[0] - started + (stamps[-1] - stamps[0]) * count / (len(stamps) - 1)

    timed(0)  # compiles, and makes the optimiser's state
    times = [timed(_PATIENCE)]
    while len(times) < 5 and sum(times) < _PATIENCE / 2:
        times.append(timed(_PATIENCE))
    return median(times)


def report(benchmark: Callable[..., dict[str, Any]]) -> None:
    result = benchmark(*sys.argv[1:])
    # Linux only. getrusage would count the parent's peak as well.
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]
    print(json.dumps(result | {"gb": int(peak) * 1024 / 1e9}))
