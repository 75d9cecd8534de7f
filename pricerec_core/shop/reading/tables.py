"""Opens a table in any supported format, and reads chosen columns without interpreting their text."""

import zipfile
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pyarrow import parquet
lazy from python_calamine import CalamineError, CalamineWorkbook

from pricerec_core.data.ids import id_list
from pricerec_core.data.streams import COMPRESSIONS, Limit, frame_of, json_records, naming_faults, only_member
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import ROWS_ABOVE_HEADER, best_headers, called, option
from pricerec_core.shop.reading.delimited import Delimited

type Source = str | Path | pd.DataFrame | Sequence[str | Path]

FILE = "file"
LIMIT = Limit(size=5 * 10**9, lines=50_000_000)
WORKBOOK_LIMIT = Limit(size=10**9)
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Table(NamedTuple):
    """`read` gives the columns at some positions, under those positions, indexed by line number.

    Where several files make the table, it also gives the column `FILE`, which numbers them.
    """

    columns: list[str]
    read: Callable[[list[int]], pd.DataFrame]


def open_table(
    source: Source, given: Iterable[Any] = (), encoding: str = "utf-8-sig", sheet: str | None = None
) -> Table:
    """A DataFrame, a file of the format that its name ends in, or several. `given` names help to find the header."""
    if isinstance(source, pd.DataFrame):
        return _frame(source)
    try:
        "".encode(encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}.") from error
    names = [source] if isinstance(source, str | Path) else source
    paths, given = list(dict.fromkeys(Path(name).expanduser() for name in names)), list(given)
    require(paths, "The list of files is empty.")
    tables = [_file(path, given, encoding, sheet) for path in paths]
    return tables[0] if len(tables) == 1 else _stacked(paths, tables)


def _file(path: Path, given: list[Any], encoding: str, sheet: str | None) -> Table:
    require(path.is_file(), f"There is no file at {path}.")
    LIMIT.check(path.name, size=path.stat().st_size)
    with naming_faults(path):
        suffix = path.suffix.lower()
        if suffix in COMPRESSIONS:
            suffix = Path(only_member(path) if suffix == ".zip" else path.stem).suffix.lower()
            require(suffix not in (*_WORKBOOKS, ".parquet"), f"Unpack {path.name} first.")
        if suffix in _WORKBOOKS:
            table = _workbook(path, given, sheet)
        elif suffix in (".parquet", ".pq"):
            table = _parquet(path)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(path, encoding)
        else:
            text = Delimited.open(path, given, encoding, LIMIT, quoted=suffix not in (".inter", ".item"))
            table = Table(text.names, text.read)
    return Table([name.strip() for name in table.columns], naming_faults(path)(table.read))


def _stacked(paths: list[Path], tables: list[Table]) -> Table:
    """Files of one kind, such as a year's months. Their lines are numbered as "12 of may.csv"."""
    has_namesakes = len({path.name for path in paths}) < len(paths)
    names = [str(path) if has_namesakes else path.name for path in paths]
    # A platform adds columns over the years, so the widest header stands for all.
    columns = max((table.columns for table in tables), key=len)

    def read(wanted: list[int]) -> pd.DataFrame:
        pieces: list[pd.DataFrame] = []
        for name, table in zip(names, tables, strict=True):
            found = {n: [n] if table.columns == columns else called(table.columns, columns[n]) for n in wanted}
            lacking = [columns[n] for n in wanted if len(found[n]) != 1]
            require(
                not lacking,
                f"Files that are read together need the same columns, and {name} lacks {lacking}. A table of "
                f"orders goes in {option('orders')}, and one of products in {option('items')}.",
            )
            piece = table.read([found[n][0] for n in wanted]).set_axis(wanted, axis=1)
            piece[FILE] = len(pieces)
            pieces.append(piece.set_axis(piece.index.astype("str") + f" of {name}"))
            LIMIT.check("The list of files", lines=sum(map(len, pieces)))
        return pd.concat([piece for piece in pieces if len(piece)] or pieces)

    return Table(columns, read)


def _frame(frame: pd.DataFrame) -> Table:
    if any(frame.index.names) and frame.index.name not in frame:
        frame = frame.reset_index(allow_duplicates=True)
    numbered = frame.set_axis(pd.RangeIndex(len(frame)) + 1)
    return Table(list(map(str, frame)), lambda wanted: numbered.iloc[:, wanted].set_axis(wanted, axis=1))


def _json_lines(path: Path, encoding: str) -> Table:
    first = islice(json_records(path, encoding, LIMIT), 10_000)
    names = list(dict.fromkeys(name for _, record in first for name in record))
    require(names, "The file is empty.")

    def read(wanted: list[int]) -> pd.DataFrame:
        records = json_records(path, encoding, LIMIT)
        return frame_of(((number, list(map(record.get, names))) for number, record in records), wanted, object)

    return Table(names, read)


def _workbook(path: Path, given: list[Any], sheet: str | None) -> Table:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            WORKBOOK_LIMIT.check(path.name, size=sum(info.file_size for info in archive.infolist()))
    try:
        with CalamineWorkbook.from_path(path) as book:
            require(sheet in (None, *book.sheet_names), f"There is no sheet {sheet!r}, only {book.sheet_names}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(f"{path.name} cannot be read as a workbook: {error}") from error
    heads = {name: content.to_python(False, ROWS_ABOVE_HEADER) for name, content in sheets.items()}
    best = best_headers([(name, n, row) for name, rows in heads.items() for n, row in enumerate(rows, 1)], given)
    rivals = sorted({name for name, *_ in best})
    require(len(rivals) == 1, f"The sheets {rivals} could each hold the data. Pick one with {option('sheet')}.")
    name, header_line, names = best[0]

    def read(wanted: list[int]) -> pd.DataFrame:
        return frame_of(islice(enumerate(sheets[name].to_python(False), 1), header_line, None), wanted, object)

    return Table(id_list(names).tolist(), read)


def _parquet(path: Path) -> Table:
    file = parquet.ParquetFile(path)
    LIMIT.check(path.name, lines=file.metadata.num_rows)
    names = file.schema_arrow.names

    def read(wanted: list[int]) -> pd.DataFrame:
        frame = file.read([names[n] for n in wanted]).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        return frame.set_axis(wanted, axis=1).set_axis(frame.index + 1)

    return Table(names, read)
