"""Ids, amounts and dates as people write them. Each distinct spelling is parsed once."""

import unicodedata
import warnings
from datetime import date
from numbers import Number
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from pricerec_core.data.ids import as_text, factorize
from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import option

_NOTHING = [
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


class _Spellings:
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


def is_empty(column: pd.Series) -> pd.Series:
    """Where a cell holds nothing, or a word for nothing, such as NULL."""
    found = _Spellings(column)
    return pd.Series(found.spread(found.text.str.lower().isin(_NOTHING).to_numpy(), True), column.index)


def is_set(column: pd.Series) -> pd.Series:
    """Where a cell holds something other than a no, such as a yes or the date on which something happened."""
    found = _Spellings(column)
    unset = found.text.str.lower().isin([*_NOTHING, "no", "n", "false", "f", "0", "0.0", "0.00"])
    unset |= found.text.str.lower().str.startswith("not ")
    return pd.Series(found.spread(~unset.to_numpy(), False), column.index)


def labels(column: pd.Series, ids: bool = True) -> pd.Series:
    """Ids or names as categorical text. Only an empty cell is missing: NA and null are ids."""
    found = _Spellings(column)
    shortened = found.text.str.fullmatch(r"\d([.,]\d+)?E\+\d\d")
    if found.raw.dtype != "str":
        shortened |= found.raw.map(lambda value: isinstance(value, float) and abs(value) > 2**53).astype(bool)
    found.refuse(shortened & ids, "is a long id that was rounded as a number. Export that column as text.")
    text, unusual = found.text.copy(), ~found.text.str.isascii()
    if (guarded := text.str.startswith(("=", "'"))).any():  # ="007" and '007 keep a spreadsheet from reading 7
        text[guarded] = text[guarded].str.replace(r"""^="(.*)"$|^'(-?\d+)$""", r"\1\2", regex=True)
    if text[text != ""].str.fullmatch(r"\d+\.0").all():  # whole numbers that passed through a column of floats
        text = text.str.removesuffix(".0")
    text[unusual] = [unicodedata.normalize("NFC", label) for label in text[unusual]]
    return found.labels(text)


def currency_code(signs: pd.Series) -> pd.Series:
    return signs.str.upper().replace(_SIGNS)


def amounts(column: pd.Series, decimal: str | None = None) -> tuple[pd.Series, pd.Series | None]:
    """Numbers, NaN where there is none, and the currency that each was written with."""
    require(decimal in (None, ".", ","), f"decimal is '.' or ',', not {decimal!r}.")
    if column.dtype.kind in "iuf":
        if np.isinf(column).any():
            refuse(column, column[np.isinf(column)].iloc[0], "is not a finite number.")
        return column.astype(float), None
    found = _Spellings(column)
    typed = found.of_type(Number)
    text = found.text.mask(typed | found.text.str.lower().isin(_NOTHING), "").str.slice(0, 100).str.replace("−", "-")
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
                grouped["."] | grouped[","],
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


def _utc(text: pd.Series, **how: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(text, utc=True, errors="coerce", **how).dt.tz_localize(None).dt.as_unit("us")


def _from_numbers(numbers: pd.Series, unit: str | None) -> pd.Series:
    """The size of the numbers tells their kind, as no two kinds are plausible dates at the same size."""
    middle = numbers.median()
    if unit is None:
        if 19_000_101 <= middle <= 21_001_231 or 1.9e13 <= middle <= 2.1e13:
            return _utc(numbers.map("{:.0f}".format), format="%Y%m%d" if middle < 1e13 else "%Y%m%d%H%M%S")
        if 25_569 <= middle <= 73_050:
            return _from_numbers(((numbers - 25_569) * 86_400).round(), "s")  # a spreadsheet's days since 1899
        if numbers.between(0, 9_999).all():
            return _from_numbers(numbers, "D")  # days counted from some start; only their order matters
        unit = next((name for n, name in enumerate(["s", "ms", "us", "ns"]) if 1e8 <= middle / 1000**n <= 5e9), None)
    micro = (numbers * {"D": 864e8, "s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3, None: np.nan}[unit]).round()
    return _utc(micro.where(micro.abs() < 9e15), unit="us")


def _year_first(found: _Spellings, text: pd.Series, order: str | None) -> pd.Series:
    """Rewrite 31/01/2024 and 01/31/2024 as 2024-01-31. One order must fit the whole column."""
    shape = r"(?s)^(\d\d?)[/. -] ?(\d\d?)[/. -] ?(\d{4}|\d\d)(?:[,T ]+(.*))?$"
    numeric = text.str.fullmatch(shape)
    if not numeric.any():
        return text
    first, second, year, rest = (text[numeric].str.replace(shape, rf"\{n}", regex=True) for n in range(1, 5))
    not_month = {"day-first": second.astype(int) > 12, "month-first": first.astype(int) > 12}
    if order is None:
        order = min(not_month, key=lambda name: not_month[name].sum())
        ask = f"Say which with {option('dates', 'day-first')}, 'month-first', or a format such as '%y/%m/%d'."
        if not any(mask.any() for mask in not_month.values()):
            found.refuse(first.astype(int) != second.astype(int), f"could be day-first or month-first. {ask}")
        if order == "day-first" and (year.astype(int) <= 31).all():
            found.refuse(numeric, f"could be day-first or year-first. {ask}")
    found.refuse(not_month[order], f"is not {order}, as the column's dates are taken to be.")
    day, month = (first, second) if order == "day-first" else (second, first)
    year = year.mask(year.str.len() == 2, (year < "69").map({True: "20", False: "19"}) + year)
    return text.mask(numeric, (year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + " " + rest).str.strip())


def times(column: pd.Series, dates: str | None = None) -> pd.Series:
    """Moments in UTC, NaT where there is none. `dates` is an order, a strftime format or a unit of Unix time."""
    order, unit = (dates if dates in names else None for names in (("day-first", "month-first"), ("D", "s", "ms")))
    pattern = dates if dates and "%" in dates else None
    require(not dates or order or unit or pattern, "dates is day-first, month-first, a format with %, or s, ms or D.")
    if column.dtype.kind == "M":
        return _utc(column)
    if column.dtype == "str" and not (pattern or unit):
        # Plain ISO dates are the usual case, and Arrow needs no pass for distinct values to read them.
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            try:
                pa.array(column.iloc[:100]).cast(kind)
                return pd.Series(pa.array(column).cast(kind).to_numpy(zero_copy_only=False), column.index)
            except pa.ArrowInvalid:
                continue
    found = _Spellings(column)
    text = found.text.mask(found.text.str.lower().isin(_NOTHING), "").str.slice(0, 100)
    parsed = pd.Series(pd.NaT, text.index, "datetime64[us]")
    if pattern:
        try:
            parsed = _utc(text.mask(found.of_type(date)), format=pattern).fillna(
                _utc(found.raw.where(found.of_type(date)))
            )
        except ValueError as error:
            raise InputError(f"dates={pattern!r} is not a valid format: {error}") from error
    else:
        counted = text.str.fullmatch(r"-?\d+(\.\d+)?")
        if counted.any():
            parsed[counted] = _from_numbers(text[counted].astype(float), unit)
        # A date needs a day, a month and a year. Without this, "10:30" would be read as today.
        text = _year_first(found, text, order)
        whole = text.str.contains(r"^\d{4}\D\d\d?\D\d|^\d{8}T|(?:\d\W*[A-Za-z]{3}|[A-Za-z]{3}\W+\d).*\d\d") & ~counted
        for how in ("ISO8601", "guess", "mixed"):
            if len(left := text[whole & parsed.isna()]):
                with warnings.catch_warnings(action="ignore"):
                    guess = guess_datetime_format(left.iloc[0]) if how == "guess" else how
                parsed[left.index] = _utc(left, format=guess or "ISO8601")
    unread = (text != "") & ~parsed.dt.year.between(1900, 2200)
    found.refuse(
        unread, f"is not a date. Give its format, such as '%d.%m.%Y', or a unit (s, ms, D) with {option('dates')}."
    )
    return pd.Series(found.spread(parsed.to_numpy("datetime64[us]"), "NaT"), column.index)
