"""Timing and peak memory. It runs in the peers' environment too, so it needs only the standard library."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return median(times)


def report(benchmark: Callable[..., dict[str, float]]) -> None:
    result = benchmark(*sys.argv[1:])
    # Linux only. getrusage would count the parent's peak as well.
    peak = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]
    print(json.dumps(result | {"gb": int(peak) * 1024 / 1e9}))
