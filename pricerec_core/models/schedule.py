"""When the learning rate falls, and when training stops."""

from collections.abc import Sequence

import numpy as np

_USUAL_CUTS = (0.5, 0.8)


class Schedule:
    """The learning rate falls tenfold at each cut. `TorchRanker` describes the arguments.

    Attributes:
        cuts: For each cut so far or planned, the number of epochs before it.
        scores: The validation score after each epoch.
    """

    def __init__(self, epochs: int, decay_at: Sequence[float] | None, patience: int | None) -> None:
        self.patience = patience
        self.scores: list[float] = []
        if decay_at is None and patience:
            self.cuts, self.unplanned_cuts = [], len(_USUAL_CUTS)
        else:
            shares = _USUAL_CUTS if decay_at is None else decay_at
            self.cuts, self.unplanned_cuts = [max(1, round(share * epochs)) for share in shares], 0

    def factor(self, epoch: int) -> float:
        """What the learning rate is multiplied by in this epoch, counted from 0."""
        return 0.1 ** sum(epoch >= cut for cut in self.cuts)

    @property
    def best_epoch(self) -> int:
        return int(np.argmax(self.scores))

    def should_stop_after(self, score: float) -> bool:
        """Note an epoch's validation score. A stall is `patience` epochs with no gain, counted from the last cut."""
        self.scores.append(score)
        waiting_since = max([self.best_epoch + 1, *self.cuts])
        has_stalled = len(self.scores) - waiting_since >= (self.patience or 0)
        if has_stalled and self.unplanned_cuts:
            self.cuts.append(len(self.scores))
            self.unplanned_cuts -= 1
            return False
        return has_stalled
