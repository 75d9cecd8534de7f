"""Price-aware recommendation: the models, metrics and experiments behind the notebooks."""

import os
from importlib import import_module
from typing import Any

# By default OpenMP threads spin for milliseconds at each barrier. Beside any other busy process that
# makes training several times slower, while a short spin costs an idle machine next to nothing.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

# Names load on first use, so that the command line starts at once and serving never imports torch.
_MODELS = {
    "models.popularity": "ItemPop",
    "models.factorization": "BPRMF FM PUP",
    "models.neural": "PaDQ DeepFM GCMC NGCF",
    "models.neighbours": "ItemKNN EASE",
    "models.price_blend": "PriceBlend",
    "models.rating_baselines": "UserMean ItemMean PMF BiasedMF LLORMA CPMF RatingFM CoMF",
    "models.earp": "EARP",
}
_OTHERS = {
    "errors": "InputError",
    "files.datasets": "load_dataset",
    "files.reading": "read_purchases read_ratings",
    "files.publishers": "read_amazon read_yelp read_dianping",
    "data.purchases": "Purchases Split",
    "data.ratings": "Ratings RatingSplit",
    "data.prices": "price_levels level_counts level_concentration cwtp cwtp_entropy",
    "data.grades": "Grades",
    "data.simulate": "simulate_purchases simulate_ratings",
    "models.ranker": "Ranker",
    "models.rater": "Rater",
    "models.model_file": "load_model",
    "metrics.ranking": "evaluate",
    "metrics.rating": "evaluate_ratings",
    "experiments.runner": "Runner",
    "experiments.tuning": "tune",
    "experiments.verdicts": "Claim contrast judge",
    "experiments.study": "Study",
}
_HOMES = {name: module for module, names in (_MODELS | _OTHERS).items() for name in names.split()}
MODELS = " ".join(_MODELS.values()).split()
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
