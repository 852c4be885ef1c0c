"""The Iowa Electronic Markets' price histories: a row for each contract on each day."""

import re
from collections.abc import Sequence

import polars as pl

from voxpop.options import ReadOptions
from voxpop.readers.columns import named_rows, names_in
from voxpop.readers.sheet import Sheet
from voxpop.tables.cells import filled
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.numbers import parse_numbers
from voxpop.tables.schema import Frames, complete
from voxpop.tables.times import DAY_END, parse_times

NAME = "Iowa Electronic Markets"

_WORDS = {
    **{name: name for name in ("date", "contract", "units")},
    **{"lowprice": "low", "highprice": "high", "lastprice": "price"},
}
HEADINGS = frozenset(_WORDS)
# The exchange's names for a vote-share contract, as DEM08_VS or DemVS, and for its market.
_SHARE = "(?i:[^a-z]vs$)|[a-z]VS$"
_SHARES = re.compile(rf"{_SHARE}|(?i:(vote|seat).?share)")


def recognises(sheet: Sheet) -> bool:
    return {"date", "contract", "units", "price"} <= names_in(sheet, _WORDS)


def read(sheets: Sequence[Sheet], log: Log, reading: ReadOptions) -> Frames:
    """Each day's last price, where there was a trade.

    A file's winner-takes-all contracts are the outcomes of one question. A vote-share contract
    pays its candidate's share, so its price is an estimate of that number.
    """
    rows = pl.concat(_prices(sheet, log, reading) for sheet in sheets)
    shares = rows.filter("share").select(
        "forecaster", "time", PLACE, question="outcome", value="price"
    )
    said = "Took the prices of {n:contract} as estimates of a vote share, and not as chances."
    log.tally("assumed", said, shares["question"].n_unique())
    tables = {"prices": rows.filter(~pl.col("share")).drop("share"), "estimates": shares}
    kinds = [kind for kind, table in tables.items() if table.height] or ["prices"]
    return {kind: complete(tables[kind], kind) for kind in kinds}


def _prices(sheet: Sheet, log: Log, reading: ReadOptions) -> pl.DataFrame:
    rows = parse_times(
        named_rows(sheet, _WORDS, log), ["date"], log, reading.get("date_order"), "mdy"
    )
    rows = filled(rows, ["date", "contract"], log)
    # Units are whole, so any mark among their digits sets off thousands.
    rows = rows.with_columns(pl.col("units").str.replace_all("[,.]", ""))
    for name in ("units", "low", "high", "price"):
        rows = parse_numbers(rows, name, log, reading.get("decimal"))
    price, last = pl.col("price"), pl.col("date") == pl.col("date").max()
    rule = "{price:g} is not a price on this exchange, where a contract pays at most 1"
    rows = log.reject(rows, ~price.is_between(0, 1), rule, "Write it in dollars.", "price")
    paid = price.is_in([0.0, 1.0]).all().over("date") & (price.max().over("date") == 1)
    untraded = ~price.is_between(pl.col("low"), pl.col("high"))
    rows = rows.with_columns(
        idle=pl.col("units").fill_null(0) == 0, settled=(last & (paid | untraded)).fill_null(False)
    )
    for unwanted, reason in (("idle", "with no trade"), ("settled", "of the final liquidation")):
        log.tally(
            "left out",
            "left out {n:row} {reason}.",
            rows[unwanted].sum(),
            sheet.source.name,
            reason=reason,
        )
        rows = rows.filter(~pl.col(unwanted))
    # The exchange's day ends at midnight in Iowa, well into an election night.
    end = (pl.col("date").dt.truncate("1d") + DAY_END).dt.replace_time_zone("America/Chicago")
    # Some markets have the mark only in their own name, and call the contracts after candidates.
    marked = pl.col("contract").str.contains(_SHARE)
    unmarked = ~(marked | pl.col("contract").str.contains("(?i)wta$")).any()
    return rows.select(
        "price",
        PLACE,
        question=pl.lit(sheet.source.stem or "market"),
        forecaster=pl.lit("market"),
        time=end.dt.convert_time_zone("UTC"),
        outcome="contract",
        payout=pl.lit("1"),
        share=marked | unmarked & bool(_SHARES.search(sheet.source.stem)),
    )
