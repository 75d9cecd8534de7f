"""What is needed to repeat a notebook's results, and the rule that keeps published ones from being replaced."""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from pricerec_core.errors import require
from pricerec_core.experiments.provenance import library_versions
from pricerec_core.storage import CHECKOUT, published_folder


@cache
def commit() -> str | None:
    """The clone's commit, marked if its package has been edited since. None outside a clone."""
    if not (CHECKOUT and (CHECKOUT / ".git").exists() and shutil.which("git")):
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=CHECKOUT, capture_output=True, text=True).stdout.strip()

    is_edited = git("status", "--porcelain", "pricerec_core")
    return git("rev-parse", "HEAD") + (", with edits" if is_edited else "") or None


def describe_runs(runs: pd.DataFrame) -> dict[str, Any]:
    """The code, versions and settings that computed these rows of `Results.table`, which may have come from a cache."""
    if runs.empty:
        return {"code": [], "versions": [library_versions()], "settings": {}}
    settings: dict[str, list[dict[str, Any]]] = {}
    for label, text in zip(runs["label"], runs["settings"], strict=True):
        unseeded = {name: value for name, value in json.loads(text).items() if name != "seed"}
        if unseeded not in settings.setdefault(label, []):
            settings[label].append(unseeded)
    return {
        "code": sorted(set(runs["code"])),
        "versions": sorted(set(runs["versions"])),
        "settings": dict(sorted(settings.items())),
    }


def require_published_parameters(folder: Path, parameters: dict[str, Any]) -> None:
    """Only a repeat of a published result may write over it."""
    if not folder.resolve().is_relative_to(published_folder()):
        return
    require(parameters["profile"] != "quick", "A quick run is a demonstration, and figures/ is for results.")
    if (folder / "manifest.json").exists():
        published = json.loads((folder / "manifest.json").read_bytes()).get("parameters", {})
        as_stored = json.loads(json.dumps(parameters, default=str))
        changed = [f"{name} = {value!r}" for name, value in published.items() if as_stored.get(name) != value]
        require(
            published and not changed,
            f"{folder} holds a published result, made with {', '.join(changed) or 'other parameters'}. "
            "Leave `out` empty or, to publish anew, delete that folder first.",
        )
