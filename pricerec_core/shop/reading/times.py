"""Dates as people and programs write them. Each distinct spelling is parsed once."""

import re
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from pricerec_core.errors import InputError, require
from pricerec_core.shop.reading.columns import option
from pricerec_core.shop.reading.values import NOTHING, Spellings

_EARLIEST, _LATEST = pd.Timestamp("1900-01-01"), pd.Timestamp("2200-12-31")
_NUMERIC_DATE = r"(?s)^(\d\d?)[/. -] ?(\d\d?)[/. -] ?(\d{4}|\d\d)(?:[,T ]+(.*))?$"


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


def _year_first(found: Spellings, text: pd.Series, order: str | None, usual_order: str | None) -> pd.Series:
    """Rewrite 31/01/2024 and 01/31/2024 as 2024-01-31. One order must fit the whole column."""
    numeric = text.str.fullmatch(_NUMERIC_DATE)
    if not numeric.any():
        return text
    first, second, year, rest = (text[numeric].str.replace(_NUMERIC_DATE, rf"\{n}", regex=True) for n in range(1, 5))
    not_month = {"day-first": second.astype(int) > 12, "month-first": first.astype(int) > 12}
    if order is None and usual_order and not not_month[usual_order].any():
        order = usual_order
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


def parse_times(column: pd.Series, dates: str | None = None, usual_order: str | None = None) -> pd.Series:
    """Moments in UTC, NaT where there is none.

    Args:
        column: Dates as text, numbers or moments.
        dates: The order of day and month, a strftime format, or a unit of Unix time.
        usual_order: The order of day and month to take if neither `dates` nor any date shows it.
    """
    order, unit = (dates if dates in names else None for names in (("day-first", "month-first"), ("D", "s", "ms")))
    pattern = dates if dates and "%" in dates else None
    require(not dates or order or unit or pattern, "dates is day-first, month-first, a format with %, or s, ms or D.")
    moments = _utc(column) if column.dtype.kind == "M" else None if pattern or unit else _from_iso(column)
    if moments is not None and not ((moments < _EARLIEST) | (moments > _LATEST)).any():
        return moments

    found = Spellings(column)
    text = found.text.mask(found.text.str.lower().isin(NOTHING), "").str.slice(0, 100)
    is_moment = found.of_type(date)
    _refuse_half_converted(found, text, is_moment)
    if pattern:
        try:
            parsed = _utc(text.mask(is_moment), format=pattern).fillna(_utc(found.raw.where(is_moment)))
        except ValueError as error:
            raise InputError(f"dates={pattern!r} is not a valid format: {error}") from error
    else:
        parsed = _from_text(_year_first(found, text, order, usual_order), unit)
    found.refuse(
        (text != "") & ~parsed.between(_EARLIEST, _LATEST),
        f"is not a date from {_EARLIEST.year} to {_LATEST.year}. Empty the cell if it stands for none. Otherwise give "
        f"its format, such as '%d.%m.%Y', or a unit (s, ms, D) with {option('dates')}.",
    )
    return pd.Series(found.spread(parsed.to_numpy("datetime64[us]"), "NaT"), column.index)


def add_time_of_day(days: pd.Series, clock: pd.Series) -> pd.Series:
    """Join a column of times, such as 09:05 or 3:10 PM, to those dates that have none."""
    found = Spellings(clock)
    since_midnight = parse_times(
        ("2000-01-01 " + found.text).str.strip().set_axis(found.first_lines()).rename(clock.name)
    )
    since_midnight = found.spread((since_midnight - pd.Timestamp("2000-01-01")).to_numpy(), 0)
    return days.mask(days == days.dt.normalize(), days + since_midnight)


def _from_iso(column: pd.Series) -> pd.Series | None:
    """Plain ISO dates are the usual case, and Arrow needs no pass for distinct values to read them."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")) if column.dtype == "str" else ():
        try:
            pa.array(column.iloc[:100]).cast(kind)
            return pd.Series(pa.array(column).cast(kind).to_numpy(zero_copy_only=False), column.index)
        except pa.ArrowInvalid:
            continue
    return None


def _from_text(text: pd.Series, unit: str | None) -> pd.Series:
    parsed = pd.Series(pd.NaT, text.index, "datetime64[us]")
    counted = text.str.fullmatch(r"-?\d+(\.\d+)?")
    if counted.any():
        parsed[counted] = _from_numbers(text[counted].astype(float), unit)
    if text.str.contains(r"(?:GMT|UTC) ?[-+]").any():
        # People mean two hours ahead by GMT+2. dateutil follows POSIX, in which it is two hours behind.
        text = text.str.replace(r" ?(?:GMT|UTC) ?([-+])(\d)(:\d\d)?( \(.*\))?$", r" GMT\1 0\2\3", regex=True)
        text = text.str.replace(r" ?(?:GMT|UTC) ?([-+]) ?([\d:]+)( \(.*\))?$", r" \1\2", regex=True)
    # A date needs a day, a month and a year. Without this, "10:30" would be read as today.
    whole = text.str.contains(r"^\d{4}\D\d\d?\D\d|^\d{8}T|(?:\d\W*[A-Za-z]{3}|[A-Za-z]{3}\W+\d).*\d\d") & ~counted
    for how in ("ISO8601", "guess", "mixed"):  # from the fastest to the most forgiving
        if len(left := text[whole & parsed.isna()]):
            parsed[left.index] = _utc(left, format=guess_format(left.iloc[0]) if how == "guess" else how)
    return parsed


def guess_format(example: str) -> str:
    """The strftime format of a date.

    >>> guess_format("2024-01-13 05:05 pm")
    '%Y-%m-%d %I:%M %p'
    """
    # pandas knows an hour on the 12-hour clock only if it is the same on the 24-hour one.
    morning = re.sub(r"(?i)\d\d?((?::\d\d){1,2} ?)[AP]M", r"11\1AM", example)
    with warnings.catch_warnings(action="ignore"):
        return guess_datetime_format(morning) or "ISO8601"


def _refuse_half_converted(found: Spellings, text: pd.Series, is_moment: pd.Series) -> None:
    """A spreadsheet that expects the other order swaps day and month where it can, and leaves the rest as text."""
    if not is_moment.any():
        return
    moments, is_text = _utc(found.raw[is_moment]), text.str.fullmatch(_NUMERIC_DATE)
    if moments.dt.day.max() <= 12 and (moments.dt.day != moments.dt.month).any():
        first, second = (text[is_text].str.replace(_NUMERIC_DATE, rf"\{n}", regex=True).astype(int) for n in (1, 2))
        if ((first > 12) | (second > 12)).all():
            found.refuse(
                is_text,
                "is text, while every date up to the 12th of a month is a date cell. The spreadsheet has swapped the "
                "day and month of those. Use the file as it was exported, before a spreadsheet opened it.",
            )
