"""Ids and amounts as people write them. Each distinct spelling is parsed once."""

import unicodedata
from numbers import Number
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from pricerec_core.data.ids import as_text, factorize
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import option

NOTHING = [
    "",
    "-",
    "–",
    "—",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "nat",
    "null",
    "none",
    "\\n",
    "0000-00-00",
    "0000-00-00 00:00:00",
]
_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR"}
_CURRENCY = r"[A-Z]{0,3}[$€£¥₹₩₪₽₺₫฿]|[A-Z]{3}|R|(?i:kr|zł|kč|ft|fr|rs)\.?|元|円"
_SPACES = "\\s\u00a0\u202f\u2009"


def refuse(column: pd.Series, spelling: object, problem: str) -> NoReturn:
    """Stop, naming the first line on which the column has this value."""
    line = column.index[(column == spelling).to_numpy(bool, na_value=False)][0]
    raise InputError(f"Line {line}: {str(spelling)[:60]!r} in the column {column.name!r} {problem}")


class Spellings:
    """A column's distinct values: `raw` as they came, and `text`, which is empty where a value is missing."""

    def __init__(self, column: pd.Series) -> None:
        try:
            self.codes, distinct = factorize(column)
        except TypeError as error:
            raise InputError(f"The column {column.name!r} holds lists or objects, not single values.") from error
        self.column, self.raw = column, pd.Series(distinct)
        self.text = pd.Series(as_text(distinct)).str.strip()

    def of_type(self, kind: type) -> pd.Series:
        return self.raw.map(lambda value: isinstance(value, kind)) if self.raw.dtype == object else self.text.isna()

    def refuse(self, mask: pd.Series, problem: str) -> None:
        if mask.any():
            refuse(self.column, self.raw[mask.idxmax()], problem)

    def first_lines(self) -> pd.Index:
        """The line on which each value first occurs."""
        codes, first = np.unique(self.codes, return_index=True)
        return self.column.index[first[codes >= 0]]

    def spread(self, values: np.ndarray, missing: object) -> np.ndarray:
        return np.append(values, np.array([missing], values.dtype)).take(self.codes)

    def labels(self, text: pd.Series) -> pd.Series:
        codes, labels = pd.factorize(text.mask(text == ""))
        return pd.Series(
            pd.Categorical.from_codes(self.spread(codes.astype(np.int32), -1), labels, validate=False),
            self.column.index,
            copy=False,
        )


def categorical(text: pd.Series) -> pd.Series:
    encoded = pa.table({"text": text})["text"].dictionary_encode().combine_chunks()
    codes, distinct = encoded.indices.fill_null(-1).to_numpy(), pd.Index(encoded.dictionary.to_pandas())
    return pd.Series(pd.Categorical.from_codes(codes, distinct, validate=False), text.index, copy=False)


def is_blank(column: pd.Series) -> pd.Series:
    """Where a cell holds nothing but spaces."""
    if column.dtype == "str":
        return column.isna() | (column == "") | column.str.isspace()
    if column.dtype.kind != "O":
        return column.isna()
    found = Spellings(column)
    return pd.Series(found.spread((found.text == "").to_numpy(), True), column.index)


def is_empty(column: pd.Series) -> pd.Series:
    """Where a cell holds nothing, or a word for nothing, such as NULL."""
    found = Spellings(column)
    return pd.Series(found.spread(found.text.str.lower().isin(NOTHING).to_numpy(), True), column.index)


def is_set(column: pd.Series) -> pd.Series:
    """Where a cell holds something other than a no, such as a yes or the date on which something happened."""
    found = Spellings(column)
    text = found.text.str.lower()
    unset = text.isin(NOTHING) | text.str.fullmatch(r"no?|f|false|0([.,]0*)?|not? .*|kept|denied|rejected|declined")
    return pd.Series(found.spread(~unset.to_numpy(), False), column.index)


def labels(column: pd.Series, ids: bool = True) -> pd.Series:
    """Ids or names as categorical text. Only an empty cell is missing: NA and null are ids.

    `ids` are also refused if a spreadsheet has rounded them, and any no-break space in them becomes a plain one.
    """
    found = Spellings(column)
    shortened = found.text.str.fullmatch(r"\d([.,]\d+)?E\+\d\d")
    if found.raw.dtype != "str":
        shortened |= found.raw.map(lambda value: isinstance(value, float) and abs(value) > 2**53).astype(bool)
    found.refuse(shortened & ids, "is a long id that was rounded as a number. Export that column as text.")
    text, unusual = found.text, ~found.text.str.isascii()
    if text.str.startswith(("=", "'")).any():  # ="007" and '007 keep a spreadsheet from reading 7
        text = text.str.replace(r"""^="(.*)"$|^'(-?\d+)$""", r"\1\2", regex=True)
    if text[text != ""].str.fullmatch(r"\d+\.0").all():  # whole numbers that passed through a column of floats
        text = text.str.removesuffix(".0")
    if unusual.any():
        text = text.mask(unusual, text[unusual].map(lambda label: unicodedata.normalize("NFC", label)))
        text = text.str.replace("\u00a0", " ") if ids else text
    return found.labels(text)


