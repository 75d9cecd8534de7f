"""The rows of the table. Each side of a row is timed in a process of its own, one at a time."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks import releases, workloads
from benchmarks.probe import RANKED_USERS, Result
from benchmarks.releases import ROOT

PEERS = ROOT / ".venv-peers" / "bin" / "python"
DATA = ("tiny", "yelp-size", "complete-journey", "yelp-size-x10")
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
    found, targets = {}, {"yelp-size": 25, "complete-journey": 20}
    for data in DATA:
        file = workloads.save_split(folder, data)
        ours, theirs = (measure("ours.epochs", file, name) for name in ("PUP", "plain torch PUP"))
        found[data] = {"seconds": ours["PUP"], "gb": ours["gb"]}
        theirs["seconds"] = theirs["plain torch PUP"]
        yield versus(f"PUP epoch, {data}", found[data], "whole-graph torch", theirs, targets.get(data))
    small, large = found["yelp-size"], found["yelp-size-x10"]
    for what, growth, limit in (
        ("time a purchase", large["seconds"] / small["seconds"] / 10, 1.5),
        ("memory", large["gb"] / small["gb"], 10),
    ):
        goal = f"under {limit:g}×" + ", **missed**" * (growth > limit)
        yield f"PUP's {what} at ten times the size", f"{growth:.3g}×", "", "", goal


def batch(folder: Path) -> Rows:
    for name in ("BPR-MF", "PUP"):
        grown, fixed = (measure("ours.accuracy_by_batch", name, size) for size in ("default", 1024))
        work = f"{name}'s NDCG@50 at the default batch, {grown['pairs'] / 1e6:.1f}M simulated pairs"
        yield work, f"{grown['NDCG@50']:.4f}", f"batch 1,024: {fixed['NDCG@50']:.4f}", "", ""


def recbole(folder: Path) -> Rows:
    targets = {"BPR-MF": 8, "FM": 8, "GC-MC": 8, "NGCF, 1 layer": 8, "NGCF, 3 layers": 2, "DeepFM": 2, "LightGCN": 4}
    for data in DATA:
        file = workloads.save_split(folder, data)
        ours, theirs = measure("ours.epochs", file, *targets), measure("peer_recbole.epochs", file)
        for name, target in targets.items():
            yield versus(f"{name}: epoch, {data}", ours[name], "RecBole", theirs[name], target)
        ranking = measure("ours.deepfm_ranking", file)["seconds"]
        yield versus(f"DeepFM: top 100 for each user, {data}", ranking, "RecBole", theirs["ranking"], 4)


def serving(folder: Path) -> Rows:
    for data in DATA:
        file = workloads.save_split(folder, data)
        ours, theirs = measure("ours.serving", file), measure("peers.implicit_serving", file)
        who = f"{RANKED_USERS:,} users" if "x10" in data else "all users"
        yield versus(f"Top-100 evaluation of {who}, {data}", ours["evaluate"], "implicit", theirs["evaluate"], 2)
        yield versus(f"Top 10 for {who}, {data}", ours["all"], "implicit", theirs["all"], 2)
        work = f"Top 10 for one user, {data}"
        limit = None if "x10" in data else 0.001  # the target is for up to 20,000 items
        yield *versus(work, ours["one"], "implicit", theirs["one"])[:4], alone(work, ours["one"], limit)[4]


def bpr(folder: Path) -> Rows:
    for data in ("complete-journey", "amazon-beauty"):
        theirs = measure("peers.implicit_best", file := workloads.save_split(folder, data))
        ours = measure("ours.bpr_time_to", file, theirs["NDCG@50"])
        yield versus(f"BPR-MF, to implicit's best score, {data}", ours, "implicit", theirs, 2)


def ratings(folder: Path) -> Rows:
    file = workloads.ratings_file(folder, 1_000_000)
    theirs = measure("peers.cornac_best", file)
    for label, name, target in (("BiasedMF", "BiasedMF", 2), ("EARP-M", "EARP", 1)):
        ours = measure("ours.rating_time_to", file, name, theirs["RMSE"])
        yield versus(f"{label}, to Cornac's best score, 1M ratings", ours, "Cornac MF", theirs, target)
    ours, theirs = measure("ours.earp_fit", file), measure("peers.surprise_fit", file)
    yield versus("EARP-M at its defaults, 1M ratings", ours, "Surprise SVD", theirs)
    yield alone("EARP-M, 10M ratings", measure("ours.earp_fit", workloads.ratings_file(folder, 10_000_000)))


def reading(folder: Path) -> Rows:
    file = workloads.orders_file(folder, 10_000_000)
    ours = measure("ours.read_and_split", file, "global")
    for ids, target in (("numbers", 0.5), ("text", None)):
        theirs = measure("ours.pandas_read", file, ids)
        yield versus("10M-line CSV to a split", ours, f"pandas.read_csv, ids as {ids}", theirs, target)
    yield alone("10M-line CSV to a per-user split", measure("ours.read_and_split", file, "per-user"))


def blend(folder: Path) -> Rows:
    for data in ("complete-journey", "amazon-beauty", "yelp-size"):
        ours, theirs = (
            measure("ours.fit", name, workloads.save_split(folder, data)) for name in ("PriceBlend", "EASE")
        )
        goal = alone("", ours["seconds"], max(20, 3 * theirs["seconds"]))[4]
        yield *versus(f"PriceBlend fit, {data}", ours, "our EASE", theirs)[:4], goal
    file = workloads.save_split(folder, "200k-items")
    yield alone("PriceBlend fit, 200,000 items", measure("ours.fit", "PriceBlend", file))


def functions(folder: Path) -> Rows:
    small, large = (measure("functions.time_all", folder, lines) for lines in (10_000, 1_000_000))
    for name in sorted(large.keys() - {"gb"}, key=large.__getitem__, reverse=True):
        yield f"`{name}`, 10,000 and 1M lines", f"{shown(small[name])} and {shown(large[name])}", "", "", ""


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
    yield _beside_first_release("PriceBlend's lists for all 50,000 customers", everybody, 3)
    yield *_beside_first_release("PriceBlend's list for one", one)[:4], alone("", one[0], 0.001)[4]
    yield _beside_first_release("`pricerec recommend`, one customer", command("recommend", "shop.model", "--users", 1))


def notebooks(folder: Path) -> Rows:
    times = releases.process_seconds(folder, releases.COMMAND, "reproduce")
    yield *_beside_first_release("`make notebooks`, empty cache", times)[:4], alone("", times[0], 150)[4]


GROUPS: dict[str, Callable[[Path], Rows]] = {
    group.__name__: group
    for group in (pup, batch, recbole, serving, bpr, ratings, reading, blend, functions, commands, notebooks)
}
