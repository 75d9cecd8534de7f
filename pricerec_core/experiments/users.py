"""Choosing one user to look at."""

import difflib
from collections.abc import Callable
from typing import Any

import pandas as pd
from IPython.display import display
lazy import ipywidgets

from pricerec_core.errors import InputError
from pricerec_core.progress import in_live_notebook

_SUGGESTED = 200
_INVITATION = "Run this cell in JupyterLab to pick a user."


def by_activity(data: Any) -> pd.Index:
    """The users' ids, the most active first."""
    return data.users.take(data.rows["user"].value_counts().index)


def checked_user(data: Any, user: object) -> str:
    """The id as text, or the most active user's if it is empty."""
    typed = str(user).strip()
    if not typed:
        return by_activity(data)[0]
    if typed in data.users:
        return typed
    similar = difflib.get_close_matches(typed, data.users.tolist())
    hint = "Similar ids are" if similar else "The most active users are"
    raise InputError(f"There is no user {typed!r}. {hint} {', '.join(map(repr, similar or by_activity(data)[:3]))}.")


def user_picker(data: Any, show: Callable[[str], object]) -> None:
    """A box that calls `show` with each id that is typed or chosen in it. A stored notebook keeps no dead widget."""
    if not in_live_notebook():
        display({"text/plain": _INVITATION}, raw=True)
        return

    def show_typed(typed: str) -> None:
        if typed:
            show(typed)

    suggested = by_activity(data)[:_SUGGESTED].tolist()
    box = ipywidgets.Combobox(options=suggested, description="user", placeholder="an id", continuous_update=False)
    panel = ipywidgets.VBox([box, ipywidgets.interactive_output(show_typed, {"typed": box})])
    display(panel._repr_mimebundle_() | {"text/plain": _INVITATION}, raw=True)
