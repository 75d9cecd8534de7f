"""The training loop of every model that learns from the BPR loss."""

from typing import Any, ClassVar, Protocol

import numpy as np

from pricerec_core.data.purchases import Purchases
from pricerec_core.errors import require
from pricerec_core.metrics.ranking import ValidationScore
from pricerec_core.models.base import setting
from pricerec_core.models.ranker import Ranker
from pricerec_core.progress import progress
from pricerec_core.training.design import Nodes, Optimiser
from pricerec_core.training.sampling import TripleSampler

WEIGHT_DECAYS = (1e-8, 3e-8, 1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3)
LEARNING_RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
DROPOUTS = {"dropout": (0.0, 0.1, 0.2, 0.4, 0.6, 0.8)}
_PAPER_BATCH, _PAPER_STEPS = 1024, 300


def default_batch(pairs: int) -> int:
    """The paper's, or past the size of its Yelp set as many pairs as keep its number of steps in an epoch.

    Each step moves every weight, so a fixed batch would make an epoch's time quadratic in the data.

    >>> default_batch(5_000), default_batch(303_471), default_batch(3_034_710)
    (1024, 1024, 10116)
    """
    return max(_PAPER_BATCH, -(-pairs // _PAPER_STEPS))


class Trainer(Protocol):
    def step(self, triples: np.ndarray, learning_rate: float) -> Any: ...
    def outputs(self) -> tuple[np.ndarray, ...]: ...


class BPRRanker(Ranker):
    """Minimises the mean of -ln sigmoid(s_ui - s_uj) with Adam, one fresh negative j for each purchase.

    The learning rate falls tenfold at each share of `epochs` in `decay_at`. Given validation rows,
    the epoch with the best NDCG@50 is kept, and training stops after `patience` epochs without a
    gain, counted from the last cut. With `patience=None` the last epoch is kept.

    Up to the size of the paper's data, the defaults are batches of 1,024 and a weight decay of `usual_decay`.
    Past it the batch grows with the data, and the decay falls in proportion.
    """

    dim: int = setting(64, least=1, below=4097)
    epochs: int = setting(30, least=1)
    learning_rate: float = setting(0.01, least=1e-12)
    weight_decay: float | None = setting(None)
    dropout: float = setting(0.0, below=1)
    batch_size: int | None = setting(None, least=1)
    decay_at: tuple[float, ...] = (0.5, 0.8)
    patience: int | None = setting(5, least=1)
    seed: int = setting(0)
    device: str = "cpu"

    usual_decay: ClassVar = 1e-5
    search_space: ClassVar = {"weight_decay": WEIGHT_DECAYS, "learning_rate": LEARNING_RATES}
    published_settings: ClassVar = {
        "learning_rate": 0.01,
        "weight_decay": 5e-8,
        "batch_size": _PAPER_BATCH,
        "patience": None,
        "quantization": "uniform",
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        shares = np.ndim(self.decay_at) == 1 and all(0 < share <= 1 for share in self.decay_at)
        require(shares, f"decay_at lists shares of the epochs, such as (0.5, 0.8), not {self.decay_at!r}.")

    def optimiser(self, pairs: int) -> Optimiser:
        grown = default_batch(pairs)
        # A node's share of the mean loss falls as the data grows, so a fixed decay would pull every vector to zero.
        decay = self.usual_decay * (_PAPER_BATCH / grown) if self.weight_decay is None else self.weight_decay
        return Optimiser(min(self.batch_size or grown, pairs), decay)

    def item_attributes(self, train: Purchases) -> dict[str, np.ndarray]:
        return {}

    def trainer(self, nodes: Nodes, optimiser: Optimiser, rng: np.random.Generator) -> Trainer:
        raise NotImplementedError

    def fold(self, nodes: Nodes, *outputs: np.ndarray) -> dict[str, Any]:
        """Turn the trainer's outputs into what `score_rows` needs."""
        user_vectors, item_vectors = outputs
        return {"user_vectors": user_vectors, "item_vectors": item_vectors}

    def score_rows(self, users: np.ndarray) -> np.ndarray:
        return self.learned["user_vectors"][users] @ self.learned["item_vectors"].T

    def learn(self, train: Purchases, validation: Purchases | None) -> dict[str, Any]:
        rng = np.random.default_rng(self.seed)
        bought = self.learned["bought"]
        sampler = TripleSampler(bought, sum((part.matrix(train.users) for part in train.never_negative), bought))
        nodes = Nodes(bought, self.item_attributes(train))
        optimiser = self.optimiser(len(train))
        trainer, batch = self.trainer(nodes, optimiser, rng), optimiser.batch_size
        validate = ValidationScore(train, validation) if validation and self.patience else None
        cuts = [max(1, round(share * self.epochs)) for share in self.decay_at]
        losses, scores = [], []
        best: dict[str, Any] = {}

        with progress(range(self.epochs), type(self).__name__, "epoch") as epochs:
            for epoch in epochs:
                rate = self.learning_rate * 0.1 ** sum(epoch >= cut for cut in cuts)
                triples = sampler.draw(rng)
                steps = [trainer.step(triples[at : at + batch], rate) for at in range(0, len(triples), batch)]
                losses.append(float(sum(steps)) / len(steps))
                self._require_finite(losses[-1])
                if validate is None:
                    continue
                current = self._snapshot(nodes, trainer)
                self.learned.update(current)
                scores.append(validate(self))
                best_epoch = int(np.argmax(scores))
                best = current if best_epoch == epoch else best
                if epoch + 1 - max([best_epoch + 1, *cuts]) >= (self.patience or 0):
                    break
        history = {"loss": np.array(losses), "validation_ndcg": np.array(scores)}
        return (best or self._snapshot(nodes, trainer)) | history

    def _snapshot(self, nodes: Nodes, trainer: Trainer) -> dict[str, Any]:
        with np.errstate(over="ignore", invalid="ignore"):
            folded = self.fold(nodes, *trainer.outputs())
            self._require_finite([np.square(values).max() for values in folded.values()])
        return folded

    def _require_finite(self, values: Any) -> None:
        require(
            np.isfinite(values).all(),
            f"{type(self).__name__} diverged. Lower learning_rate, which is {self.learning_rate}.",
        )
