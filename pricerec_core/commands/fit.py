"""`pricerec fit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pricerec_core as pr
from pricerec_core.commands.arguments import require_new_output, typed
from pricerec_core.errors import InputError, call_with, require
from pricerec_core.shop.reading.columns import plain


def _model_named(name: str, settings: Sequence[tuple[str, str]]) -> Any:
    kinds = {plain(known): getattr(pr, known) for known in pr.MODELS}
    require(plain(name) in kinds, f"There is no model {name!r}. The models are: {', '.join(pr.MODELS)}.")
    defaults = kinds[plain(name)]().get_params()
    return kinds[plain(name)]().but(**{key: typed(key, text, defaults.get(key, "")) for key, text in settings})


def _check_ranker(model: Any, core: Any) -> str:
    split = core.split("global", repeats=getattr(model, "repeats", False), validate=False)
    found, popular = (pr.evaluate(each.fit(split.train), split, 10) for each in (model, pr.ItemPop()))
    require(len(found), "No customer has both early and late purchases.")
    return (
        f"Trained on the earliest 80%, its top 10 holds {found['recall@10'].mean():.1%} of what {len(found):,} "
        f"customers bought in the latest 20%. The 10 best sellers hold {popular['recall@10'].mean():.1%}."
    )


def _check_rater(model: Any, core: Any) -> str:
    train, test = core.split(0.8)
    found, plain_mean = (pr.evaluate_ratings(each.fit(train), test)["rmse"] for each in (model, pr.ItemMean()))
    return (
        f"Trained on 80% of the ratings, its RMSE on the rest is {found:.3f}. Each item's mean gives {plain_mean:.3f}."
    )


def fit(file: Path, model: str, out: Path, settings: Sequence[tuple[str, str]], **reading: str) -> None:
    chosen = _model_named(model, settings)
    read, check = (
        (pr.read_purchases, _check_ranker) if isinstance(chosen, pr.Ranker) else (pr.read_ratings, _check_rater)
    )
    require_new_output(out, file, reading.get("items"))
    data = call_with(read, file, **reading)
    print(data.report, flush=True)
    core = data.k_core(k := data.suitable_core())
    print(f"\nChecking {type(chosen).__name__}. {data.describe_core(core, k)}", flush=True)
    try:
        print(check(chosen, core), flush=True)
    except InputError as error:
        print(f"The check is skipped. {error}")
    print(
        f"\nTraining on all {len(data):,} pairs, of {len(data.users):,} users and {len(data.items):,} items.",
        flush=True,
    )
    chosen.fit(data).save(out)
    print(f"Saved {out}.")
