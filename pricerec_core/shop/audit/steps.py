"""What to do after an audit, with commands that can be pasted into a shell."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pricerec_core.data.ids import id_list
from pricerec_core.shop.audit.trial import Trial
from pricerec_core.shop.audit.verdicts import ListVerdict, PriceVerdict, Verdicts

#: With more than this share of repeat purchases, an audit that leaves them out misses much of the business.
MANY_REPEATS = 0.2


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    commands: Sequence[str] = ()


def option(name: str, value: object) -> list[str]:
    """The words that give a keyword on the command line. Several values repeat the option."""
    if isinstance(value, Mapping):
        value = [f"{column}={each}" for column, wanted in value.items() for each in id_list(wanted)]
    if isinstance(value, list | tuple):
        return [word for each in value for word in option(name, each)]
    flag, text = "--" + name.replace("_", "-"), str(value)
    # Standing alone, a value that starts with a hyphen would pass for another option.
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


@dataclass(frozen=True)
class Export:
    """The shop's files as the user named them, and the keywords of `read_purchases` that they were read with."""

    files: Sequence[str]
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def source(self) -> str | list[str]:
        """What `read_purchases` takes."""
        return self.files[0] if len(self.files) == 1 else list(self.files)

    def command(self, name: str, *words: str, **other_reading: str) -> str:
        """A `pricerec` command that reads these files in the same way, but for `other_reading`."""
        files = [f"./{file}" if file.startswith("-") else file for file in self.files]
        options = [word for key, value in {**self.reading, **other_reading}.items() for word in option(key, value)]
        return shlex.join(["pricerec", name, *files, *options, *words])


def _about_the_lists(verdict: ListVerdict) -> Step:
    experiment = (
        "Send the lists in recommendations.csv to half of your customers, chosen at random, and best sellers to the "
        "other half. Then compare what the two halves spend."
    )
    match verdict:
        case ListVerdict.BETTER:
            return Step("Try the lists.", f"{experiment} Only that shows whether the lists bring extra sales.")
        case ListVerdict.WORSE:
            return Step("Keep showing your best sellers.", "Do not send the lists. Audit again in a few months.")
        case _:
            return Step("Keep your best sellers for now.", f"A live test could still settle it. {experiment}")


def _about_price(verdict: PriceVerdict, trial: Trial, export: Export) -> Step:
    match verdict:
        case PriceVerdict.HELPS:
            return Step(
                "Match offers to budgets.",
                "For your campaigns, customers.csv gives the price tier of each customer who has shown one.",
            )
        case PriceVerdict.HURTS:
            return Step(
                "Check the prices in the export.",
                "Order totals taken for unit prices, or a change of your price range, can mislead the lists. "
                "This shows which column was read.",
                [export.command("inspect")],
            )
        case PriceVerdict.ADDS_LITTLE:
            return Step(
                "Add no price rules to the lists.",
                "They would gain little. Any tiers in customers.csv can still tell you whom to send which offer.",
            )
        case PriceVerdict.TOO_LITTLE_DATA:
            return Step(
                "Audit a longer period.",
                "Four times as many returning customers make the answer about twice as precise.",
            )
        case PriceVerdict.EMPTY_CONTROL if trial.orders.catalogue["category"].nunique() > 1:
            repeats = ["--repeats"] if trial.split.repeats else []
            return Step(
                "Compare prices across the whole shop.",
                "Audit again without categories, or name a column of broader ones after --category.",
                [export.command("audit", *repeats, "--out", "audit-whole-shop", category="")],
            )
        case PriceVerdict.EMPTY_CONTROL:
            return Step(
                "Check the prices in the export.",
                "Nearly everything in it costs the same. This shows which column was read.",
                [export.command("inspect")],
            )


def _recommend(*words: str) -> str:
    return shlex.join(["pricerec", "recommend", "shop.model", *words])


def _using_the_lists(trial: Trial, verdicts: Verdicts, export: Export) -> list[Step]:
    settings = option("set", "repeats=true") if trial.split.repeats else []
    if verdicts.parts_left_out:
        settings += option("set", f"without={json.dumps(verdicts.parts_left_out)}")
    best_seller = trial.orders.items[trial.orders.rows["item"].mode()[0]]
    return [
        Step(
            "Make new lists before each mailing.",
            "They follow what sells now, so they age. Export your orders again, and run:",
            [export.command("fit", *settings, "--out", "shop.model"), _recommend("--out", "lists.csv")],
        ),
        Step(
            "Offer only what is in stock.",
            "Export today's products as stock.csv, with their stock and prices, and run:",
            [_recommend("--in-stock", "stock.csv", "--out", "lists.csv")],
        ),
        Step(
            "Fill your product pages.",
            "These list what goes with your best seller, and cheaper alternatives to it. Any product's id will do.",
            [_recommend(*option("basket", best_seller)), _recommend(*option("cheaper_than", best_seller))],
        ),
    ]


def next_steps(trial: Trial, verdicts: Verdicts, export: Export) -> list[Step]:
    """The steps that follow from the verdicts, the most important first."""
    steps = [_about_the_lists(verdicts.lists), _about_price(verdicts.price, trial, export)]
    repeat_share = len(trial.orders.repeats) / (len(trial.orders) + len(trial.orders.repeats))
    if repeat_share > MANY_REPEATS and not trial.split.repeats:
        steps.append(
            Step(
                "Count repeat purchases too.",
                f"They are {repeat_share:.0%} of your purchases, and this audit does not try to foresee them.",
                [export.command("audit", "--repeats", "--out", "audit-repeats")],
            )
        )
    if verdicts.lists is not ListVerdict.WORSE:
        steps += _using_the_lists(trial, verdicts, export)
    return steps
