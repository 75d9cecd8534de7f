"""What is timed in our own environment. Compilation and imports happen before the clock starts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pricerec_core as pr
from benchmarks import workloads
from benchmarks.probe import RANKED_USERS, Result, batch_size, epoch_seconds, seconds
from pricerec_core.data.graph import Nodes
from pricerec_core.models.sampling import TripleSampler

MODELS = {
    "PUP": pr.PUP(),
    "plain torch PUP": pr.PUP(device="cpu:0"),
    "BPR-MF": pr.BPRMF(),
    "FM": pr.FM(),
    "GC-MC": pr.GCMC(),
    "NGCF": pr.NGCF(),
    "DeepFM": pr.DeepFM(),
    "LightGCN": pr.LightGCN(),
}


def _epoch(model: Any, data: str, train: pr.Purchases) -> float:
    """The drawing of negatives is included."""
    model, rng = model.where_it_applies(price_levels=workloads.price_levels(data)), np.random.default_rng(0)
    nodes, batch = Nodes(train.matrix(), model.item_attributes(train)), batch_size(data)
    trainer = model.trainer(nodes, model.but(batch_size=batch).optimiser(len(train)), rng)
    sampler, firsts = TripleSampler(nodes.bought, nodes.bought), range(0, len(train), batch)

    def batches() -> Iterator[np.ndarray]:
        triples = sampler.draw(rng)
        return (triples[first : first + batch] for first in firsts)

    def take(some: Iterable[np.ndarray]) -> None:
        for triples in some:
            trainer.step(triples, model.learning_rate)

    return epoch_seconds(batches, len(firsts), take)


def epochs(data: str, *names: str) -> Result:
    train = workloads.load_split(data).train
    return {name: _epoch(MODELS[name], data, train) for name in names}


def cuda_epochs(data: str, *names: str) -> Result:
    """Copying a batch to the GPU waits for the step before it, so the clock is at most one step ahead."""
    train = workloads.load_split(data).train
    return {name: _epoch(MODELS[name].but(device="cuda"), data, train) for name in names}


def _barely_fitted(model: Any, train: pr.Purchases) -> Any:
    return model.where_it_applies(epochs=1, batch_size=len(train) // 10).fit(train)


def one_list(data: str) -> Result:
    """For each ranking model, the seconds for one user's top 10."""
    train, times = workloads.load_split(data).train, {}
    for name in pr.MODELS:
        if issubclass(kind := getattr(pr, name), pr.Ranker):
            model, users = _barely_fitted(kind(), train), iter(train.users[:201].tolist())
            model.recommend(next(users))
            times[name] = seconds(lambda: model.recommend(next(users)), 200)  # noqa: B023 (it is called at once)
    return times


def serving(data: str) -> Result:
    split = workloads.load_split(data)
    train = split.train.sample_users(RANKED_USERS)
    model, split = _barely_fitted(pr.BPRMF(), train), replace(split, train=train)
    model.recommend(user := train.users[0])
    return {
        "evaluate": seconds(lambda: pr.evaluate(model, split, 100, on="validation")),
        "all": seconds(lambda: model.recommend(k=10)),
        "one": seconds(lambda: model.recommend(user, k=10), 200),
    }


def bpr_time_to(data: str, ndcg: str) -> Result:
    """The quickest whole fit that reaches this validation NDCG@50, of four settings and any number of epochs."""
    split, reached = workloads.load_split(data), []
    pr.BPRMF(epochs=1).fit(split.train)
    for batch, rate in ((1024, 0.01), (4096, 0.01), (4096, 0.03), (16_384, 0.03)):
        for count in (1, 2, 3, 4, 6, 8, 12, 16, 24, 30):
            model = pr.BPRMF(epochs=count, batch_size=batch, learning_rate=rate, decay_at=(0.7,))
            time = seconds(partial(model.fit, split.train), 1)
            score = pr.evaluate(model, split, 50, on="validation")["ndcg@50"].mean()
            reached += [(seconds(partial(model.fit, split.train), 3), score)] if score >= float(ndcg) else []
            if (reached and time >= min(reached)[0]) or score >= float(ndcg):
                break
    return dict(zip(("seconds", "NDCG@50"), min(reached, default=(np.inf, np.nan)), strict=True))


def _ratings(file: str) -> Iterator[Any]:
    for part in ("train", "test"):
        lines = pd.DataFrame(np.load(file)[part], columns=["user", "item", "rating", "expenditure"])
        yield pr.Ratings.from_lines(lines.astype({"user": int, "item": int}), (1, 5))


def _rating_fit(model: Any, train: Any, test: Any) -> Result:
    model.fit(pr.simulate_ratings(users=50))
    return {"seconds": seconds(lambda: model.fit(train)), "RMSE": pr.evaluate_ratings(model, test)["rmse"]}


def earp_fit(file: str, device: str = "cpu") -> Result:
    return _rating_fit(pr.EARP(device=device), *_ratings(file))


def rating_time_to(file: str, name: str, rmse: str) -> Result:
    """The quickest whole fit that reaches this RMSE, of four penalties and any number of sweeps."""
    train, test = _ratings(file)
    reached = []
    for gamma in (0.02, 0.04, 0.08, 0.16):
        for sweeps in (1, 2, 3, 4, 6, 8, 12, 16, 24):
            model = getattr(pr, name)(gamma=gamma, sweeps=sweeps, tolerance=0)
            if pr.evaluate_ratings(model.fit(train), test)["rmse"] <= float(rmse):
                reached.append(_rating_fit(model, train, test))
                break
    return min(reached, key=lambda result: result["seconds"], default={"seconds": np.inf})


def read_and_split(file: str) -> Result:
    read = pr.read_purchases
    return {"seconds": seconds(lambda: read(file).split(), 1)}


def pandas_read(file: str, ids: str) -> Result:
    """By default pandas reads the customer 007 as 7. Keeping ids as text, as we do, takes its slower path."""
    types = {"Customer ID": "str", "SKU": "str"} if ids == "text" else None
    return {"seconds": seconds(lambda: pd.read_csv(file, dtype=types), 1)}
