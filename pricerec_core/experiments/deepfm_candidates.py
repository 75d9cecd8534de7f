"""DeepFM contains FM, so a fair comparison may not leave it below FM."""

from collections.abc import Mapping
from typing import Any

from pricerec_core.data.purchases import Split
from pricerec_core.experiments.study import Study
from pricerec_core.models.deepfm import DeepFM
from pricerec_core.models.fm import FM


def with_best_deepfm(study: Study, tuned: Mapping[str, Any], split: Split) -> dict[str, Any]:
    """The tuned models, where "DeepFM" takes FM's best settings if they do better on the validation rows.

    DeepFM has six settings, which is too many for one search to find even FM's score.
    """
    if study.profile.as_published or not study.profile.trials:
        return dict(tuned)
    fm = tuned["FM"] if "FM" in tuned else study.tuned({"FM": FM()}, split, "tuning_fm")["FM"]
    return {**tuned, "DeepFM": study.best_of([tuned["DeepFM"], DeepFM.like(fm)], split)}
