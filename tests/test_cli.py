"""How the command line is parsed."""

from pathlib import Path

import pytest

from pricerec_core.cli import app, main
from tests.helpers import python


def parsed(*arguments):
    return app.parse_args(arguments, exit_on_error=False)[1].arguments


def test_help_lists_the_options_and_imports_no_heavy_library():
    script = (
        "import sys; from pricerec_core.cli import main\n"
        "for command in ([], ['inspect'], ['fit'], ['recommend'], ['audit'], ['reproduce']):\n"
        "    main([*command, '--help'])\n"
        "print({'numpy', 'pandas', 'pyarrow', 'nbformat'} & sys.modules.keys())"
    )
    printed = python(script).stdout
    assert printed.splitlines()[-1] == "set()"
    assert printed.count("--price-is") == 3 and "The sheet of a workbook." in printed


@pytest.mark.parametrize("text", ["0007", "1e3", "-5", "true", "null", "None", "[1, 2]", '{"a": 1}', "a=b", "a b", ""])
def test_ids_and_column_names_stay_text(text):
    assert parsed("recommend", "m", "--users", text)["users"] == [text]
    assert parsed("recommend", "m", "--users", text, "0012", "-k", "5")["users"] == [text, "0012"]
    assert parsed("inspect", "f", "--category", text)["reading"].keywords() == {"category": text}


def test_options_may_come_before_between_and_after_the_files():
    found = parsed("fit", "--set", "a=1", "jan.csv", "feb.csv", "--out=m", "--set", "b=[1, 2]")
    assert found == {"files": [Path("jan.csv"), Path("feb.csv")], "out": Path("m"), "settings": ["a=1", "b=[1, 2]"]}
    found = parsed("reproduce", "-p", "user=007", "04", "5", "-p", 'reading={"user": "who"}')
    assert found == {"notebooks": ["04", "5"], "others": ["user=007", 'reading={"user": "who"}']}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("fitt orders.csv", "fitt"),
        ("fit orders.csv", "--out"),
        ("inspect", "FILES"),
        ("inspect orders.csv --colour red", "--colour"),
        ("recommend shop.model -k many", "many"),
        ("recommend shop.model --users", "--users"),
        ("recommend shop.model --categories -k 5", "--categories"),
    ],
)
def test_a_mistake_in_the_command_line_gets_one_plain_line(arguments, named, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        main(arguments.split())
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("Error: ") and named in message
