"""What is timed in our own environment. Compilation and imports happen before the clock starts."""

from typing import Any

import numpy as np
import pandas as pd

import pricerec_core as pr
from benchmarks import workloads
from benchmarks.probe import seconds
from pricerec_core.training.design import Nodes, Optimiser
from pricerec_core.training.sampling import TripleSampler


def _epoch(data: str, device: str, repeats: int) -> dict[str, float]:
    """One whole epoch, the drawing of negatives included."""
    train, rng = workloads.training_pairs(data), np.random.default_rng(0)
    model, batch = pr.PUP(device=device, price_levels=4 if "yelp" in data else 10), 10_240 if "x10" in data else 1024
    nodes = Nodes(train.matrix(), model.item_attributes(train))
    trainer, sampler = (
        model.trainer(nodes, Optimiser(batch, model.weight_decay), rng),
        TripleSampler(nodes.bought, nodes.bought),
    )

    def epoch(steps: int | None = None) -> None:
        triples = sampler.draw(rng)
        for first in range(0, len(triples), batch)[:steps]:
            trainer.step(triples[first : first + batch], model.learning_rate)

    epoch(steps=10)
    return {"seconds": seconds(epoch, repeats)}


def pup_epoch(data: str) -> dict[str, float]:
    return _epoch(data, "cpu", 1 if "x10" in data else 5)


def torch_epoch(data: str) -> dict[str, float]:
    return _epoch(data, "cpu:0", 5 if data == "tiny" else 1)


def _ratings(rows: np.ndarray) -> Any:
    lines = pd.DataFrame(rows, columns=["user", "item", "rating", "expenditure"]).astype({"user": int, "item": int})
    return pr.Ratings.from_lines(lines, (1, 5))


def earp_fit(file: str) -> dict[str, float]:
    model = pr.EARP(variant="M", rank=10).fit(pr.simulate_ratings(users=50))
    train, test = (_ratings(np.load(file)[part]) for part in ("train", "test"))
    return {"seconds": seconds(lambda: model.fit(train), 3), "rmse": pr.evaluate_ratings(model, test)["rmse"]}


def fit(name: str, data: str) -> dict[str, float]:
    model, train = getattr(pr, name)().fit(workloads.training_pairs("tiny")), workloads.training_pairs(data)
    return {"seconds": seconds(lambda: model.fit(train))}


def read_and_split(file: str, by: str) -> dict[str, float]:
    read = pr.read_purchases
    return {"seconds": seconds(lambda: read(file).split(by))}


def pandas_read(file: str, ids: str) -> dict[str, float]:
    """By default pandas reads the customer 007 as 7. Keeping ids as text, as we do, takes its slower path."""
    types = {"Customer ID": "str", "SKU": "str"} if ids == "text" else None
    return {"seconds": seconds(lambda: pd.read_csv(file, dtype=types))}
