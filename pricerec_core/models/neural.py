"""The base of every model that learns from the BPR loss: its settings, and its loop over the epochs."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol, Self

import numpy as np
from pydantic import Field

from pricerec_core.data.graph import Nodes
from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import Diverged, InputError
from pricerec_core.kernels.design import Optimiser
from pricerec_core.kernels.scoring import dot_products
from pricerec_core.metrics.ranking import ValidationScore
from pricerec_core.models.fitted import Fitted, FittedRecord
from pricerec_core.models.network import TorchTrainer, Trainable
from pricerec_core.models.ranker import Ranker
from pricerec_core.models.sampling import TripleSampler
from pricerec_core.models.schedule import Schedule
from pricerec_core.models.settings import setting
from pricerec_core.progress import progress

WEIGHT_DECAYS = (3e-9, 1e-8, 5e-8, 1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4)
LEARNING_RATES = (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
DROPOUTS = {"dropout": (0.0, 0.1, 0.2, 0.4, 0.6, 0.8)}
_PAPER_BATCH, _PAPER_STEPS = 1024, 300


def default_batch(pairs: int) -> int:
    """The paper's, or past the size of its Yelp set as many pairs as keep its number of steps in an epoch.

    Each step moves every weight, so a fixed batch would make an epoch's time quadratic in the data.

    >>> default_batch(5_000), default_batch(303_471), default_batch(3_034_710)
    (1024, 1024, 10116)
    """
    return max(_PAPER_BATCH, -(-pairs // _PAPER_STEPS))


@dataclass(frozen=True)
class History:
    """How training went, epoch by epoch."""

    loss: np.ndarray
    validation_ndcg: np.ndarray  # empty without early stopping
    cuts: np.ndarray | None = None  # the number of epochs before each fall of the learning rate

    @property
    def kept_epochs(self) -> int:
        """How many epochs the kept weights had trained for."""
        return int(self.validation_ndcg.argmax()) + 1 if len(self.validation_ndcg) else len(self.loss)


class Trainer(Protocol):
    def step(self, triples: np.ndarray, learning_rate: float) -> Any: ...
    def outputs(self) -> tuple[np.ndarray, ...]: ...


class TorchRanker(Ranker):
    """A model given by its torch `network`, trained by Adam with one fresh negative item for each purchase.

    Args:
        dim: The length of a node's vector.
        epochs: The most passes over the purchases.
        learning_rate: Adam's, before any cut.
        weight_decay: Each weight times this is added to its gradient. By default it is `usual_decay`, falling
            in proportion as the data grows past the size of the PUP paper's.
        dropout: The share of values that are zeroed in a training step.
        batch_size: The purchases in a step. By default 1,024, growing with the data past that size.
        decay_at: The shares of `epochs` at which the learning rate falls tenfold. With None it falls
            whenever the validation score stalls, and the third stall ends training.
        patience: Given validation rows, the epoch with the best NDCG@50 is kept, and training stops after this
            many epochs without a gain, counted from the last cut. None keeps the last epoch.
        seed: Fixes the starting weights, the negatives and the dropout masks.
        device: "cpu" uses the kernels. Any other torch device, "cpu:0" included, runs plain torch.
    """

    dim: int = setting(64, ge=1, le=4096)
    epochs: int = setting(30, ge=1)
    learning_rate: float = setting(0.01, gt=0)
    weight_decay: float | None = setting(None, ge=0)
    dropout: float = setting(0.0, ge=0, lt=1)
    batch_size: int | None = setting(None, ge=1)
    decay_at: tuple[Annotated[float, Field(gt=0, le=1)], ...] | None = setting((0.5, 0.8))
    patience: int | None = setting(5, ge=1)
    seed: int = setting(0, ge=0)
    device: str = setting("cpu")

    usual_decay: ClassVar = 1e-5
    search_space: ClassVar = {"weight_decay": WEIGHT_DECAYS, "learning_rate": LEARNING_RATES}
    published_settings: ClassVar = {
        "learning_rate": 0.01,
        "weight_decay": 5e-8,
        "batch_size": _PAPER_BATCH,
        "epochs": 200,
        "decay_at": (0.2, 0.4),
        "patience": None,
        "quantization": "uniform",
    }

    user_vectors = Fitted[np.ndarray]()
    item_vectors = Fitted[np.ndarray]()
    history = FittedRecord(History)

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        """Every item's code for each attribute that gets nodes in the graph."""
        return {}

    def network(self, nodes: Nodes, rng: np.random.Generator) -> Trainable:
        """The model's equations, at starting weights drawn from `rng`."""
        raise NotImplementedError

    def keep(self, nodes: Nodes, *outputs: np.ndarray) -> None:
        """Keep what `score_rows` needs of the network's outputs."""
        self.user_vectors, self.item_vectors = outputs

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return dot_products(self.user_vectors[users], self.item_vectors)

    def optimiser(self, pairs: int) -> Optimiser:
        grown = default_batch(pairs)
        # A node's share of the mean loss falls as the data grows, so a fixed decay would pull every vector to zero.
        decay = self.usual_decay * (_PAPER_BATCH / grown) if self.weight_decay is None else self.weight_decay
        return Optimiser(min(self.batch_size or grown, pairs), decay)

    def settings_in_use(self, pairs: int) -> dict[str, Any]:
        optimiser = self.optimiser(pairs)
        return self.get_params() | {"batch_size": optimiser.batch_size, "weight_decay": optimiser.weight_decay}

    def trainer(self, nodes: Nodes, optimiser: Optimiser, rng: np.random.Generator) -> Trainer:
        return TorchTrainer(self.network(nodes, rng), optimiser, self.dropout, rng, self.device)

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        rng = np.random.default_rng(self.seed)
        bought = self.known.bought
        avoided = sum((part.matrix(train.users) for part in train.never_negative), bought)
        sampler = TripleSampler(bought, avoided)
        nodes = Nodes(bought, self.item_attributes(train))
        optimiser = self.optimiser(len(train))
        trainer = self.trainer(nodes, optimiser, rng)
        validate = ValidationScore(train, validation) if validation and self.patience else None
        schedule = Schedule(self.epochs, self.decay_at, self.patience if validate else None)

        losses = []
        best_outputs = None
        with progress(range(self.epochs), type(self).__name__, "epoch") as epochs:
            for epoch in epochs:
                learning_rate = self.learning_rate * schedule.factor(epoch)
                losses.append(_train_one_epoch(trainer, sampler.draw(rng), optimiser.batch_size, learning_rate))
                self._require_finite(losses[-1])
                if validate is None:
                    continue
                outputs = trainer.outputs()
                self._keep_if_finite(nodes, outputs)
                should_stop = schedule.should_stop_after(validate(self))
                if schedule.best_epoch == epoch:
                    best_outputs = outputs
                if should_stop:
                    break
        self._keep_if_finite(nodes, best_outputs or trainer.outputs())
        self.history = History(np.array(losses), np.array(schedule.scores), np.array(schedule.cuts, dtype=int))

    def settled(self) -> Self:
        epochs, cuts = self.history.kept_epochs, self.history.cuts
        if cuts is None:
            raise InputError("This model's file does not say when its learning rate fell. Fit it again first.")
        return self.but(epochs=epochs, decay_at=[cut / epochs for cut in cuts if cut < epochs], patience=None)

    def training_summary(self) -> dict[str, int]:
        return {"best epoch": self.history.kept_epochs, "epochs": len(self.history.loss)}

    def _keep_if_finite(self, nodes: Nodes, outputs: tuple[np.ndarray, ...]) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            self.keep(nodes, *outputs)
            self.item_vectors = np.asfortranarray(self.item_vectors)  # BLAS scores faster from this layout
            # Scores are products of these values, so their squares must be finite too.
            kept = (*outputs, self.user_vectors, self.item_vectors)
            self._require_finite([np.square(values).max() for values in kept])

    def _require_finite(self, values: Any) -> None:
        if not np.isfinite(values).all():
            raise Diverged(f"{type(self).__name__} diverged. Lower learning_rate, which is {self.learning_rate}.")


def _train_one_epoch(trainer: Trainer, triples: np.ndarray, batch_size: int, learning_rate: float) -> float:
    """Returns the mean loss of its steps."""
    firsts = range(0, len(triples), batch_size)
    losses = [trainer.step(triples[first : first + batch_size], learning_rate) for first in firsts]
    return float(sum(losses)) / len(losses)
