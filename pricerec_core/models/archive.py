"""The bytes of a model file: an uncompressed .npz of numeric arrays and a JSON header. See docs/model-file.md."""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.errors import InputError, require
from pricerec_core.storage import atomic_write

FORMAT_VERSION = 3
_CSR_PARTS = ("data", "indices", "indptr")


class Contents(NamedTuple):
    model: str
    settings: dict[str, Any]
    learned: dict[str, Any]
    format: int = FORMAT_VERSION


def write(contents: Contents, path: Path) -> None:
    texts, shapes = {}, {}
    arrays: dict[str, Any] = {}
    for name, value in contents.learned.items():
        if isinstance(value, pd.Index):
            texts[name] = {"name": value.name, "values": value.tolist()}
        elif sparse.issparse(value):
            shapes[name] = value.shape
            arrays |= {f"sparse/{name}/{part}": getattr(value.tocsr(), part) for part in _CSR_PARTS}
        else:
            require(np.asarray(value).dtype.kind in "biuf", f"{name!r} cannot be saved: it is not numeric.")
            arrays[f"array/{name}"] = np.asarray(value)
    header = {"format": contents.format, "model": contents.model, "settings": contents.settings}
    text = json.dumps(header | {"text": texts, "sparse": shapes}, default=lambda value: value.tolist())
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _read(path: Path) -> Contents:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as members:
        if any(member.compress_type != zipfile.ZIP_STORED for member in zipfile.ZipFile(file).infolist()):
            raise ValueError("it is compressed")
        header = json.loads(members["header"].tobytes())
        require(
            header["format"] <= FORMAT_VERSION,
            f"{path.name} has format {header['format']}, from a newer pricerec. Upgrade to open it.",
        )
        learned: dict[str, Any] = {
            key.removeprefix("array/"): members[key] for key in members if key.startswith("array/")
        }
        for name, shape in header["sparse"].items():
            parts = tuple(members[f"sparse/{name}/{part}"] for part in _CSR_PARTS)
            learned[name] = sparse.csr_array(parts, tuple(shape))
            learned[name].check_format()
    for name, text in header["text"].items():
        learned[name] = pd.Index(text["values"], "str", name=text["name"])
    settings = {name: tuple(value) if type(value) is list else value for name, value in header["settings"].items()}
    return Contents(str(header["model"]), settings, learned, header["format"])


def read(path: Path) -> Contents:
    require(path.is_file(), f"There is no model file at {path}.")
    try:
        return _read(path)
    except InputError, PermissionError, MemoryError:
        raise
    except Exception as error:  # A damaged archive can fail in zipfile, numpy, scipy or json, each in its own way.
        raise InputError(f"{path.name} is damaged, or is not a pricerec model ({error}).") from error
