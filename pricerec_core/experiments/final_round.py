"""Candidates that a search tends to miss. Without them, a comparison of tuned models would be unfair to some."""

from collections.abc import Mapping
from typing import Any

from pricerec_core.data.purchases import Split
from pricerec_core.experiments.study import Study
from pricerec_core.models.deepfm import DeepFM
from pricerec_core.models.fm import FM
from pricerec_core.models.neural import TorchRanker

_LATE_CUTS = (0.8, 0.9)


def final_round(study: Study, tuned: Mapping[str, Any], split: Split) -> dict[str, Any]:
    """The searches' winners, each replaced by a further candidate if that does better on the validation rows."""
    winners = dict(tuned)
    if study.profile.as_published or not study.profile.trials:
        return winners

    # DeepFM contains FM, but has too many settings for one search to find even FM's score.
    fm = tuned["FM"] if "FM" in tuned else study.tuned({"FM": FM()}, split, "tuning_fm")["FM"]
    winners["DeepFM"] = study.best_of([tuned["DeepFM"], DeepFM.like(fm)], split)

    # A trial's learning rate falls when its validation score stalls, and noise can make that happen too soon.
    for label, winner in winners.items():
        if isinstance(winner, TorchRanker):
            to_the_end = winner.but(decay_at=_LATE_CUTS, patience=None)
            winners[label] = study.best_of([winner, to_the_end], split)
    return winners
