"""What the audit's report says for each verdict, and the commands that it offers."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pricerec_core as pr
from pricerec_core.cli import app
from pricerec_core.shop.audit import sections
from pricerec_core.shop.audit.findings import lists_finding, price_finding
from pricerec_core.shop.audit.steps import Export, next_steps
from pricerec_core.shop.audit.tiers import customer_tiers
from pricerec_core.shop.audit.trial import run_trial
from pricerec_core.shop.audit.verdicts import Gain, PriceEvidence, Verdicts, gain_over
from tests.commands import EXAMPLE, run
from tests.helpers import purchases

UP, DOWN = Gain(0.1, 0.05, 0.15, 100), Gain(-0.1, -0.15, -0.05, 100)
FLAT, WIDE, FEW = Gain(0.0, -0.021, 0.021, 100), Gain(0.1, -0.1, 0.3, 100), Gain(0.1, 0.05, 0.15, 24)


@pytest.fixture(scope="module")
def trial():
    return run_trial(pr.read_purchases(EXAMPLE))


def verdicts(lists=UP, price=UP, moved=0.9):
    return Verdicts(lists, PriceEvidence(price, price, moved))


def commands(trial, found, export):
    return [line for step in next_steps(trial, found, export) for line in step.commands]


@pytest.mark.parametrize(
    ("finding", "found", "said"),
    [
        (lists_finding, verdicts(lists=UP), r"^Personal lists beat.*\+10% .* from \+5% to \+15%"),
        (lists_finding, verdicts(lists=DOWN), r"^Your best sellers beat.*−10%"),
        (lists_finding, verdicts(lists=WIDE), r"^Personal lists did not clearly differ"),
        (lists_finding, verdicts(lists=FEW), r"^Too little data[^%]*only 24 of[^%]*$"),
        (price_finding, verdicts(price=UP), r"^Price helps"),
        (price_finding, verdicts(price=DOWN), r"^Price hurts"),
        (price_finding, verdicts(price=FLAT), r"^Price adds less than 3%"),
        (price_finding, verdicts(price=WIDE), r"^Too little data.*from −10.0% to \+30.0%"),
        (price_finding, verdicts(price=FEW), r"^Too little data[^%]*only 24 of[^%]*$"),
        (price_finding, verdicts(moved=0.0), r"cannot show.*changes no price[^%]*$"),
        (price_finding, verdicts(moved=0.04), r"cannot show.*only 4.0% of the purchases[^%]*$"),
    ],
)
def test_each_verdict_has_its_words_and_says_on_whom_it_rests(finding, found, said, trial):
    text = str(finding(trial, found))
    returning = len(set(trial.split.train.users) & set(trial.split.test.users))
    assert re.search(said, text, re.DOTALL) and f"rests on {returning} of your 260 customers" in text


def test_best_sellers_that_nobody_bought_give_no_percentage(trial):
    nothing = trial.best_sellers.assign(hits=0)
    found = verdicts(lists=gain_over(trial.real_prices["hits"], [nothing["hits"]]))
    text = str(lists_finding(replace(trial, best_sellers=nothing, recent_best_sellers=nothing), found))
    assert text.startswith("Personal lists beat") and "%" not in text


awkward = st.text(" '\"$`\\;*-=a茶", max_size=6)


@given(awkward.filter(bool), awkward)
def test_a_command_gives_back_the_users_file_and_options(file, column):
    words = shlex.split(Export([file], {"currency_column": column}).command("inspect"))
    given = app.parse_args(words[1:], exit_on_error=False)[1].arguments
    assert (given["files"], given["reading"].keywords()) == ([Path(file)], {"currency_column": column})


def test_an_option_with_several_values_is_repeated():
    export = Export(["jan.csv", "feb.csv"], {"keep": {"Status": ["paid", "on hold"]}, "guests": ["0", "-1"]})
    assert export.command("inspect") == (
        "pricerec inspect jan.csv feb.csv --keep Status=paid --keep 'Status=on hold' --guests 0 --guests=-1"
    )


def test_the_commands_run_and_leave_out_prices_that_hurt(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.read_csv(EXAMPLE, dtype=str).rename(columns={"Customer ID": "Who's it"}).to_csv("my $hop.csv", index=False)
    Path("stock.csv").write_text("SKU\nTEA-16\n")
    for line in commands(trial, verdicts(price=DOWN), Export(["my $hop.csv"], {"user": "Who's it"})):
        run(*shlex.split(line)[1:])
    assert pr.load_model("shop.model").without == ("price",)
    assert set(pd.read_csv("lists.csv")["item"]) == {"TEA-16"}


def test_the_steps_follow_the_verdicts(trial):
    export = Export(["orders.csv"], {"category": "Type"})
    assert commands(trial, verdicts(lists=DOWN), export) == []
    assert commands(trial, verdicts(moved=0), export)[0].startswith("pricerec audit orders.csv --category '' --out")


def test_the_tiers_figure_counts_customers_in_words_and_names_categories_without_a_choice():
    histories = {f"thrifty {number}": range(1, 9) for number in range(20)}
    histories |= {f"lavish {number}": range(17, 25) for number in range(20)}
    histories |= {f"once {price}": [price] for price in range(9, 17)}
    rows = [(user, f"tea {price}", 0, price, "お茶") for user, prices in histories.items() for price in prices]
    orders = purchases([*rows, ("once 9", "sofa", 0, 900, "Sofas")])
    html = sections.price_tiers(orders, customer_tiers(orders)).data
    described = "Of 48 customers: 20 budget, 0 mid-range, 20 premium, 8 with no clear tier"
    assert re.findall(r'role="img"\s+aria-label="(.*)"', html) == [described, described]
    assert "(17.00 to 24.00)" in html and "have no tiers: <bdi>Sofas</bdi>." in html


def test_the_examples_say_so_when_nothing_is_left_to_offer():
    orders = purchases([("u", "a"), ("v", "a")])
    html = sections.example_lists(orders, pr.ItemPop().fit(orders).recommend(), customer_tiers(orders)).data
    assert "No customer has a list" in html
