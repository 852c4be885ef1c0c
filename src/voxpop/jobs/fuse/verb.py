"""`fuse`: a nowcast and forecasts of one series from the streams that go with it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral

import numpy as np
import polars as pl

from voxpop.errors import InputError, NothingLeft
from voxpop.jobs.fuse import market, output, page
from voxpop.jobs.fuse.early_warning import early_warning
from voxpop.jobs.fuse.scores import scores
from voxpop.jobs.fuse.vintages import vintages
from voxpop.jobs.fuse.walk_forward import walk
from voxpop.jobs.fuse.window import LEAST_STREAM, LEAST_TARGET, MOST_SILENCE
from voxpop.kernels.checks import choice
from voxpop.notes import count, listed_names, some
from voxpop.options import Moment, Source
from voxpop.pipeline.result import Result
from voxpop.readers.streams import read_streams
from voxpop.tables import parse_time
from voxpop.tables.streams import find_stream
from voxpop.timeline.panel import ALWAYS, NEVER, to_datetimes

MOST_STEPS, MOST_CUTS, LARGEST = 52, 100, 1e100
Numbers = str | float | Sequence[float] | None


@dataclass(frozen=True)
class Request:
    target: str
    start: int
    end: int
    horizon: int
    lag: int
    threshold: float | None
    quantiles: list[float]
    levels: list[float]
    method: str
    seed: int


def fuse(
    source: Source,
    target: str,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    horizon: int = 0,
    lag: int = 1,
    threshold: float | None = None,
    quantiles: Numbers = None,
    levels: Numbers = None,
    method: str = "market",
    by: str | None = None,
    as_of: Moment | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    date_order: str | None = None,
    decimal: str | None = None,
    strict: bool = False,
) -> Result:
    """Walk-forward forecasts of `target`: `time, value, low, high` (90%), `horizon, actual`.

    At horizon 0, row t uses the other streams up to t and the target up to t − `lag`. `threshold`
    adds the `probability` of passing it, `quantiles` a column each, and `levels` (cut points) the
    chance of each level. Parts: `scores`, `capital`, `streams`, `estimates`, `agent_estimates` and
    `outcomes`; with levels or a threshold `forecasts`, `agent_forecasts` and `level_outcomes`;
    with a threshold `alerts` and `warnings`.
    """
    first, last = _micros(start, date_order, ALWAYS), _micros(end, date_order, NEVER)
    if first > last:
        raise InputError("--from is after --to.", "Swap them.")
    horizon, lag = _steps(horizon, "horizon", 0), _steps(lag, "lag", 1)
    threshold = None if threshold is None else _numbers([threshold], "threshold")[0]
    shares, cuts = _numbers(quantiles, "quantiles"), _numbers(levels, "levels")
    for share in (share for share in shares if not 0 < share < 1):
        raise InputError(f"--quantiles holds {share:g}.", "Give levels between 0 and 1.")
    method = choice(method, market.METHODS, "method")

    read = read_streams(
        source,
        by=by,
        columns=columns,
        ignore=ignore,
        date_order=date_order,
        decimal=decimal,
        strict=strict,
    )
    target, notes = find_stream(read.table, target, read.notes), list(read.notes)
    request = Request(target, first, last, horizon, lag, threshold, shares, cuts, method, seed)
    table = _known(read.table, None if as_of is None else parse_time(as_of, date_order), notes)
    found, skipped = defaultdict(list), []
    for (region,), rows in table.sort("region").group_by("region", maintain_order=True):
        try:
            parts = _region(rows, region, request, notes)
        except NothingLeft as error:
            skipped.append((region, error))
            continue
        for name, part in parts.items():
            named = by and "question" not in part.columns
            found[name].append(part.with_columns(region=pl.lit(region)) if named else part)
    if not found:
        raise skipped[0][1]
    notes += [f'Left out "{region}". {error.rule}' for region, error in skipped]

    parts = {name: pl.concat(tables) for name, tables in found.items()}
    table = parts.pop("table")
    notes += map(str, page.verdicts(parts["scores"], method))
    if by and table["region"].n_unique() > page.REGIONS:
        notes.append("--show scores gives the figures of every region.")
    return Result(
        title=f"Nowcast of {target}",
        table=table,
        notes=tuple(dict.fromkeys(notes)),
        parts=parts,
        inputs=tuple(read.files["file"]),
        describe=lambda: page.sections(table, parts, target, method, threshold),
    )


def _region(
    rows: pl.DataFrame, region: str | None, asked: Request, notes: list[str]
) -> dict[str, pl.DataFrame]:
    if (known := rows.filter(stream=asked.target)["time"].n_unique()) < LEAST_TARGET:
        raise NothingLeft(
            f'"{asked.target}" has {count(known, "value")}, and a forecast needs {LEAST_TARGET}.',
            "Give a longer history.",
        )
    streams = vintages(rows, asked.target, asked.lag, asked.horizon)
    times = streams.periods.times
    first = int(np.searchsorted(times, asked.start))
    last = int(np.searchsorted(times, asked.end, side="right")) - 1
    rounds = walk(streams, first - asked.horizon, last, asked.horizon, asked.method)
    made = [f for played in rounds for f in played.forecasts if first <= f.period <= last]
    if not made:
        raise NothingLeft(
            f'No period is left to forecast for "{asked.target}".', "Check --from and --to."
        )
    made.sort(key=lambda forecast: (forecast.period, forecast.horizon))
    rounds = [played for played in rounds if played.forecasts[0].origin >= first] or rounds[-1:]

    place = "" if region is None else f"{region}: "
    if streams.between:
        notes.append(
            f"{place}Averaged {count(streams.between, 'value')} dated between the target's periods "
            "into the period that followed."
        )
    idle = np.array(streams.names[1:])[~np.any([r.sources[1:] for r in rounds], axis=0)]
    if len(idle):
        notes.append(
            f"{place}Made no use of {count(len(idle), 'stream')} ({some(idle.tolist())}): "
            f"constant, under {LEAST_STREAM} values, silent for over {MOST_SILENCE} periods, or "
            "among the weakest of many."
        )
    for name, period, value, low, high in streams.outliers(rounds[-1].forecasts[0].origin):
        notes.append(
            f'{place}The newest value of "{name}", {value:g} for '
            f"{to_datetimes(times[[period]])[0]:%Y-%m-%d}, is far outside its earlier {low:g} to "
            f"{high:g}. Check it: the latest forecasts may rest on it."
        )

    tables = output.Layout(streams, made, region)
    parts = {
        "table": tables.table(asked.threshold, asked.quantiles, asked.levels),
        "scores": scores(tables, asked.method, asked.seed),
        **output.shares(streams, rounds),
        **tables.numbers(asked.method, asked.quantiles),
    }
    if asked.threshold is not None:
        parts |= early_warning(streams, rounds, asked.threshold, asked.seed)
    cuts = asked.levels or ([] if asked.threshold is None else [asked.threshold])
    return parts | (tables.levels(asked.method, cuts) if cuts else {})


def _known(table: pl.DataFrame, as_of: datetime | None, notes: list[str]) -> pl.DataFrame:
    for row in table.filter(pl.col("value").abs() > LARGEST).head(1).iter_rows(named=True):
        raise InputError(
            f'For {row["time"]:%Y-%m-%d}, "{row["stream"]}" is {row["value"]:g}.',
            f"Keep values within {LARGEST:g}, and leave missing ones blank.",
        )
    if as_of is None:
        return table
    known = table.filter(pl.max_horizontal("time", "available_at") <= as_of)
    if not len(known):
        raise InputError("Nothing was known by --as-of.", "Give a later time.")
    if later := len(table) - len(known):
        notes.append(f"Left out {count(later, 'value')} that came after --as-of.")
    return known


def _micros(moment: Moment | None, order: str | None, default: int) -> int:
    return default if moment is None else round(parse_time(moment, order).timestamp() * 1e6)


def _steps(value: object, name: str, least: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= MOST_STEPS):
        raise InputError(
            f"--{name} is {value}.", f"Give a whole number of periods from {least} to {MOST_STEPS}."
        )
    return int(value)


def _numbers(given: Numbers, name: str) -> list[float]:
    texts = [] if given is None else listed_names([str(part) for part in np.ravel(given)])
    try:
        numbers = sorted({float(text) for text in texts})
    except ValueError:
        numbers = [math.nan]
    if not all(abs(number) <= LARGEST for number in numbers) or len(numbers) > MOST_CUTS:
        several = f"up to {MOST_CUTS} numbers with commas between"
        raise InputError(
            f"--{name} is {some(texts)}.", f"Give {'a number' if name == 'threshold' else several}."
        )
    return numbers
