"""The rows of the table. Each side of a row is timed in a process of its own, one at a time."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

lazy import torch

from benchmarks import releases, workloads
from benchmarks.probe import RANKED_USERS, Result
from benchmarks.releases import ROOT

PEERS = ROOT / ".venv-peers" / "bin" / "python"
_ONE_LIST = 0.001  # the target, in seconds, for up to 20,000 items
Row = tuple[str, str, str, str, str]
Rows = Iterator[Row]


def measure(function: str, *arguments: Any) -> Result:
    """Call `module.function` of this package, in the peers' environment if the module is theirs."""
    module, peer = function.split(".")[0], function.startswith("peer")
    script = f"from benchmarks import probe, {module}; probe.report({function})"
    command = [str(PEERS if peer else sys.executable), "-W", "ignore", "-c", script, *map(str, arguments)]
    # The baselines keep OpenMP's own spin count, which importing pricerec would shorten.
    extra = {"GOMP_SPINCOUNT": "300000"} if peer or "plain torch PUP" in arguments else {}
    if "implicit" in function:
        extra["OPENBLAS_NUM_THREADS"] = "1"  # as implicit asks
    environment = os.environ | extra | {"PRICEREC_PROGRESS": "off"}
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=environment).splitlines()[-1])


def shown(result: Result | float) -> str:
    if not isinstance(result, dict):
        return f"{float(f'{result:.3g}'):,g} s" if result >= 0.1 else f"{1000 * result:.3g} ms"
    scores = [f"{name} {result[name]:.4f}" for name in ("NDCG@50", "RMSE") if name in result]
    return ", ".join([shown(result["seconds"]), *(scores or [f"{result['gb']:.2f} GB"])])


def versus(work: str, ours: Any, rival: str, theirs: Any, target: float | None = None) -> Row:
    our_time, their_time = (side["seconds"] if isinstance(side, dict) else side for side in (ours, theirs))
    goal = "" if target is None else f"{target:g}×" + ", **missed**" * (their_time / our_time < target)
    return work, shown(ours), f"{rival}: {shown(theirs)}", f"{their_time / our_time:.3g}×", goal


def alone(work: str, ours: Any, limit: float | None = None) -> Row:
    return (
        work,
        shown(ours),
        "",
        "",
        "" if limit is None else f"under {shown(limit)}" + ", **missed**" * (ours >= limit),
    )


def pup(folder: Path) -> Rows:
    found = {}
    for data in ("tiny", "yelp-size", "yelp-size-x10"):
        file = workloads.save_split(folder, data)
        ours, theirs = (measure("ours.epochs", file, name) for name in ("PUP", "plain torch PUP"))
        found[data] = {"seconds": ours["PUP"], "gb": ours["gb"]}
        theirs["seconds"] = theirs["plain torch PUP"]
        yield versus(f"PUP epoch, {data}", found[data], "whole-graph torch", theirs, None if data == "tiny" else 25)
    growth = found["yelp-size-x10"]["seconds"] / found["yelp-size"]["seconds"] / 10
    goal = "under 1.5×" + ", **missed**" * (growth > 1.5)
    yield "PUP's time a purchase at ten times the size", f"{growth:.3g}×", "", "", goal


def recbole(folder: Path) -> Rows:
    targets = {"BPR-MF": 8, "FM": 8, "GC-MC": 8, "NGCF": 8, "LightGCN": 4, "DeepFM": 2}
    for data in ("tiny", "yelp-size"):
        file = workloads.save_split(folder, data)
        ours, theirs = measure("ours.epochs", file, *targets), measure("peer_recbole.epochs", file)
        for name, target in targets.items():
            yield versus(f"{name} epoch, {data}", ours[name], "RecBole", theirs[name], target)


def cuda(folder: Path) -> Rows:
    """No rows where torch sees no GPU."""
    if not torch.cuda.is_available():
        return
    names = ("PUP", "BPR-MF", "FM", "GC-MC", "NGCF", "LightGCN", "DeepFM")
    for data in ("yelp-size", "yelp-size-x10"):
        file = workloads.save_split(folder, data)
        on_gpu, on_cpu = measure("ours.cuda_epochs", file, *names), measure("ours.epochs", file, *names)
        for name in names:
            yield versus(f"{name} epoch on a GPU, {data}", on_gpu[name], "CPU", on_cpu[name])
    file = workloads.ratings_file(folder, 1_000_000)
    on_gpu, on_cpu = measure("ours.earp_fit", file, "cuda"), measure("ours.earp_fit", file)
    yield versus("EARP-M on a GPU, 1M ratings", on_gpu, "CPU", on_cpu)


def serving(folder: Path) -> Rows:
    for data in ("yelp-size", "yelp-size-x10"):
        file = workloads.save_split(folder, data)
        ours, theirs = measure("ours.serving", file), measure("peers.implicit_serving", file)
        who = f"{RANKED_USERS:,} users"
        yield versus(f"Top-100 evaluation of {who}, {data}", ours["evaluate"], "implicit", theirs["evaluate"], 2)
        yield versus(f"Top 10 for {who}, {data}", ours["all"], "implicit", theirs["all"], 2)
        yield versus(f"Top 10 for one user, {data}", ours["one"], "implicit", theirs["one"])

    times = measure("ours.one_list", workloads.save_split(folder, "yelp-size"))
    in_order = sorted(times.keys() - {"gb"}, key=times.__getitem__)
    if quick := [name for name in in_order if times[name] < _ONE_LIST]:
        yield alone(f"One user's list, the slowest of {', '.join(quick)}", times[quick[-1]], _ONE_LIST)
    for name in in_order[len(quick) :]:
        yield alone(f"One user's list, {name}", times[name], _ONE_LIST)


