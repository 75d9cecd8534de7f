"""The public functions that have no peer, each timed once on random orders and simulated ratings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pricerec_core as pr
from benchmarks import workloads
from benchmarks.probe import Result, seconds


def _time_all(folder: Path, lines: int) -> Result:
    times = {}

    def timed(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        results = []
        times[name] = seconds(lambda: results.append(function(*arguments)), 1)
        return results[0]

    data = timed("read_purchases", pr.read_purchases, workloads.orders_file(folder, lines))
    timed("simulate_purchases", lambda: pr.simulate_purchases(users=lines // 20, items=len(data.items)))
    timed("k_core", data.k_core, 5)
    split = timed("split, per-user", data.split, "per-user")
    for function in (pr.price_levels, pr.cwtp_entropy, pr.level_concentration, pr.Purchases.shuffle_prices):
        timed(function.__name__, function, data)
    for name in ("ItemPop", "ItemKNN", "PriceBlend"):
        model = timed(f"{name}.fit", getattr(pr, name)().fit, split.train)
        timed(f"{name}.recommend, everybody", model.recommend)
    user, item = split.train.users[0], data.items[0]
    timed("PriceBlend.recommend, one user", model.recommend, user)
    timed("PriceBlend.recommend_for_basket", model.recommend_for_basket, [item])
    timed("PriceBlend.explain", model.explain, user, item)
    timed("save", model.save, folder / "functions.model")
    timed("load_model", pr.load_model, folder / "functions.model")

    ratings = timed("simulate_ratings", lambda: pr.simulate_ratings(users=lines // 50, items=max(50, lines // 100)))
    train, test = timed("Ratings.split", ratings.split, 0.8)
    for name in ("PMF", "LLORMA", "CPMF", "RatingFM", "CoMF"):
        model = timed(f"{name}.fit", getattr(pr, name)().fit, train)
    timed("evaluate_ratings", pr.evaluate_ratings, model, test)
    return times


def time_all(folder: str, lines: str) -> Result:
    _time_all(Path(folder), 5000)  # imports and compiles
    return _time_all(Path(folder), int(lines))
