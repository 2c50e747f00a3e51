"""Dates and times, in a column or in an option: one grammar for all, and seconds since 1970 out of it."""

import re
from typing import Any

import numpy as np
import pandas as pd

from factorscope.errors import SettingError
from factorscope.kernels.arrays import Array

NO_TIME = np.iinfo(np.int64).min
ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",  # 2024-12-31, 31.12.24
    r"\d{8}T\d+",  # 20241231T1800
    rf"\d\d?\w*\.?[ /-]{_MONTH},?[ /-]\d\d+",  # 31 Dec 2024
    rf"{_MONTH} +\d\d?\w*,? (\d+:[\d:]+ (\S+ )?)?\d{{4}}",  # December 31st, 2024; Dec 31 18:00:00 +0000 2024
)
DATE = re.compile(rf"(([a-z]+,? )?({'|'.join(_DAYS)})([ TZ,+].*)?|\d{{4}}-\d\d)", re.I)
CLOCK = re.compile(r"(?i)\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?")
# The zones that e-mail's RFC 2822 names, and Central Europe's. dateutil knows only the local one.
_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "CET": 1, "CEST": 2}
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class UnclearOrder(Exception):
    """The text at `place`, such as 01/02/2024, is a different date in each of `orders`."""

    def __init__(self, place: int, orders: list[str]) -> None:
        self.place, self.orders = place, orders


def from_text(texts: pd.Series, order: str | None = None) -> Array:
    """Seconds since 1970, or `NO_TIME` for what is no date. A date with no zone is in UTC.

    `order` is one of `ORDERS`. Unset, all the texts together must show whether the day or the month comes first.
    """
    dates = _parsed(texts, "ISO8601")
    rest = texts[dates.isna().to_numpy()]
    if len(rest := rest[rest.str.fullmatch(DATE.pattern, case=False, na=False)]):
        # dateutil takes "GMT+2" in the POSIX sense, as two hours west. Browsers and people mean east.
        rest = rest.str.replace(r"(GMT|UTC) ?([-+]\d)", r"\2", regex=True).str.replace(r" \(.*\)$", "", regex=True)
        rest = rest.replace(
            {rf"(\d|[AP]M) {name}\b": rf"\1 {hours:+03}00" for name, hours in _ZONES.items()}, regex=True
        )
        rest = _year_first(rest, order)
        dates = dates.fillna(_parsed(rest, "ISO8601"))
        dates = dates.fillna(_parsed(rest[dates[rest.index].isna()], "mixed"))
    return np.asarray(dates.dt.tz_localize(None).to_numpy("datetime64[s]").view(np.int64))


def _parsed(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.as_unit("s")


def _year_first(texts: pd.Series, order: str | None) -> pd.Series:
    """With each date that starts with one or two digits written as 2024-12-31."""
    parts = texts.str.extract(r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d?\b)(.*)").dropna()
    if parts.empty:
        return texts
    fields = parts[[0, 2, 3]].astype(int).to_numpy()
    order = order or _order(fields, parts[1].iloc[0], parts.index)
    year, month, day = (pd.Series(fields[:, order.index(letter)], parts.index) for letter in "ymd")
    year = year.mask(year < 100, year + np.where(year < 69, 2000, 1900))
    spelt = year.astype("str") + "-" + month.astype("str").str.zfill(2) + "-" + day.astype("str").str.zfill(2)
    return (spelt + parts[4]).reindex(texts.index).fillna(texts)


def _order(fields: Array, mark: str, places: pd.Index) -> str:
    """The one order that fits the three numbers of every date."""
    highest, spread = fields.max(axis=0), np.ptp(fields, axis=0)
    orders = [one for one in ORDERS if highest[one.index("m")] <= 12 and highest[one.index("d")] <= 31]
    if mark == "." and "dmy" in orders:  # nobody writes points with the month first
        orders = [one for one in orders if one != "mdy"]
    if len(orders) > 1 and mark != "-" and spread[0] >= spread[2]:  # years vary less than days do
        orders = [one for one in orders if one != "ymd"]
    readings = [fields[:, [one.index(letter) for letter in "ymd"]] for one in orders]
    if len(orders) > 1 and (differs := (np.array(readings) != readings[0]).any(axis=(0, 2))).any():
        raise UnclearOrder(int(places[differs.argmax()]), orders)
    if not orders and highest[1] > 12 and highest[0] > 12:  # some have the day first, and some the month
        raise UnclearOrder(int(places[fields[:, 1].argmax()]), ["dmy", "mdy"])
    return orders[0] if orders else "dmy"


def from_numbers(values: Array) -> Array:
    """Seconds since 1970 from those or finer units, from a spreadsheet's day numbers, or from 20241231[1800[00]]."""
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    digits = len(str(int(high)))
    if digits in _COMPACT and 1900 <= int(low) // 10 ** (digits - 4) <= int(high) // 10 ** (digits - 4) <= 2100:
        places, distinct = pd.factorize(values)
        dates = pd.to_datetime(distinct.astype(np.int64).astype(str), format=_COMPACT[digits], errors="coerce")
        if not dates.hasnans:
            return np.asarray(dates.to_numpy("datetime64[s]").view(np.int64)[places])
    if low >= 20_000 and high <= 60_000:
        values = np.round((values - 25_569.0) * 86_400)
    elif high >= 1e11:  # milli-, micro- or nanoseconds, judged row by row, as exports get joined
        unit, top = np.searchsorted([1e11, 1e14, 1e17], [low, high], "right")
        values = values // 1000 ** (unit if unit == top else np.searchsorted([1e11, 1e14, 1e17], values, "right"))
    return values.astype(np.int64, copy=False)


def as_seconds(date: Any, option: str) -> int:
    """A date object or text as seconds since 1970; a number is that already. With no zone it is UTC."""
    if isinstance(date, int | float | np.number):
        return int(date)
    text, advice = str(date).strip(), "Write the year first, as in 2017-12-01 or 2017-12-01T18:30."
    if re.fullmatch(r"\d{9,18}", text):
        return int(from_numbers(np.array([int(text)]))[0])
    try:
        seconds = int(from_text(pd.Series([text], dtype="str"))[0])
    except UnclearOrder:
        raise SettingError(f"{option} takes a date, and {date!r} could be more than one. {advice}") from None
    if seconds == NO_TIME:
        raise SettingError(f"{option} takes a date, and {date!r} is not one. {advice}")
    return seconds


def as_text(seconds: int) -> str:
    """ISO 8601 in UTC, without the time of day if that is midnight."""
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")