def bpr(folder: Path) -> Rows:
    theirs = measure("peers.implicit_best", file := workloads.save_split(folder, "amazon-beauty"))
    ours = measure("ours.bpr_time_to", file, theirs["NDCG@50"])
    yield versus("BPR-MF, to implicit's best score, amazon-beauty", ours, "implicit", theirs, 2)


def ratings(folder: Path) -> Rows:
    file = workloads.ratings_file(folder, 1_000_000)
    theirs = measure("peers.cornac_best", file)
    for label, name, target in (("BiasedMF", "BiasedMF", 2), ("EARP-M", "EARP", 1)):
        ours = measure("ours.rating_time_to", file, name, theirs["RMSE"])
        yield versus(f"{label}, to Cornac's best score, 1M ratings", ours, "Cornac MF", theirs, target)
    ours, theirs = measure("ours.earp_fit", file), measure("peers.surprise_fit", file)
    yield versus("EARP-M at its defaults, 1M ratings", ours, "Surprise SVD", theirs)


def reading(folder: Path) -> Rows:
    file = workloads.orders_file(folder, 10_000_000)
    ours = measure("ours.read_and_split", file)
    for ids, target in (("numbers", 0.5), ("text", None)):
        theirs = measure("ours.pandas_read", file, ids)
        yield versus("10M-line CSV to a split", ours, f"pandas.read_csv, ids as {ids}", theirs, target)


def functions(folder: Path) -> Rows:
    times = measure("functions.time_all", folder)
    names = [name.removeprefix("large ") for name in times if name.startswith("large ")]
    slow = [name for name in names if times[f"large {name}"] >= 1]
    for name in sorted(slow, key=lambda name: -times[f"large {name}"]):
        both = f"{shown(times[f'small {name}'])} and {shown(times[f'large {name}'])}"
        yield f"{name}; 10,000 and 1M lines", both, "", "", ""
    yield f"Each of {len(names) - len(slow)} other calls; 1M lines", "under 1 s", "", "", ""


def _beside_first_release(work: str, times: Sequence[float], target: float | None = None) -> Row:
    return versus(work, times[0], releases.FIRST_RELEASE, times[1], target)


def commands(folder: Path) -> Rows:
    def command(*words: Any) -> list[float]:
        return releases.process_seconds(folder, releases.COMMAND, *words)

    first_fit = releases.process_seconds(folder, releases.FIRST_FIT, repeats=1)
    yield _beside_first_release("A first PUP fit, with compilation", first_fit, 2)
    yield _beside_first_release("`pricerec --help`", command("--help"))
    for lines, large in ((10_000, False), (1_000_000, True)):
        file = workloads.orders_file(folder, lines)
        fit, audit = ("fit", file, "--out", "shop.model"), ("audit", file, "--out", "audit")
        for words in () if large else (fit, audit):  # compiles
            releases.process_seconds(folder, releases.COMMAND, *words, repeats=1)
        yield _beside_first_release(f"`pricerec inspect`, {lines:,} lines", command("inspect", file))
        yield _beside_first_release(f"`pricerec fit`, {lines:,} lines", command(*fit), 2 if large else None)
        yield _beside_first_release(f"`pricerec audit`, {lines:,} lines", command(*audit), 3 if large else None)

    printed = [releases.output(copy, releases.LISTS, "shop.model").split() for copy in releases.copies(folder)]
    everybody, one = ([float(times[place]) for times in printed] for place in (0, 1))
    work = "PriceBlend's lists for all 50,000 customers"
    yield _beside_first_release(work, everybody, 3)
    neighbours = measure("peers.implicit_neighbours", file)["seconds"]
    yield versus(work, everybody[0], "implicit's item-to-item", neighbours, 1)
    yield *_beside_first_release("PriceBlend's list for one", one)[:4], alone("", one[0], _ONE_LIST)[4]
    yield _beside_first_release("`pricerec recommend`, one customer", command("recommend", "shop.model", "--users", 1))


def table_2(folder: Path) -> Rows:
    file = workloads.table_2_file(folder)
    for copy in releases.copies(folder):  # compiles
        releases.output(copy, releases.TABLE_2, file, 2000, 1)
    times = releases.process_seconds(folder, releases.TABLE_2, file, workloads.TABLE_2_PAIRS, 20)
    yield _beside_first_release("Table II's eight models, 20 epochs each, at Yelp's size", times, 2)


def notebooks(folder: Path) -> Rows:
    times = releases.process_seconds(folder, releases.COMMAND, "reproduce")
    yield *_beside_first_release("`make notebooks`, empty cache", times)[:4], alone("", times[0], 150)[4]


GROUPS: dict[str, Callable[[Path], Rows]] = {
    group.__name__: group
    for group in (commands, table_2, notebooks, serving, pup, recbole, bpr, ratings, reading, functions, cuda)
}
