"""Opens a table in any supported format, and reads chosen columns without interpreting their text."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from pricerec_core.errors import InputError, require
from pricerec_core.files.columns import header_score, option

MAX_BYTES, MAX_WORKBOOK_BYTES, MAX_ROWS = 5 * 10**9, 10**9, 50_000_000
_ROWS_ABOVE_HEADER = 50
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)


class Table(NamedTuple):
    """`read` gives the columns at some positions, under those positions, indexed by line number."""

    columns: list[str]
    read: Callable[[list[int]], pd.DataFrame]


def _only_member(path: Path) -> zipfile.ZipInfo:
    with zipfile.ZipFile(path) as archive:
        members = [info for info in archive.infolist() if not info.is_dir() and "__MACOSX" not in info.filename]
    require(len(members) == 1, f"{path.name} holds {len(members)} files. Unpack it, and name one of them.")
    return members[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # an open member outlives its archive
        return archive.open(_only_member(path))


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


class _Metered(io.RawIOBase):
    """A file's unpacked bytes, counting lines, and refusing to go past a limit."""

    def __init__(self, path: Path, limit: float) -> None:
        self.stream = _OPENERS.get(path.suffix.lower(), io.FileIO)(path)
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
        _require_size(self.path, self.size, self.limit)
        require(
            self.lines <= MAX_ROWS or self.limit > MAX_BYTES,
            f"{self.path.name} has over {MAX_ROWS:,} lines, the limit.",
        )
        return data

    def close(self) -> None:
        self.stream.close()
        super().close()


def _require_size(path: Path, size: int, limit: float) -> None:
    require(size <= limit, f"{path.name} holds more than the limit of {limit / 1e9:g} GB. Export a shorter period.")


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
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
    with _naming_faults(path), io.BufferedReader(_Metered(path, limit), 2**16) as stream:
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


def frame_of(rows: Iterable[tuple[int, Sequence[Any]]], wanted: list[int], dtype: Any = None) -> pd.DataFrame:
    """The `wanted` cells of numbered rows. In pieces, since text is far smaller in a column than as objects."""
    rows, pieces = iter(rows), []
    while piece := {number: [cells[n] for n in wanted] for number, cells in islice(rows, 100_000)}:
        pieces.append(pd.DataFrame(list(piece.values()), list(piece), wanted, dtype))
    return pd.concat(pieces) if pieces else pd.DataFrame(columns=wanted, dtype=dtype)


def _best_header(candidates: list[tuple[Any, int, list[Any]]], given: list[Any]) -> list[tuple[Any, int, list[Any]]]:
    """Of (where, line, cells), those with the most known names, and then the most cells."""
    merits = [(header_score(cells, given), sum(cell != "" for cell in cells)) for *_, cells in candidates]
    require(merits and max(merits)[1], "The file is empty.")
    return [candidate for candidate, merit in zip(candidates, merits, strict=True) if merit == max(merits)]


def _delimited(path: Path, given: list[Any], encoding: str, quoted: bool) -> Table:
    with text_lines(path, encoding, MAX_BYTES) as file:
        head = list(islice(iter(lambda: file.readline(100_000), ""), _ROWS_ABOVE_HEADER))
    require("\0" not in "".join(head), f"{path.name} is not text, or needs {option('encoding', 'utf-16')}.")
    dialect: dict[str, Any] = {"skipinitialspace": True, "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE}
    candidates = []
    for separator in ",;\t|":
        reader = csv.reader(head, delimiter=separator, **dialect)
        candidates += [(separator, reader.line_num, cells) for cells in reader]
    separator, header_line, names = _best_header(candidates, given)[0]

    def at_once(wanted: list[int]) -> pd.DataFrame | None:
        """Arrow reads the usual file, which has one whole row on each line, many times faster."""
        labels = list(map(str, range(len(names))))
        chosen = {labels[n]: pa.large_string() for n in wanted}
        try:
            with _Metered(path, MAX_BYTES) as stream:
                table = arrow_csv.read_csv(
                    stream,
                    arrow_csv.ReadOptions(
                        skip_rows=header_line, column_names=labels, encoding=encoding.removesuffix("-sig")
                    ),
                    arrow_csv.ParseOptions(delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=False),
                    arrow_csv.ConvertOptions(column_types=chosen, include_columns=list(chosen)),
                )
        except pa.ArrowInvalid:
            return None
        lines = pd.RangeIndex(header_line, stream.lines + stream.open_line) + 1
        return table.to_pandas().set_axis(wanted, axis=1).set_axis(lines) if len(table) == len(lines) else None

    def row_by_row() -> Iterator[tuple[int, list[str]]]:
        with text_lines(path, encoding, MAX_BYTES) as file:
            reader, line = (
                csv.reader(islice(file, header_line, None), delimiter=separator, strict=True, **dialect),
                header_line + 1,
            )
            try:
                for cells in reader:
                    if any(map(str.strip, cells[len(names) :])):
                        raise csv.Error(f"it has {len(cells)} fields, and the header {len(names)}")
                    yield line, cells + [""] * (len(names) - len(cells))
                    line = header_line + reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"Line {line} of {path.name} is malformed: {error}. "
                    f"Look for a quotation mark that is not closed, or a {separator!r} in a value without quotes."
                ) from error

    def read(wanted: list[int]) -> pd.DataFrame:
        table = None if f'{separator} "' in "".join(head) else at_once(wanted)
        return frame_of(row_by_row(), wanted, "str") if table is None else table

    return Table(names, read)


