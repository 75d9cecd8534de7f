"""A fitted model as one file: an uncompressed .npz of numeric arrays and a JSON header. See docs/model-file.md."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import pricerec_core
from pricerec_core.errors import InputError, require
from pricerec_core.models.base import Model
from pricerec_core.storage import atomic_write

FORMAT_VERSION = 1
_CSR_PARTS = ("data", "indices", "indptr")


def _name_of(kind: type) -> str:
    ours = kind.__module__.startswith("pricerec_core")
    return kind.__name__ if ours else f"{kind.__module__}.{kind.__qualname__}"


def _descendants(kind: type[Model]) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def save_model(model: Model, path: Path) -> None:
    header: dict[str, Any] = {"format": FORMAT_VERSION, "model": _name_of(type(model)), "text": {}, "sparse": {}}
    header["settings"] = model.get_params()
    arrays: dict[str, Any] = {}
    for name, value in model.learned.items():
        if isinstance(value, pd.Index):
            header["text"][name] = {"name": value.name, "values": value.tolist()}
        elif sparse.issparse(value):
            header["sparse"][name] = value.shape
            arrays |= {f"sparse/{name}/{part}": getattr(value.tocsr(), part) for part in _CSR_PARTS}
        else:
            require(np.asarray(value).dtype.kind in "biuf", f"{name!r} cannot be saved: it is not numeric.")
            arrays[f"array/{name}"] = np.asarray(value)
    arrays["header"] = np.frombuffer(json.dumps(header, default=lambda value: value.tolist()).encode(), np.uint8)
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _read(path: Path) -> Model:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in zipfile.ZipFile(file).infolist()):
            raise ValueError("it is compressed")
        header = json.loads(archive["header"].tobytes())
        version, name = header["format"], header["model"]
        require(
            version <= FORMAT_VERSION, f"{path.name} has format {version}, from a newer pricerec. Upgrade to open it."
        )
        learned: dict[str, Any] = {
            key.removeprefix("array/"): archive[key] for key in archive if key.startswith("array/")
        }
        for key, shape in header["sparse"].items():
            parts = tuple(archive[f"sparse/{key}/{part}"] for part in _CSR_PARTS)
            learned[key] = sparse.csr_array(parts, tuple(shape))
            learned[key].check_format()
    learned |= {key: pd.Index(text["values"], "str", name=text["name"]) for key, text in header["text"].items()}

    getattr(pricerec_core, name, None)  # loads our own models; a file never decides what else is imported
    kinds = {_name_of(kind): kind for kind in _descendants(Model)}
    require(name in kinds, f"{path.name} holds a {name}. Import or define that class before loading it.")
    model = kinds[name](
        **{key: tuple(value) if type(value) is list else value for key, value in header["settings"].items()}
    )
    with model._learning(**learned):
        return model


def load_model(path: str | Path) -> Any:
    """Restore a saved model. Nothing in the file is unpickled or run."""
    path = Path(path)
    require(path.is_file(), f"There is no model file at {path}.")
    try:
        return _read(path)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # A damaged archive can fail in zipfile, numpy, scipy or json, each in its own way.
        raise InputError(f"{path.name} is damaged, or is not a pricerec model ({error}).") from error
