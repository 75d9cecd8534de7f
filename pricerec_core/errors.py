"""The one error that users are meant to see."""

import inspect
from collections.abc import Callable
from typing import Any


class InputError(ValueError):
    """Data, a setting or an argument cannot be used. The message says why and what to change."""

    def _render_traceback_(self) -> list[str]:
        """In a notebook, IPython shows these lines in place of a traceback."""
        return [f"InputError: {self}"]


class Diverged(InputError):
    """Training left the range of finite numbers. A search passes over such settings."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def call_with(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call with options that a user typed, naming those that exist if one does not."""
    known = list(inspect.signature(function).parameters.values())[len(arguments) :]
    names = [parameter.name for parameter in known]
    unknown = (
        [] if any(parameter.kind is parameter.VAR_KEYWORD for parameter in known) else sorted(options.keys() - names)
    )
    require(not unknown, f"Unknown option {', '.join(unknown)}. The options are: {', '.join(names) or 'none'}.")
    return function(*arguments, **options)
