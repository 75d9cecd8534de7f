"""A file's bytes and lines: unpacked, kept within limits, and with faults named."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from fsspec.compression import compr

from pricerec_core.errors import InputError, require

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}  # by fsspec's names
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


@dataclass(frozen=True)
class Limit:
    """The most bytes and lines that a file may hold, once it is unpacked."""

    size: float = inf
    lines: float = inf

    def check(self, name: str, size: int = 0, lines: int = 0) -> None:
        advice = "Export a shorter period."
        require(size <= self.size, f"{name} holds more than the limit of {self.size / 1e9:g} GB. {advice}")
        require(lines <= self.lines, f"{name} has over {self.lines:,} lines, the limit. {advice}")


NO_LIMIT = Limit()


def count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # several times faster than bytes.count


class _Metered(io.RawIOBase):
    """A stream that refuses to go past a limit."""

    def __init__(self, stream: IO[bytes], name: str, limit: Limit) -> None:
        self.stream, self.name, self.limit = stream, name, limit
        self.size = self.lines = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def read(self, size: int = -1) -> bytes:
        data = self.stream.read(size)
        self.size += len(data)
        self.lines += count_lines(data)
        self.limit.check(self.name, self.size, self.lines)
        return data


def only_member(path: Path) -> str:
    """The name of the one file in a zip archive."""
    with zipfile.ZipFile(path) as archive:
        members = [info for info in archive.infolist() if not info.is_dir() and "__MACOSX" not in info.filename]
    require(len(members) == 1, f"{path.name} holds {len(members)} files. Unpack it, and name the ones to read.")
    require(not members[0].flag_bits & 1, f"{path.name} is locked with a password. Unpack it first.")
    return members[0].filename


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {getattr(error, 'encoding', 'such')} text. Save it as UTF-8, or name its encoding, "
            "often cp1252 or utf-16, with encoding= (on the command line: --encoding)."
        ) from error
    except _DAMAGE as error:
        raise InputError(f"{path.name} cannot be read: {error}") from error


@contextmanager
def unpacked(path: Path, limit: Limit = NO_LIMIT) -> Iterator[_Metered]:
    """A file's bytes, decompressed as its name's ending says."""
    with naming_faults(path), ExitStack() as opened:
        stream: IO[bytes] = opened.enter_context(path.open("rb"))
        if compression := COMPRESSIONS.get(path.suffix.lower()):
            member = {"filename": only_member(path)} if compression == "zip" else {}
            stream = opened.enter_context(compr[compression](stream, mode="rb", **member))
        yield _Metered(stream, path.name, limit)


@contextmanager
def text_lines(path: Path, encoding: str = "utf-8-sig", limit: Limit = NO_LIMIT) -> Iterator[IO[str]]:
    with unpacked(path, limit) as stream:
        yield io.TextIOWrapper(io.BufferedReader(stream, 2**16), encoding, newline="")


def json_records(path: Path, encoding: str = "utf-8-sig", limit: Limit = NO_LIMIT) -> Iterator[tuple[int, dict]]:
    """The objects of a JSON Lines file, one at a time, with their line numbers."""
    with text_lines(path, encoding, limit) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                except ValueError, RecursionError:
                    record = None
                if not isinstance(record, dict):
                    raise InputError(
                        f"Line {number} of {path.name} is not a JSON object. JSON Lines has one on each line."
                    )
                yield number, record


def frame_of(rows: Iterable[tuple[int, Sequence[Any]]], wanted: list[int], dtype: Any = None) -> pd.DataFrame:
    """The `wanted` cells of numbered rows. In pieces, since text is far smaller in a column than as objects."""
    rows, pieces = iter(rows), []
    while piece := {number: [cells[n] for n in wanted] for number, cells in islice(rows, 100_000)}:
        pieces.append(pd.DataFrame(list(piece.values()), list(piece), wanted, dtype))
    return pd.concat(pieces) if pieces else pd.DataFrame(columns=wanted, dtype=dtype)
