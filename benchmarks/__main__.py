"""Prints the tables of docs/performance.md. Each timing runs in a process of its own, one at a time."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from benchmarks import workloads

ROOT = Path(__file__).parents[1]
PEERS = ROOT / ".venv-peers" / "bin" / "python"
Rows = Iterator[tuple[str, str, str, str]]


def measure(name: str, *arguments: Any, peer: bool = False) -> dict[str, float]:
    """Call a function of ours.py, or of peers.py in the peers' environment."""
    script = f"from benchmarks import {'peers' if peer else 'ours'} as m, probe; probe.report(m.{name})"
    command = [str(PEERS if peer else sys.executable), "-c", script, *map(str, arguments)]
    # The baselines keep OpenMP's own spin count, which importing pricerec would shorten.
    extra = {"GOMP_SPINCOUNT": "300000"} if peer or "torch" in name else {}
    environment = os.environ | extra | {"PRICEREC_PROGRESS": "off"}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment).splitlines()[-1])


def shown(result: dict[str, float]) -> str:
    return f"{result['seconds']:.3g} s, {result['gb']:.2f} GB" + (
        f", RMSE {result['rmse']:.4f}" if "rmse" in result else ""
    )


def versus(work: str, ours: dict[str, float], rival: str, theirs: dict[str, float]) -> tuple[str, str, str, str]:
    return work, shown(ours), f"{rival}: {shown(theirs)}", f"{theirs['seconds'] / ours['seconds']:.3g}×"


def pup(_: Path) -> Rows:
    for data in ("tiny", "yelp-size", "complete-journey"):
        ours, theirs = measure("pup_epoch", data), measure("torch_epoch", data)
        yield versus(f"PUP epoch, {data}", ours, "whole-graph torch", theirs)
    yield "PUP epoch, yelp-size-x10, batch 10,240", shown(measure("pup_epoch", "yelp-size-x10")), "", ""


def earp(folder: Path) -> Rows:
    file = workloads.ratings_file(folder, 1_000_000)
    yield versus(
        "EARP-M, 1M ratings", measure("earp_fit", file), "Surprise SVD", measure("surprise_fit", file, peer=True)
    )
    for millions in (3, 10):
        yield (
            f"EARP-M, {millions}M ratings",
            shown(measure("earp_fit", workloads.ratings_file(folder, millions * 10**6))),
            "",
            "",
        )


def reading(folder: Path) -> Rows:
    file = workloads.orders_file(folder, 10_000_000)
    ours = measure("read_and_split", file, "global")
    for ids in ("numbers", "text"):
        yield versus(
            "10M-line CSV to a split", ours, f"pandas.read_csv, ids as {ids}", measure("pandas_read", file, ids)
        )
    yield "10M-line CSV to a per-user split", shown(measure("read_and_split", file, "per-user")), "", ""


def blend(_: Path) -> Rows:
    for data in ("complete-journey", "yelp-size"):
        yield versus(
            f"PriceBlend fit, {data}", measure("fit", "PriceBlend", data), "our EASE", measure("fit", "EASE", data)
        )
    yield "PriceBlend fit, 200,000 items", shown(measure("fit", "PriceBlend", "200k-items")), "", ""


def commands(folder: Path) -> Rows:
    file, model = workloads.orders_file(folder, 1_000_000), folder / "shop.model"
    calls: dict[str, list[Any]] = {
        "--help": ["--help"],
        "inspect, 1M lines": ["inspect", file],
        "fit, 1M lines": ["fit", file, "--out", model],
        "recommend, one customer": ["recommend", model, "--users", "1"],
        "audit, 1M lines": ["audit", file, "--out", folder],
    }
    for work, arguments in calls.items():
        started = perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("pricerec"), *map(str, arguments)], check=True, capture_output=True
        )
        yield f"pricerec {work}", f"{perf_counter() - started:.3g} s", "", ""


GROUPS: dict[str, Callable[[Path], Rows]] = {group.__name__: group for group in (pup, earp, reading, blend, commands)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - GROUPS.keys():
        sys.exit(f"No such group: {', '.join(unknown)}. The groups are: {', '.join(GROUPS)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Ours | Beside | Speed-up |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or GROUPS:
            for row in GROUPS[name](Path(scratch)):
                print("| " + " | ".join(row) + " |", flush=True)
