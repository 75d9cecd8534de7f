"""A file's bytes and lines: unpacked, kept within limits, and with faults named."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import option

MAX_BYTES, MAX_ROWS = 5 * 10**9, 50_000_000
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


def only_member(path: Path) -> zipfile.ZipInfo:
    with zipfile.ZipFile(path) as archive:
        members = [info for info in archive.infolist() if not info.is_dir() and "__MACOSX" not in info.filename]
    require(len(members) == 1, f"{path.name} holds {len(members)} files. Unpack it, and name one of them.")
    return members[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # an open member outlives its archive
        return archive.open(only_member(path))


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


class Metered(io.RawIOBase):
    """A file's unpacked bytes, counting lines, and refusing to go past a limit."""

    def __init__(self, path: Path, limit: float) -> None:
        self.stream = OPENERS.get(path.suffix.lower(), io.FileIO)(path)
        self.path, self.limit, self.size, self.lines, self.open_line = path, limit, 0, 0, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        data = self.stream.read(size)
        self.size, self.lines = (
            self.size + len(data),
            self.lines + int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)),
        )
        self.open_line = not data.endswith(b"\n") if data else self.open_line
        require_size(self.path, self.size, self.limit)
        require(
            self.lines <= MAX_ROWS or self.limit > MAX_BYTES,
            f"{self.path.name} has over {MAX_ROWS:,} lines, the limit.",
        )
        return data

    def close(self) -> None:
        self.stream.close()
        super().close()


def require_size(path: Path, size: int, limit: float) -> None:
    require(size <= limit, f"{path.name} holds more than the limit of {limit / 1e9:g} GB. Export a shorter period.")


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {getattr(error, 'encoding', 'such')} text. Save it as UTF-8, or name its encoding, "
            f"often cp1252 or utf-16, with {option('encoding')}."
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error


@contextmanager
def text_lines(path: Path, encoding: str = "utf-8-sig", limit: float = float("inf")) -> Iterator[IO[str]]:
    with naming_faults(path), io.BufferedReader(Metered(path, limit), 2**16) as stream:
        yield io.TextIOWrapper(stream, encoding, newline="")


def json_records(path: Path, encoding: str = "utf-8-sig", limit: float = float("inf")) -> Iterator[tuple[int, dict]]:
    """The objects of a JSON Lines file, one at a time, with their line numbers."""
    with text_lines(path, encoding, limit) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise InputError(
                        f"Line {number} of {path.name} is not a JSON object. JSON Lines has one on each line."
                    )
                yield number, record
