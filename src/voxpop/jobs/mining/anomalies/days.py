"""Days on which the game's own figures left their trend and their weekly pattern."""

from datetime import datetime, time

import numpy as np
import polars as pl

from voxpop.jobs.mining.overview.activity import by_period
from voxpop.jobs.mining.traits import written
from voxpop.kernels.arrays import FloatArray

FIGURES = {
    "players": "players",
    "new_players": "new players",
    "events": "events",
    "sessions": "sessions",
    "minutes": "minutes played",
    "value": "total value",
}
FEWEST_DAYS, NEIGHBOURS, NOISE_DAYS = 21, 14, 29
# In a month, a day is unusual if a figure is this many spreads and this share from its expectation.
UNUSUAL, LEAST_CHANGE, MONTH = 4.0, 0.1, 30
TOTALS = ("events", "sessions", "minutes", "value")


def daily_figures(player_days: pl.DataFrame) -> pl.DataFrame:
    """Each day's figures and, as `noise:NAME`, how much each total varies with who plays."""
    noise = (pl.col(TOTALS).cast(pl.Float64) ** 2).sum().sqrt().name.prefix("noise:")
    noises = player_days.group_by("day").agg(noise)
    daily = by_period(player_days, "day", "1d")
    return daily.join(noises, "day", "left", maintain_order="left").fill_null(0)


def whole_days(daily: pl.DataFrame, last_event: datetime) -> pl.DataFrame:
    """Without the first day, when everyone is new, and the last, unless the log reaches its end."""
    return daily[1:] if last_event.time() >= time(23, 45) else daily[1:-1]


def expectations(daily: pl.DataFrame) -> pl.DataFrame:
    """`day, figure, value, expected, score`. The score is signed, and in spreads."""
    schema = dict.fromkeys(["value", "expected", "score"], pl.Float64)
    found = [pl.DataFrame(schema={"day": pl.Date, "figure": pl.String, **schema})]
    for figure in FIGURES if len(daily) >= FEWEST_DAYS else ():
        # When a log begins, the old players look new until each has come back once.
        days = daily[6:] if figure == "new_players" else daily
        value, players = (days[name].cast(pl.Float64).to_numpy() for name in (figure, "players"))
        if not value.any():
            continue
        unit = 1.0 if "players" in figure else _lump(np.abs(value), players)
        expected, score = _judge(value / unit, 1.0 if "players" in figure else 2.0)
        if figure in TOTALS:
            # One big spender makes a day's total large, and its noise as large.
            most = np.abs(value - expected * unit) / (days[f"noise:{figure}"].to_numpy() + 1e-9)
            score = score.clip(-most, most)
        columns = {"value": value, "expected": expected * unit, "score": score}
        found.append(days.select("day", figure=pl.lit(figure), **columns))
    return pl.concat(found)


def unusual(expected: pl.DataFrame) -> pl.DataFrame:
    """`day, figure, value, expected, score, reason`, with each unusual day's strangest figure."""
    value, usual, size = pl.col("value"), pl.col("expected"), pl.col("score").abs()
    clause = pl.format(
        "{} {} where about {} was expected",
        pl.col("figure").replace(FIGURES) + ":",
        written(value),
        written(usual.round_sig_figs(2)),
    )
    way = pl.when(pl.first("score") > 0).then(pl.lit("High")).otherwise(pl.lit("Low"))
    reason = pl.format(
        "{} for a {} ({}).", way, pl.first("day").dt.strftime("%A"), clause.head(3).str.join("; ")
    )
    # A longer log has more chances of an odd day, so the normal tail is shared out among them.
    least = np.sqrt(UNUSUAL**2 + 2 * np.log(max(expected["day"].n_unique() / MONTH, 1)))
    return (
        expected.filter(size >= least, (value - usual).abs() >= LEAST_CHANGE * usual.abs())
        .sort(size, "day", "figure", descending=[True, False, False])
        .group_by("day", maintain_order=True)
        .agg(pl.first("figure", "value", "expected"), size.first(), reason=reason)
    )


def _lump(size: FloatArray, players: FloatArray) -> float:
    """What one player adds to a figure, which sets the least noise that it can have."""
    # If some days have none of it, as with a small game's takings, a day's total is one lump.
    if np.mean(size[players > 0] == 0) > 0.05:
        return float(np.quantile(size[size > 0], 0.9))
    return float(size.sum() / players.sum())


def _judge(value: FloatArray, dispersion: float) -> tuple[FloatArray, FloatArray]:
    """Each day's expected value from the other days, and its distance from it."""
    # A logarithm for large values, so that weekdays and growth multiply, that also takes 0.
    y, day = np.arcsinh(value / 2), np.arange(len(value))
    rest = y - np.median(_windows(y, 7), axis=1)
    for _ in range(2):
        weekly = np.array([np.median(rest[d::7]) for d in range(7)])[day % 7]
        trend = _trend(y - weekly)
        rest = y - trend
    # A day must not vouch for itself, so its weekday's effect comes from the other weeks.
    for d in day:
        weekly[d] = np.median(np.delete(rest[d % 7 :: 7], d // 7))
    miss = rest - weekly
    expected = 2 * np.sinh(trend + weekly)
    expected = expected if value.min() < 0 else np.maximum(expected, 0)
    # Noise changes as a game grows, so the nearby days have a say in it.
    spread = np.maximum(_spread(_windows(miss, NOISE_DAYS)), _spread(miss))
    # The trend is less sure where it has neighbours on one side only.
    spread *= 1 + 0.5 ** (1 + np.minimum(day, day[::-1]))
    by_chance = 2 * np.abs(_root(value) - _root(expected)) / np.sqrt(dispersion)
    return expected, np.sign(miss) * np.minimum(np.abs(miss) / (spread + 1e-9), by_chance)


def _trend(y: FloatArray) -> FloatArray:
    """Siegel's repeated-median line through each day's neighbours, without the day itself."""
    day = np.arange(len(y))
    near = _windows(day, NEIGHBOURS + 1)
    near = near[near != day[:, None]].reshape(len(y), -1)
    x, values = near - day[:, None], y[near]
    others = ~np.eye(near.shape[1], dtype=bool)
    rise, run = ((v[:, :, None] - v[:, None, :])[:, others] for v in (values, x))
    slope = np.median(np.median((rise / run).reshape(*near.shape, -1), axis=2), axis=1)
    return np.asarray(np.median(values - slope[:, None] * x, axis=1))


def _windows(y: np.ndarray, width: int) -> np.ndarray:
    """For each day, the `width` days nearest to it."""
    width = min(width, len(y))
    starts = np.clip(np.arange(len(y)) - width // 2, 0, len(y) - width)
    return np.asarray(y[starts[:, None] + np.arange(width)])


def _spread(miss: FloatArray) -> FloatArray:
    """The standard deviation of normal misses, which a few wild ones hardly move."""
    return np.asarray(np.quantile(np.abs(miss), 0.75, axis=-1) / 1.15)


def _root(x: FloatArray) -> FloatArray:
    """The scale on which counts of any size have the same noise."""
    return np.asarray(np.sign(x) * (np.sqrt(np.abs(x) + 1) - 1))
