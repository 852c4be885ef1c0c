"""Compares pools, from their out-of-sample forecasts of the same questions."""

import numpy as np
import polars as pl

from voxpop.evaluation.accuracy import accuracy
from voxpop.evaluation.intervals import means
from voxpop.evaluation.leaderboard import LEAST_PADDING
from voxpop.evaluation.losses import losses, unordered
from voxpop.evaluation.paired import paired
from voxpop.timeline.panel import ALWAYS, NEVER, Panel, to_datetimes
from voxpop.timeline.quantiles import as_stated

BASELINE = "mean"
MOST_POINTS = 200

# A source with under a fifth of the busiest one's answers would be "best" by luck alone.
BUSIEST_OVER_LEAST = 5


def main_loss(panel: Panel) -> str:
    return "mae" if panel.numeric else "brier"


def method_table(crowd: Panel, pools: dict[str, Panel], baseline: Panel) -> pl.DataFrame:
    """A row for each method: its losses, and its gain in the main one over the plain mean."""
    plain = losses(baseline, main_loss(crowd))
    rows = []
    for name, pool in pools.items():
        figures: list[pl.Series] = []
        if crowd.numeric:
            figures.extend(accuracy(pool).drop("forecaster"))
            scored = {"wis": losses(as_stated(pool, crowd), "wis")}
        else:
            # A long list of options is a field of runners, whose order means nothing.
            ordered = bool(2 < pool.width.max() <= 10) and not unordered(pool)
            scored = {loss: losses(pool, loss) for loss in ("brier", "log", "rps")[: 2 + ordered]}
        for loss, values in scored.items():
            figures.extend(means(pool, values).to_frame(loss, f"{loss}_", least=0))
        gain = means(pool, plain - losses(pool, main_loss(crowd)))
        figures.extend(gain.to_frame("gain", "gain_"))
        rows.append(
            pl.DataFrame(figures).with_columns(method=pl.lit(name), questions=gain.questions)
        )
    table = pl.concat(rows, how="diagonal")
    first = [c for c in ("brier", "log", "rps", "mae", "wis", "coverage_90") if c in table.columns]
    return table.select("method", *first, pl.exclude("method", *first))


def verdicts(crowd: Panel, pools: dict[str, Panel], baseline: Panel) -> pl.DataFrame:
    """The first pool against the mean, the best of the other pools, and the best single source."""
    loss, (first, *others) = main_loss(crowd), pools
    contests = {"mean": paired(pools[first], baseline, loss)} if first != BASELINE else {}
    if rivals := [paired(pools[first], pools[name], loss) for name in others if name != BASELINE]:
        contests["pool"] = pl.concat(rivals).sort("difference", "against").tail(1)
    if len(company := crowd.where(crowd.crowd > 1)):
        sources = paired(pools[first], company, loss)
        questions = pl.col("questions")
        contests["source"] = (
            sources.filter(questions >= questions.max() / BUSIEST_OVER_LEAST)
            .sort(pl.col("difference") * questions / (questions + LEAST_PADDING), "against")
            .tail(1)
        )
    if not contests:
        return pl.DataFrame()
    return pl.concat(
        table.select(pl.lit(kind).alias("kind"), pl.all()) for kind, table in contests.items()
    )


def over_time(pools: dict[str, Panel], baseline: Panel) -> pl.DataFrame:
    """`time, method, score, gain` by decision time: the recent score, and the gain so far."""
    dated = np.flatnonzero(baseline.decided_at != ALWAYS)
    order = dated[np.argsort(baseline.decided_at[dated], kind="stable")]
    window = max(len(order) // 10, 1)
    # Simultaneous questions make one point, after the last of them.
    ends = np.flatnonzero(np.diff(baseline.decided_at[order], append=NEVER))
    shown = ends[np.unique(np.linspace(0, len(ends) - 1, min(len(ends), MOST_POINTS)).astype(int))]
    weight, plain = pl.Series(baseline.weight[order]), losses(baseline, main_loss(baseline))[order]
    tables: list[pl.DataFrame] = []
    for name, pool in (pools | {BASELINE: baseline}).items():
        loss = pl.Series(losses(pool, main_loss(pool))[order])
        table = (
            to_datetimes(baseline.decided_at[order])
            .to_frame()
            .with_columns(
                method=pl.lit(name),
                score=((weight * loss).rolling_sum(window) / weight.rolling_sum(window)).fill_nan(
                    None
                ),
                gain=(weight * (pl.Series(plain) - loss)).cum_sum(),
            )
        )
        tables.append(table[shown])
    return pl.concat(tables)
