"""From a model file back to a fitted model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pricerec_core
from pricerec_core.errors import InputError
from pricerec_core.models import archive
from pricerec_core.models.base import Model
from pricerec_core.models.registry import MODELS
lazy from pricerec_core.models import older_files


def _descendants(kind: type[Model]) -> Iterator[type[Model]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _class_named(name: str) -> type[Model] | None:
    """One of our models, or a class that is already defined. A file never decides what else is imported."""
    if name in MODELS:
        return getattr(pricerec_core, name)
    return {kind.saved_name(): kind for kind in _descendants(Model)}.get(name)


def load_model(path: str | Path) -> Any:
    """Restore a saved model. Nothing in the file is unpickled or run.

    Args:
        path: A file written by `model.save` or `pricerec fit`, in this release or an earlier one.
    """
    path = Path(path)
    contents = archive.read(path)
    kind = _class_named(contents.model)
    if kind is None:
        raise InputError(f"{path.name} holds a {contents.model}. Import or define that class before loading it.")
    try:
        model = kind(**kind.settings_of_older_files | contents.settings)
    except TypeError as error:
        raise InputError(f"The settings in {path.name} do not fit {contents.model} as it is now: {error}") from error
    learned = contents.learned
    if contents.format < archive.FORMAT_VERSION:
        learned = older_files.upgrade(model, learned, contents.format)
    with model._learning(**model.upgraded(learned, contents.format)):
        return model
