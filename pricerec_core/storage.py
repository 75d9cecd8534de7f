"""Where files live, and how they are written safely."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from pricerec_core.loaded_code import PACKAGE

CHECKOUT = PACKAGE.parent if (PACKAGE.parent / "notebooks" / "01_data.ipynb").exists() else None


def cache_folder() -> Path:
    return Path(os.environ.get("PRICEREC_CACHE") or platformdirs.user_cache_dir("pricerec"))


def data_folder() -> Path:
    return Path(os.environ.get("PRICEREC_DATA") or (CHECKOUT or cache_folder()) / "data")


def notebook_folder() -> Path:
    return (CHECKOUT or PACKAGE) / "notebooks"


def output_folder(profile: str, public_data: bool) -> Path:
    """Only full runs on public data go to figures/, which is committed. The rest is ignored by git."""
    root = CHECKOUT or Path.cwd()
    return root / "figures" if profile == "full" and public_data else root / "output" / profile


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` on success, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
