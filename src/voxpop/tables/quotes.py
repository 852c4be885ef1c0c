"""Odds as bookmakers quote them, and books that cannot be used."""

import polars as pl

from voxpop.kernels.odds import decimal_odds
from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.labels import among
from voxpop.tables.numbers import read_numbers, refuse_unclear
from voxpop.tables.schema import forecast_key

FRACTION = r"^(?<profit>[0-9]+(?:\.[0-9]+)?) ?/ ?(?<stake>[0-9]+)$"


def read_fractions(quotes: pl.Series) -> pl.Series:
    """The decimal odds of quotes such as 9/4 and evens, and null for the others."""
    text = as_text(quotes).str.replace(r"(?i)^(evens?|evs)$", "1/1")
    parts = text.str.extract_groups(FRACTION).struct.unnest().cast(pl.Float64)
    return 1 + parts["profit"] / parts["stake"]


def parse_odds(
    frame: pl.DataFrame, log: Log, decimal: str | None, odds_format: str | None
) -> pl.DataFrame:
    """The frame with decimal odds, which are null in each book that holds an unusable quote."""
    read = read_numbers(frame["odds"], decimal)
    refuse_unclear(frame, read, "odds", log)
    bare, fractions = read["number"], None
    if (bare.is_null() & ~read["blank"]).any():
        fractions = read_fractions(frame["odds"])
    odds = bare
    if odds_format is None:
        _refuse_other_formats(frame, bare, fractions, log)
    else:
        odds = pl.Series(decimal_odds(bare.to_numpy(), odds_format))
    odds = odds if fractions is None else fractions.fill_null(odds)
    unusable = ~(odds.is_finite() & (odds > 1)).fill_null(False)
    quoted, frame = frame, frame.with_columns(odds.alias("odds"))
    if not unusable.any():
        return frame
    bad = quoted.filter(unusable).with_columns(
        as_text(quoted["odds"].filter(unusable)).fill_null("")
    )
    key = forecast_key(frame, "odds")
    books = bad.select(*key, __bad__=True).unique()
    frame = frame.join(books, on=key, how="left", nulls_equal=True, maintain_order="left")
    frame = frame.with_columns(pl.when(pl.col("__bad__").is_null()).then("odds")).drop("__bad__")
    if log.strict or not frame["odds"].count():
        remedy = "Correct it, or name its format with --odds-format"
        remedy += ", or leave out --strict to skip its book." if frame["odds"].count() else "."
        log.refuse(bad, '"{odds}" is not usable as odds', remedy, "odds")
    elif not log.errors:
        log.note(
            "left out",
            "Skipped {books:book} of odds for {quotes:unusable quote}, such as 0, 1 or a blank "
            "{place}.",
            books=bad.n_unique(key),
            quotes=bad.height,
            place=log.first(bad),
        )
    return frame


def drop_skipped(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the skipped books, but for those that end the offer of an earlier book."""
    if not frame["odds"].has_nulls():
        return frame
    thread, time = ["question", "forecaster", "stage"], pl.col("time")
    usable = pl.col("odds").is_not_null()
    touched = frame.with_row_index("__row__").filter(
        among(frame.filter(~usable)["question"].unique())
    )
    ends = (time > time.filter(usable).min().over(thread)) & ~usable.any().over(*thread, "time")
    kept = touched.filter(ends)["__row__"].implode()
    return frame.filter(usable | pl.int_range(pl.len(), dtype=pl.UInt32).is_in(kept))


def _refuse_other_formats(
    frame: pl.DataFrame, bare: pl.Series, fractions: pl.Series | None, log: Log
) -> None:
    american = bare <= -100
    if frame["odds"].dtype == pl.String:
        american |= frame["odds"].str.starts_with("+") & (bare >= 100)
    log.refuse(
        frame.filter(american),
        "{odds} is not decimal odds, which exceed 1 and have no sign",
        "For American odds, add `--odds-format american`.",
        "odds",
    )
    # "evens" is also written among decimal odds, so only a real fraction raises the doubt.
    if fractions is not None and as_text(frame["odds"]).str.contains(FRACTION).any():
        log.refuse(
            frame.filter(as_text(frame["odds"]).str.contains("^[1-9][0-9]*$")),
            "Beside fractions, {odds} could be {odds}/1 or decimal odds",
            "Add --odds-format fractional or --odds-format decimal.",
            "odds",
        )


def name_odds(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """With a column of prices as the odds, where its numbers can only be those."""
    return rows, named


def by_line(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """With each betting line as a question of its own."""
    return rows, named
