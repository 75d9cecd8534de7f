"""Text whose cells are separated by commas, semicolons, tabs or bars."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pricerec_core.data.streams import Limit, count_lines, frame_of, text_lines, unpacked
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import ROWS_ABOVE_HEADER, best_headers, option

MAX_CELL_CHARACTERS = 20_000_000
_HEAD_CHARACTERS = 2**20
_BLOCK_BYTES = 2**24
_OTHER_FORMATS = {
    b"SQLite format 3": "an SQLite database. Export its order lines as CSV, or give pandas.read_sql's DataFrame",
    b"%PDF-": "a PDF document. Export the orders as CSV",
    b"PK\x03\x04": "a workbook or a zip archive. End its name in .xlsx, .ods or .zip",
    b"\xd0\xcf\x11\xe0": "an older Excel workbook. End its name in .xls",
    b"\x1f\x8b": "compressed. End its name in .gz",
    b"PAR1\x15": "a Parquet file. End its name in .parquet",
}


@dataclass(frozen=True)
class Delimited:
    """A text file, and how it is laid out."""

    path: Path
    encoding: str
    limit: Limit
    separator: str
    quoted: bool
    space_before_quotes: bool
    header_line: int
    names: list[str]

    @classmethod
    def open(cls, path: Path, given: list[Any], encoding: str, limit: Limit, quoted: bool) -> Delimited:
        """The separator and the header are those that show the most known names."""
        with unpacked(path) as stream:
            start = stream.read(16)
        for signature, what in _OTHER_FORMATS.items():
            require(not start.startswith(signature), f"{path.name} is not text, but {what}.")
        with text_lines(path, encoding, limit) as file:
            head = list(islice(io.StringIO(file.read(_HEAD_CHARACTERS), newline=""), ROWS_ABOVE_HEADER))
        text = "".join(head)
        require("\0" not in text, f"{path.name} is not text, or needs {option('encoding', 'utf-16')}.")
        candidates = []
        for separator in ",;\t|":
            rows = _rows(head, separator, quoted, strict=False)
            candidates += [(separator, rows.line_num, cells) for cells in rows]
        separator, header_line, names = best_headers(candidates, given)[0]
        return cls(path, encoding, limit, separator, quoted, f'{separator} "' in text, header_line, names)

    def read(self, wanted: list[int]) -> pd.DataFrame:
        table = None if self.space_before_quotes else self._read_with_arrow(wanted)
        return frame_of(self._row_by_row(), wanted, "str") if table is None else table

    def _blocks(self) -> Iterator[tuple[pa.Buffer, int]]:
        """Whole lines as UTF-8, with their count.

        Arrow gets copies, never the Python file: its threads would read that, and one that meets an error there
        can keep the process from exiting.
        """
        is_utf8 = codecs.lookup(self.encoding).name.startswith("utf-8")
        decoder, rest = codecs.getincrementaldecoder(self.encoding)(), b""
        with unpacked(self.path, self.limit) as stream:
            while data := stream.read(_BLOCK_BYTES):
                data = data if is_utf8 else decoder.decode(data).encode()
                if end := data.rfind(b"\n") + 1:
                    yield _arrow_copy(rest, memoryview(data)[:end]), count_lines(data)
                    rest = b""
                rest += data[end:]
                if len(rest) > _BLOCK_BYTES:  # as where lines end in a bare carriage return. No count will tally.
                    yield _arrow_copy(rest), -1
                    return
            if rest := rest + decoder.decode(b"", final=True).encode():
                yield _arrow_copy(rest, b"\n"), 1

    def _read_with_arrow(self, wanted: list[int]) -> pd.DataFrame | None:
        """Many times faster, for the usual file, which has one whole row on each line. None for any other."""
        labels = list(map(str, range(len(self.names))))
        chosen = {labels[n]: pa.large_string() for n in wanted}
        parse = arrow_csv.ParseOptions(
            delimiter=self.separator, quote_char=self.quoted and '"', ignore_empty_lines=False
        )
        convert = arrow_csv.ConvertOptions(column_types=chosen, include_columns=list(chosen))
        pieces, to_skip = [], self.header_line
        for block, lines in self._blocks():
            try:
                piece = arrow_csv.read_csv(
                    block, arrow_csv.ReadOptions(skip_rows=to_skip, column_names=labels), parse, convert
                )
            except pa.ArrowInvalid:
                return None
            if len(piece) != lines - to_skip:
                return None
            pieces.append(piece)
            to_skip = 0
        table = pa.concat_tables(pieces).to_pandas().set_axis(wanted, axis=1)
        return table.set_axis(table.index + self.header_line + 1)

    def _row_by_row(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.names)
        with text_lines(self.path, self.encoding, self.limit) as file:
            rows = _rows(islice(file, self.header_line, None), self.separator, self.quoted, strict=True)
            line = self.header_line + 1
            try:
                for cells in rows:
                    last_line = self.header_line + rows.line_num
                    if last_line > line and any(map(self._holds_whole_rows, cells)):
                        raise csv.Error(f"a quotation mark there takes in all that follows, up to line {last_line}")
                    if any(map(str.strip, cells[width:])):
                        raise csv.Error(f"it has {len(cells)} fields, and the header {width}")
                    yield line, cells + [""] * (width - len(cells))
                    line = last_line + 1
            except csv.Error as error:
                raise InputError(
                    f"Line {line} of {self.path.name} is malformed: {error}. Look for a quotation mark that is "
                    f"not closed, or a {self.separator!r} in a value without quotes."
                ) from error

    def _holds_whole_rows(self, cell: str) -> bool:
        """Between two stray quotation marks lies a row's worth of separators for each line break. Prose has fewer."""
        if "\n" not in cell and "\r" not in cell:
            return False
        breaks = sum(bool(line.strip()) for line in cell.splitlines()[1:])
        separators = cell.count(self.separator) - cell.count(self.separator + " ")
        return breaks > 0 and separators >= 0.9 * breaks * (len(self.names) - 1)


def _rows(lines: Iterable[str], separator: str, quoted: bool, strict: bool) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))  # the module has one limit for all readers
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting, strict=strict)


def _arrow_copy(*parts: bytes | memoryview) -> pa.Buffer:
    buffer = pa.allocate_buffer(sum(map(len, parts)))
    with pa.FixedSizeBufferWriter(buffer) as writer:
        for part in parts:
            writer.write(part)
    return buffer
