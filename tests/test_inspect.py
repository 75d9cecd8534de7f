import json

import pytest

from tests.commands import EXAMPLE, refusal, run


def test_inspect():
    found = json.loads(run("inspect", EXAMPLE, "--json"))
    assert (found["summary"]["users"], found["columns"]["item"], found["left_out"]["no user id"]["lines"]) == (
        260,
        "SKU",
        25,
    )
    assert "one category" in run("inspect", EXAMPLE, "--category", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "no file"),
        ([EXAMPLE, "--user", "Name"], "no column 'Name'"),
        ([EXAMPLE, "--encoding", "klingon"], "no encoding"),
    ],
)
def test_bad_input_gets_one_message(arguments, message):
    assert message in refusal("inspect", *arguments)
