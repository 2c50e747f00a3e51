"""Dates as people give them in options, and as messages show them."""

from typing import Any

import numpy as np
import pandas as pd

from factorscope.errors import SettingError


def as_seconds(date: Any, option: str) -> int:
    """A date object or ISO 8601 text as seconds since 1970; a number is that already. With no zone it is UTC."""
    if isinstance(date, int | float | np.number):
        return int(date)
    try:
        return int(pd.to_datetime(date, format="ISO8601", utc=True).timestamp())
    except (ValueError, TypeError, AttributeError) as error:
        advice = "Write the year first, as in 2017-12-01 or 2017-12-01T18:30."
        raise SettingError(f"{option} takes a date, and {date!r} is not one. {advice}") from error


def as_text(seconds: int) -> str:
    """ISO 8601 in UTC, without the time of day if that is midnight."""
    return str(np.datetime64(int(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")
