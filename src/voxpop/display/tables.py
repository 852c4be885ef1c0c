"""Tables as text for people: sensible digits, and each interval beside its figure."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl


@dataclass(frozen=True)
class Column:
    heading: str
    numeric: bool  # Or a time: set to the right, and never wrapped.
    values: list[str]
    intervals: list[str]  # Empty text where there is none.


def columns(table: pl.DataFrame) -> list[Column]:
    bounds = _bounds(table.columns)
    hidden = {name for pair in bounds.values() for name in pair}
    found = []
    for name in (name for name in table.columns if name not in hidden):
        together = [table[part] for part in (name, *bounds.get(name, ()))]
        places = _places(together) if table[name].dtype.is_float() else 0
        values, *limits = ([_text(value, places) for value in column] for column in together)
        intervals = [f"{low} to {high}" if low else "" for low, high in zip(*limits, strict=True)]
        blank = [""] * len(values)
        found.append(
            Column(
                name,
                table[name].dtype.is_numeric() or table[name].dtype.is_temporal(),
                values,
                intervals or blank,
            )
        )
    return found


def figure(value: float, digits: int = 2) -> str:
    """A number to so many significant digits, and never in exponent form.

    >>> figure(0.00012345), figure(1234.5)
    ('0.00012', '1,234')
    """
    size = math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0
    return _text(float(value), min(max(digits - 1 - size, 0), 10))


def _bounds(names: list[str]) -> dict[str, tuple[str, str]]:
    """`x_low` and `x_high` belong to `x`, and a bare `low` and `high` to the column before them."""
    found = {n: (f"{n}_low", f"{n}_high") for n in names if {f"{n}_low", f"{n}_high"} <= {*names}}
    if "low" in names[1:] and "high" in names:
        found[names[names.index("low") - 1]] = ("low", "high")
    return found


def _places(together: list[pl.Series]) -> int:
    """Three digits of a typical value, and enough to show its interval and the column's range."""
    value = np.array([v for v in together[0] if v is not None and math.isfinite(v)])
    if len(together) == 1 and (value == value.round()).all():
        return 0
    sizes = [(np.abs(value), 2), (np.ptp(value, keepdims=True) if len(value) else value, 1)]
    if len(together) == 3:
        sizes.append(((together[2] - together[1]).to_numpy(), 1))
    wanted = [
        digits - math.floor(math.log10(np.median(seen)))
        for size, digits in sizes
        if len(seen := size[(size > 1e-12) & (size < math.inf)])
    ]
    return min(max([*wanted, 0]), 6)


def _text(value: object, places: int) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:z,.{places}f}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    return "" if value is None else str(value)
