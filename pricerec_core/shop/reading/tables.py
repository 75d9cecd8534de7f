"""Opens a table in any supported format, and reads chosen columns without interpreting their text."""

import csv
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import header_score, option
from pricerec_core.shop.reading.streams import (
    MAX_BYTES,
    MAX_ROWS,
    OPENERS,
    Metered,
    json_records,
    naming_faults,
    only_member,
    require_size,
    text_lines,
)

MAX_WORKBOOK_BYTES = 10**9
_ROWS_ABOVE_HEADER = 50
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Table(NamedTuple):
    """`read` gives the columns at some positions, under those positions, indexed by line number."""

    columns: list[str]
    read: Callable[[list[int]], pd.DataFrame]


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
            with Metered(path, MAX_BYTES) as stream:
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
            require_size(path, sum(info.file_size for info in archive.infolist()), MAX_WORKBOOK_BYTES)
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
    require_size(path, path.stat().st_size, MAX_BYTES)
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}.") from error
    with naming_faults(path):
        suffix = path.suffix.lower()
        if suffix in OPENERS:
            suffix = Path(only_member(path).filename if suffix == ".zip" else path.stem).suffix.lower()
            require(suffix not in (*_WORKBOOKS, ".parquet"), f"Unpack {path.name} first.")
        if suffix in _WORKBOOKS:
            table = _workbook(path, list(given), sheet)
        elif suffix in (".parquet", ".pq"):
            table = _parquet(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(path, encoding)
        else:
            table = _delimited(path, list(given), encoding, quoted=suffix not in (".inter", ".item"))
    return Table([name.strip() for name in table.columns], naming_faults(path)(table.read))
