"""Gradient descent that stops when held-out ratings stop gaining, as for EARP's Algorithm 2."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

_MOST_STEPS, _PATIENCE = 5000, 50


def steps_down(
    start: Any, objective: Callable[[Any], float], gradient: Callable[[Any], dict[str, np.ndarray]]
) -> Iterator[tuple[Any, float]]:
    """The parameters, a dataclass, and the objective after each step, without end.

    The paper gives no step size. Ours grows a little after each step, and is halved until a step goes down.
    """
    theta, value, size = start, objective(start), 1e-3
    while True:
        slopes = gradient(theta)
        while True:
            moved = replace(theta, **{name: getattr(theta, name) - size * slope for name, slope in slopes.items()})
            if (new_value := objective(moved)) <= value:
                break
            size /= 2
        theta, value, size = moved, new_value, 1.05 * size
        yield theta, value


def best_step_count(steps: Iterator[tuple[Any, float]], held_out_error: Callable[[Any], float]) -> int:
    """After how many steps the held-out error was least."""
    least, best = np.inf, 0
    for count, (theta, _) in enumerate(islice(steps, _MOST_STEPS), start=1):
        if (error := held_out_error(theta)) < least:
            least, best = error, count
        if count >= best + _PATIENCE:
            break
    return best
