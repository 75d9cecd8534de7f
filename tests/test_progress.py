"""The one progress line."""

import pytest

from pricerec_core import progress as module
from pricerec_core.progress import progress, working_on


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(module, "monotonic", lambda: now[0])
    return now


def nested_job(clock, seconds_a_step):
    for _ in progress(range(2), "training", "run"):
        with progress(range(100), "PUP", "epoch") as epochs:
            for epoch in epochs:
                clock[0] += seconds_a_step
                if epoch == 29:
                    break


def test_a_log_gets_a_whole_line_now_and_then(clock, monkeypatch, capsys):
    monkeypatch.delenv("PRICEREC_PROGRESS")
    nested_job(clock, 1)
    assert capsys.readouterr().err.split("\n") == [
        "[0:20] training, run 1 of 2: PUP, epoch 21 of 100",
        "[0:40] training, run 2 of 2: PUP, epoch 11 of 100",
        "",
    ]


def test_a_terminal_has_one_line_which_ends_blank(clock, monkeypatch, capsys):
    monkeypatch.setenv("PRICEREC_PROGRESS", "text")
    nested_job(clock, 1)
    *drawn, last, _ = capsys.readouterr().err.split("\r")
    assert len(drawn) == 59 and "\n" not in "".join(drawn) and last == " " * len(drawn[-1].rstrip())


@pytest.mark.parametrize(("mode", "seconds"), [("off", 1), ("text", 0.001), ("log", 0.1)])
def test_a_short_job_shows_nothing(mode, seconds, clock, monkeypatch, capsys):
    monkeypatch.setenv("PRICEREC_PROGRESS", mode)
    nested_job(clock, seconds)
    assert capsys.readouterr().err == ""


def test_a_stage_is_named_at_once_and_an_error_leaves_nothing_behind(clock, monkeypatch, capsys):
    monkeypatch.setenv("PRICEREC_PROGRESS", "text")
    with pytest.raises(ZeroDivisionError), working_on("Reading"):
        [1 / step for step in progress(range(3), "files", "file")]
    with working_on("Fitting"):
        assert capsys.readouterr().err.split() == ["[0:00]", "Reading", "[0:00]", "Fitting"]
