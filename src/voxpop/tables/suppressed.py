"""The marks and codes that publishers put where a stream's number is withheld or unknown."""

import polars as pl

from voxpop.tables.diagnostics import Log
from voxpop.tables.frames import as_text

_MARK = (
    r"(?i)^(([<≤]|<=|less than|fewer than|under) ?[0-9.,]+%?|[*†‡^~#:.\u2013\u2014-]{1,3}"
    r"|[\[(]?[cdsxz][\])]?"
    r"|n\.?[adprs]\.?|(data )?(suppressed|redacted|withheld|masked|censored|confidential|missing"
    r"|unreliable|unavailable|not (available|reported))|no data|insufficient data)$"
)
_NINES = [10.0**digits - less for digits in range(2, 11) for less in (1, 2)]
_NINES += [99.9, 99.99, 999.9, 999.99, 9999.9, 888, 8888]
# 99 is too common a value to be suspected. The Census Bureau writes -666666666.
_CODES = [-1.0, -9, -77, -88, -666666666, *(-n for n in _NINES), *(n for n in _NINES if n > 100)]
# How many of a series' usual steps set a code apart from it.
_STEPS = 3


def unmarked(column: pl.Series) -> pl.Series:
    """Blank where marked, so that a stream is not taken for text when most of it is suppressed."""
    text = as_text(column)
    return text.set(text.str.contains(_MARK), None)


def without_marks(cells: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Without the rows whose `value` is text such as "<5", "*" or "suppressed"."""
    if cells["value"].dtype != pl.String:
        return cells
    text = cells["value"].filter(cells["value"].cast(pl.Float64, strict=False).is_null()).unique()
    marks = text.filter(text.str.contains(_MARK) & (text != "-"))
    return _without(cells, cells["value"].is_in(marks.implode()), log) if len(marks) else cells


def without_codes(cells: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Without the rows whose `value` is a code such as -999 that the rest of its series belies."""
    return _without(cells, coded, log) if (coded := _are_codes(cells)).any() else cells


def _are_codes(cells: pl.DataFrame) -> pl.Series:
    value, series = pl.col("value"), ["stream", "region"]
    suspect = value.is_in(_CODES)
    streams = cells.select(pl.col("stream").filter(suspect).unique()).to_series()
    if streams.is_empty():
        return pl.repeat(False, cells.height, eager=True)
    rows = cells.select(*series, "time", "available_at", "value").with_row_index()
    rows = rows.filter(pl.col("stream").is_in(streams.implode())).sort("time", "available_at")
    real = pl.when(~suspect).then(value)
    levels = real.drop_nulls().unique().sort()
    facts = {
        "low": real.min(),
        "high": real.max(),
        "levels": levels.len(),
        "least": real.filter(real > 0).min(),
        "spacing": levels.diff().median(),
        "step": real.drop_nulls().diff().abs().mean(),
        "jump": (value - real.forward_fill().backward_fill()).abs(),
    }
    rows = rows.with_columns(fact.over(series).alias(name) for name, fact in facts.items())
    low, levels, large = pl.col("low"), pl.col("levels"), value.abs() > 9
    jumps = pl.col("jump").median().over(*series, "value") > _STEPS * pl.col("step")
    # A series that passes through small numbers on its way may well reach -1.
    cut_off = (low >= 0) & (pl.col("least") - value > _STEPS * pl.col("spacing"))
    coded = (
        pl.when(large & (levels < 2))
        .then((value < 0) & (low.fill_null(0) >= 0))
        .when(large | ((low >= 0) & (levels > 2)))
        .then(~value.is_between(low, "high") & (jumps | cut_off))
    )
    found = rows.filter(suspect & coded)["index"].implode()
    return pl.int_range(cells.height, eager=True).is_in(found)


def blank_codes(column: pl.Series, sql: str) -> pl.Series:
    """A stream's raw cells, blank where `without_codes` finds a code that `sql` does not name."""
    value = as_text(column).cast(pl.Float64, strict=False)
    cells = pl.DataFrame({"value": value}).with_row_index("time")
    cells = cells.with_columns(stream=0, region=0, available_at=0)
    coded = _are_codes(cells)
    named = [code for code in value.filter(coded).unique() if f"{abs(code):.10g}" in sql]
    return column.set(coded & ~value.is_in(named), None) if coded.any() else column


def _without(cells: pl.DataFrame, hidden: pl.Series, log: Log) -> pl.DataFrame:
    rows = cells.filter(hidden)
    if log.strict:
        remedy = "Leave the cell blank, or leave out --strict to take it to be missing."
        log.refuse(rows, '"{value}" stands for a missing number', remedy, "value")
    elif rows.height:
        log.note(
            "left out",
            "Took {n:value} written {codes} in {streams} to be suppressed or missing {place}.",
            n=rows.height,
            codes=[str(code).removesuffix(".0") for code in rows["value"].unique().sort()],
            streams=rows["stream"].unique().sort().to_list(),
            place=log.first(rows),
        )
    return cells.filter(~hidden.fill_null(False))
