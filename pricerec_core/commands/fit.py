"""`pricerec fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pricerec_core as pr
from pricerec_core.commands.arguments import assignments, json_or_text, require_new_output
from pricerec_core.commands.reading_options import NO_OPTIONS, ReadingOptions, source_of
from pricerec_core.errors import InputError, call_with, require
from pricerec_core.progress import working_on
lazy from pricerec_core.shop.reading.columns import plain

_CHECKED_CUSTOMERS = 10_000


def _model_named(name: str, settings: dict[str, str]) -> Any:
    kinds = {plain(known): getattr(pr, known) for known in pr.MODELS}
    require(plain(name) in kinds, f"There is no model {name!r}. The models are: {', '.join(pr.MODELS)}.")
    return kinds[plain(name)]().but(**{key: json_or_text(text) for key, text in settings.items()})


def _check_ranker(model: Any, core: Any) -> str:
    split = core.split("global", repeats=model.lists_reorders, validate=False)
    returning = split.test.of_users(split.train.users)
    split = replace(split, test=returning.sample_users(_CHECKED_CUSTOMERS))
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


def fit(
    files: list[Path],
    /,
    *,
    out: Path,
    model: str = "PriceBlend",
    settings: Annotated[list[str] | None, Parameter(name="--set")] = None,
    reading: ReadingOptions = NO_OPTIONS,
) -> None:
    """Check a model on the latest orders, then train it on all of them.

    Args:
        files: The export: CSV, TSV, Excel, Parquet or JSON Lines, perhaps compressed.
        out: The model file to write.
        model: PriceBlend, PUP, EASE, BPRMF, EARP, or another of the library's models.
        settings: A setting of the model, as NAME=VALUE. Repeat the option for several.
    """
    chosen = _model_named(model, assignments(settings))
    read, check = (
        (pr.read_purchases, _check_ranker) if isinstance(chosen, pr.Ranker) else (pr.read_ratings, _check_rater)
    )
    require_new_output(out, *files, reading.items, reading.orders)
    with working_on("Reading"):
        data = call_with(read, source_of(files), **reading.keywords())
    print(data.report, flush=True)
    core = data.k_core(k := data.suitable_core())
    print(f"\nChecking {type(chosen).__name__}. {data.describe_core(core, k)}", flush=True)
    try:
        with working_on("Checking"):
            found = check(chosen, core)
        print(found, flush=True)
    except InputError as error:
        print(f"The check is skipped. {error}")
    print(
        f"\nTraining on all {len(data):,} pairs, of {len(data.users):,} users and {len(data.items):,} items.",
        flush=True,
    )
    with working_on("Training"):
        chosen.fit(data).save(out)
    print(f"Saved {out}.")