def _json_lines(path: Path, encoding: str) -> Table:
    first = islice(json_records(path, encoding, MAX_BYTES), 10_000)
    names = list(dict.fromkeys(name for _, record in first for name in record))
    require(names, "The file is empty.")

    def read(wanted: list[int]) -> pd.DataFrame:
        records = json_records(path, encoding, MAX_BYTES)
        return frame_of(((number, list(map(record.get, names))) for number, record in records), wanted, object)

    return Table(names, read)


def _workbook(path: Path, given: list[Any], sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _require_size(path, sum(info.file_size for info in archive.infolist()), MAX_WORKBOOK_BYTES)
    try:
        with CalamineWorkbook.from_path(path) as book:
            require(sheet in (None, *book.sheet_names), f"There is no sheet {sheet!r}, only {book.sheet_names}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from error
    heads = {name: content.to_python(False, _ROWS_ABOVE_HEADER) for name, content in sheets.items()}
    best = _best_header([(name, n, row) for name, rows in heads.items() for n, row in enumerate(rows, 1)], given)
    rivals = sorted({name for name, *_ in best})
    require(len(rivals) == 1, f"The sheets {rivals} could each hold the data. Pick one with {option('sheet')}.")
    name, header_line, names = best[0]
    rows = islice(enumerate(sheets[name].to_python(False), 1), header_line, None)
    return Table(list(map(str, names)), lambda wanted: frame_of(rows, wanted, object))


def _parquet(path: Path) -> Table:
    file = parquet.ParquetFile(path)
    require(file.metadata.num_rows <= MAX_ROWS, f"{path.name} has over {MAX_ROWS:,} rows, the limit.")
    names = file.schema_arrow.names

    def read(wanted: list[int]) -> pd.DataFrame:
        frame = file.read([names[n] for n in wanted]).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        return frame.set_axis(wanted, axis=1).set_axis(frame.index + 1)

    return Table(names, read)


def open_table(source: Any, given: Iterable[Any] = (), encoding: str = "utf-8-sig", sheet: str | None = None) -> Table:
    """A DataFrame, or a file of the format that its name ends in. `given` names help to find the header."""
    if isinstance(source, pd.DataFrame):
        frame = (
            source.reset_index(allow_duplicates=True)
            if any(source.index.names) and source.index.name not in source
            else source
        )
        numbers = pd.RangeIndex(len(frame)) + 1
        return Table(
            list(map(str, frame)), lambda wanted: frame.iloc[:, wanted].set_axis(wanted, axis=1).set_axis(numbers)
        )
    path = Path(source).expanduser()
    require(path.is_file(), f"There is no file at {path}.")
    _require_size(path, path.stat().st_size, MAX_BYTES)
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}.") from error
    with _naming_faults(path):
        suffix = path.suffix.lower()
        if suffix in _OPENERS:
            suffix = Path(_only_member(path).filename if suffix == ".zip" else path.stem).suffix.lower()
            require(suffix not in (*_WORKBOOKS, ".parquet"), f"Unpack {path.name} first.")
        if suffix in _WORKBOOKS:
            table = _workbook(path, list(given), sheet)
        elif suffix in (".parquet", ".pq"):
            table = _parquet(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(path, encoding)
        else:
            table = _delimited(path, list(given), encoding, quoted=suffix not in (".inter", ".item"))
    return Table([name.strip() for name in table.columns], _naming_faults(path)(table.read))
