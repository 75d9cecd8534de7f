"""One line that says how a long job is going, however deeply its loops are nested.

A terminal or a notebook rewrites that line, and a log gets a new one now and then. PRICEREC_PROGRESS may be
"text", "log" or "off" to choose.
"""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

lazy from IPython.display import display

# The seconds before the first line, and between lines.
_PACE = {"text": (1.0, 0.3), "notebook": (1.0, 0.5), "log": (20.0, 20.0)}


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def in_live_notebook() -> bool:
    """Whether somebody is running this cell by hand. papermill and nbval tell the kernel that nobody can type."""
    return bool(getattr(_shell(), "parent_header", {}).get("content", {}).get("allow_stdin"))


def display_mode() -> str:
    if chosen := os.environ.get("PRICEREC_PROGRESS"):
        return chosen if chosen in ("off", "log") else "text"
    if hasattr(_shell(), "kernel"):
        return "notebook" if in_live_notebook() else "off"
    return "text" if sys.stderr and sys.stderr.isatty() else "log"


@dataclass(eq=False)
class _Task:
    label: str
    unit: str = ""
    total: int | None = None
    step: int = 0

    def __str__(self) -> str:
        return f"{self.label}, {self.unit} {self.step:,} of {self.total:,}" if self.total else self.label


@dataclass
class _Line:
    """The display of one job, from the start of its outermost task to the end."""

    mode: str
    started: float = 0.0
    drawn: float | None = None
    width: int = 0
    output: Any = None

    def update(self, tasks: list[_Task], at_once: bool = False) -> None:
        if self.mode == "off":
            return
        delay, gap = _PACE[self.mode]
        now = monotonic()
        is_due = now >= (self.started + delay if self.drawn is None else self.drawn + gap)
        if is_due or (at_once and self.mode != "log"):
            minutes, seconds = divmod(int(now - self.started), 60)
            self._draw(f"[{minutes}:{seconds:02}] " + ": ".join(str(task) for task in tasks if task.total != 1))
            self.drawn = now

    def erase(self) -> None:
        if self.drawn is not None and self.mode != "log":
            self._draw("")

    def _draw(self, text: str) -> None:
        if self.mode == "log":
            print(text, file=sys.stderr, flush=True)
        elif self.mode == "text":
            text = text[: shutil.get_terminal_size().columns - 1]
            print(text.ljust(self.width), end="\r", file=sys.stderr, flush=True)
            self.width = len(text)
        elif self.output:
            self.output.update({"text/plain": text}, raw=True)
        else:
            self.output = display({"text/plain": text}, raw=True, display_id=True)


@dataclass
class _Job:
    """The tasks that are under way, outermost first."""

    tasks: list[_Task]
    line: _Line

    @contextmanager
    def doing(self, task: _Task) -> Iterator[None]:
        if not self.tasks:
            self.line = _Line(display_mode(), monotonic())
        self.tasks.append(task)
        try:
            yield
        finally:
            self.tasks.remove(task)
            if not self.tasks:
                self.line.erase()


_job = _Job([], _Line("off"))


@contextmanager
def working_on(label: str) -> Iterator[None]:
    """Name a long stage that has no steps to count."""
    with _job.doing(_Task(label)):
        _job.line.update(_job.tasks, at_once=True)
        yield


class progress[Step]:
    """Yields the steps, and counts them. Use it in a `with` statement if the loop may end early."""

    def __init__(self, steps: Iterable[Step], label: str, unit: str, total: int | None = None) -> None:
        task = _Task(label, unit, len(steps) if isinstance(steps, Sized) else total)

        def counted() -> Any:
            with _job.doing(task):
                for task.step, step in enumerate(steps, start=1):
                    _job.line.update(_job.tasks)
                    yield step

        self.steps = counted()

    def __iter__(self) -> Iterator[Step]:
        return self.steps

    def __enter__(self) -> Iterator[Step]:
        return self.steps

    def __exit__(self, *_: object) -> None:
        self.steps.close()
