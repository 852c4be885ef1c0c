"""`fuse`: a nowcast and forecasts of one series from the streams that go with it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Integral
from typing import Unpack

import numpy as np
import polars as pl

from voxpop.errors import InputError, NothingLeft
from voxpop.jobs.fuse import output, page, walk_forward
from voxpop.jobs.fuse.early_warning import early_warning
from voxpop.jobs.fuse.output import scores
from voxpop.jobs.fuse.vintages import vintages
from voxpop.jobs.fuse.walk_forward import walk
from voxpop.jobs.fuse.window import LEAST_STREAM, LEAST_TARGET, MOST_SILENCE
from voxpop.kernels.checks import choice
from voxpop.notes import Note, Notes, count, listed_names, some, worded
from voxpop.options import Moment, Options, Source, checked
from voxpop.pipeline.result import Result
from voxpop.pipeline.selection import moments
from voxpop.readers.reading import read_streams
from voxpop.tables import parse_time
from voxpop.tables.streams import find_stream
from voxpop.tables.weeks import calendar_of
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
    **options: Unpack[Options],
) -> Result:
    """Walk-forward forecasts of `target`: `time, value, low, high` (90%), `horizon, actual`.

    At horizon 0, row t uses the other streams up to t and the target up to t − `lag`. `threshold`
    adds the `probability` of passing it, `quantiles` a column each, and `levels` (cut points) the
    chance of each level. Parts: `scores`, `capital`, `streams`, `estimates`, `agent_estimates` and
    `outcomes`; with levels or a threshold `forecasts`, `agent_forecasts` and `level_outcomes`;
    with a threshold `alerts` and `warnings`.
    """
    options = checked(options, "fuse")
    date_order, seed = options.get("date_order"), options.get("seed", 0)
    horizon, lag = _steps(horizon, "horizon", 0), _steps(lag, "lag", 1)
    threshold = None if threshold is None else _numbers([threshold], "threshold")[0]
    shares, cuts = _numbers(quantiles, "quantiles"), _numbers(levels, "levels")
    for share in (share for share in shares if not 0 < share < 1):
        raise InputError(
            worded("--quantiles holds {share:g}.", share=share), "Give levels between 0 and 1."
        )
    method = choice(method, walk_forward.METHODS, "method")

    read = read_streams(source, by=by, **options)
    target, notes = find_stream(read.table, target, read.notes), Notes(read.notes)
    dates = read.table.filter(stream=target)["time"]
    options["weeks"] = weeks = options.get("weeks") or calendar_of(dates)
    first, last = _micros(start, date_order, weeks, ALWAYS), _micros(end, date_order, weeks, NEVER)
    if first > last:
        raise InputError(worded("--from is after --to."), "Swap them.")
    request = Request(target, first, last, horizon, lag, threshold, shares, cuts, method, seed)
    table = _known(read.table, moments(options)[0], notes)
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
    notes += [
        Note("left out", 'Left out "{region}". {rule}', region=region, rule=error.rule)
        for region, error in skipped
    ]

    parts = {name: pl.concat(tables) for name, tables in found.items()}
    table = parts.pop("table")
    notes += (finding.note for finding in page.verdicts(parts["scores"], method))
    if by and table["region"].n_unique() > page.REGIONS:
        notes.add("advice", "`--show scores` gives the figures of every region.")
    return Result(
        title=f"Nowcast of {target}",
        table=table,
        notes=notes,
        parts=parts,
        inputs=tuple(read.files["file"]),
        describe=lambda: page.sections(table, parts, target, method, threshold),
    )


def _region(
    rows: pl.DataFrame, region: str | None, asked: Request, notes: Notes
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
            f'No period is left to forecast for "{asked.target}".', worded("Check --from and --to.")
        )
    made.sort(key=lambda forecast: (forecast.period, forecast.horizon))
    rounds = [played for played in rounds if played.forecasts[0].origin >= first] or rounds[-1:]

    place = "" if region is None else f"{region}: "
    notes.tally(
        "method",
        "{place}Averaged {n:value} dated between the target's periods into the period that "
        "followed.",
        streams.between,
        place=place,
    )
    idle = np.array(streams.names[1:])[~np.any([r.sources[1:] for r in rounds], axis=0)]
    if len(idle):
        notes.add(
            "unused",
            "{place}Made no use of {n:stream} ({names}): constant, under {least_stream} values, "
            "silent for over {most_silence} periods, or among the weakest of many.",
            place=place,
            n=len(idle),
            names=idle.tolist(),
            least_stream=LEAST_STREAM,
            most_silence=MOST_SILENCE,
        )
    for name, period, value, low, high in streams.outliers(rounds[-1].forecasts[0].origin):
        notes.add(
            "caution",
            '{place}The newest value of "{name}", {value:g} for {day:%Y-%m-%d}, is far outside '
            "its earlier {low:g} to {high:g}. Check it: the latest forecasts may rest on it.",
            place=place,
            name=name,
            value=value,
            day=to_datetimes(times[[period]])[0],
            low=low,
            high=high,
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


def _known(table: pl.DataFrame, as_of: datetime | None, notes: Notes) -> pl.DataFrame:
    for row in table.filter(pl.col("value").abs() > LARGEST).head(1).iter_rows(named=True):
        raise InputError(
            f'For {row["time"]:%Y-%m-%d}, "{row["stream"]}" is {row["value"]:g}.',
            f"Keep values within {LARGEST:g}, and leave missing ones blank.",
        )
    if as_of is None:
        return table
    known = table.filter(pl.max_horizontal("time", "available_at") <= as_of)
    if not len(known):
        raise InputError(worded("Nothing was known by --as-of."), "Give a later time.")
    notes.tally("left out", "Left out {n:value} that came after --as-of.", len(table) - len(known))
    return known


def _micros(moment: Moment | None, order: str | None, weeks: str | None, default: int) -> int:
    return default if moment is None else round(parse_time(moment, order, weeks).timestamp() * 1e6)


def _steps(value: object, name: str, least: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= MOST_STEPS):
        raise InputError(
            worded("--{name} is {value}.", name=name, value=value),
            f"Give a whole number of periods from {least} to {MOST_STEPS}.",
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
            worded("--{name} is {names}.", name=name, names=some(texts)),
            f"Give {'a number' if name == 'threshold' else several}.",
        )
    return numbers