def group_numbers(column: pd.Series) -> pd.Series:
    """A number for each distinct value, and NaN for a blank. Far faster than `labels` where most values differ."""
    codes = categorical(column).cat.codes if column.dtype == "str" else Spellings(column).codes
    return pd.Series(codes, column.index, float).mask(is_blank(column))


def respelled(column: pd.Series, spellings: pd.Series) -> pd.Series:
    """A categorical column with a new spelling for each of its categories. Several may share one."""
    codes, distinct = pd.factorize(spellings)
    return pd.Series(pd.Categorical.from_codes(np.append(codes, -1).take(column.cat.codes), distinct), column.index)


def positions_in(keys: pd.Series, column: pd.Series) -> np.ndarray:
    """Where each value of a categorical column is among distinct `keys`, or -1."""
    return np.append(pd.Index(keys.astype("str")).get_indexer(column.cat.categories), -1).take(column.cat.codes)


def currency_code(signs: pd.Series) -> pd.Series:
    return signs.str.normalize("NFKC").str.upper().str.rstrip(".").replace(_SIGNS)


def amounts(column: pd.Series, decimal: str | None = None) -> tuple[pd.Series, pd.Series | None]:
    """Numbers, NaN where there is none, and the currency that each was written with."""
    require(decimal in (None, ".", ","), f"decimal is '.' or ',', not {decimal!r}.")
    if column.dtype.kind in "iuf":
        if np.isinf(column).any():
            refuse(column, column[np.isinf(column)].iloc[0], "is not a finite number.")
        return column.astype(float), None
    found = Spellings(column)
    typed = found.of_type(Number)
    text = found.text.mask(typed | found.text.str.lower().isin(NOTHING), "").str.slice(0, 100).str.replace("−", "-")
    text = text if text.str.isascii().all() else text.str.normalize("NFKC")  # full-width digits
    parts = text.str.replace(f"[{_SPACES}'\u2019]", "", regex=True).str.extract(
        rf"^(?P<open>[-+(]?)(?P<before>{_CURRENCY})?(?P<inner>[-(]?)(?P<digits>[\d.,]*\d\.?)(?P<power>[eE][-+]?\d+)?"
        rf"(?P<after>{_CURRENCY})?(?P<close>[-)]?)$"
    ).fillna("")  # fmt: skip
    digits = parts["digits"]
    # A mark is a decimal one unless it could be grouping thousands.
    grouped = {mark: digits.str.fullmatch(rf"[1-9]\d{{0,2}}(\{mark}\d\d\d?)*\{mark}\d{{3}}") for mark in ".,"}
    fits = {
        mark: digits.str.fullmatch(rf"(\d*|[1-9]\d{{0,2}}(\{other}\d\d\d?)*\{other}\d{{3}})(\{mark}\d*)?")
        for mark, other in (".,", ",.")
    }
    found.refuse((text != "") & ((digits == "") | ~(fits["."] | fits[","])), "is not a number.")
    if decimal is None:
        decimal = "," if fits[","].sum() > fits["."].sum() else "."
        if fits["."].all() and fits[","].all():
            found.refuse(
                (grouped["."] | grouped[","]) & (parts["power"] == ""),
                f"could have a decimal or a thousands mark. Name the decimal one with {option('decimal')}.",
            )
    found.refuse(~fits[decimal], f"does not fit {decimal!r} as the decimal mark, which the column uses.")
    bare = digits.str.replace("," if decimal == "." else ".", "").str.replace(",", ".") + parts["power"]
    values = bare.mask(bare == "").astype(float)
    values[(parts["open"] + parts["inner"] + parts["close"]).str.contains("[-(]")] *= -1
    values[typed] = found.raw[typed].astype(float)
    found.refuse(np.isinf(values), "is not a finite number.")
    signs = currency_code(parts["after"].mask(parts["after"] == "", parts["before"]))
    return pd.Series(found.spread(values.to_numpy(), np.nan), column.index, copy=False), found.labels(signs)
