"""Where files live, and how they are written safely."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


def published_folder() -> Path:
    """The committed results. Nothing is written there unless it is named as the place to write."""
    return (CHECKOUT or Path.cwd()) / "figures"


def output_folder(profile: str) -> Path:
    """Where a run's results go by default. Git ignores it."""
    return (CHECKOUT or Path.cwd()) / "output" / profile


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` on success, so that no reader sees half a file.

    A file that is replaced keeps its permissions. Until then the scratch file is its owner's alone.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if path.exists():
            scratch.touch(mode=0o600, exist_ok=False)
        yield scratch
        with suppress(FileNotFoundError):  # nothing is replaced
            _copy_permissions(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    before = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # a member may set the group, and only root the owner
            os.chown(new, -1, before.st_gid)
            os.chown(new, before.st_uid, -1)
    with suppress(PermissionError):  # a file system without modes
        if new.stat().st_gid == before.st_gid:
            shutil.copystat(old, new)  # unlike chmod, this brings an access control list along
            os.utime(new)
        else:
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)
