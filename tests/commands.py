"""What the tests of the commands share."""

import contextlib
import io

import pytest

from pricerec_core.cli import main
from tests.helpers import ROOT

EXAMPLE = ROOT / "examples" / "orders.csv"


def run(*arguments):
    """What a command prints, run in this process."""
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as printed:
        main([str(argument) for argument in arguments])
    printed.seek(0)
    return printed.read()


def refusal(*arguments):
    """The message with which a command refuses its input."""
    with pytest.raises(SystemExit, match=r"^Error: ") as stopped:
        run(*arguments)
    return str(stopped.value)
