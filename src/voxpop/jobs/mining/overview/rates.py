"""Means and shares over players with 95% intervals, and their differences between groups."""

from collections.abc import Sequence

import polars as pl
from scipy.special import stdtr

from voxpop.kernels.intervals import student, wilson


def share_of(hits: pl.Expr, tries: pl.Expr, name: str, prefix: str = "") -> list[pl.Expr]:
    """A share, and Wilson's interval for it. All are null with no tries."""
    tries = pl.when(tries > 0).then(tries.cast(pl.Float64))
    low, high = wilson(hits, tries)
    return [
        (hits / tries).alias(name),
        low.clip(0, 1).alias(f"{prefix}low"),
        high.clip(0, 1).alias(f"{prefix}high"),
    ]


def share(flag: str) -> list[pl.Expr]:
    """For an aggregation: the share of players for whom a flag holds, where it is known."""
    return share_of(pl.sum(flag), pl.col(flag).count(), flag, f"{flag}_")


def summary(players: pl.DataFrame, measures: Sequence[str], groups: pl.Series) -> pl.DataFrame:
    """`measure, group, value, low, high, median, players, error`. Flags give shares."""
    tables = []
    for name in measures:
        x = pl.col("x").cast(pl.Float64)
        rows = pl.DataFrame({"group": groups, "x": players[name]}).group_by("group")
        table = rows.agg(value=x.mean(), median=x.median(), players=x.count(), spread=x.std())
        n, mean = pl.col("players").cast(pl.Int64), pl.col("value")
        table = table.filter(n > 0).sort("group").with_columns(n, error=pl.col("spread") / n.sqrt())
        if players[name].dtype == pl.Boolean:
            table = table.with_columns(
                *share_of(mean * n, n, "value")[1:], median=pl.lit(None, pl.Float64)
            )
        else:
            reach = pl.col("error") * student(table["players"].to_numpy() - 1)
            floor = 0 if (players[name] >= 0).all() else None
            table = table.with_columns(low=(mean - reach).clip(floor), high=mean + reach)
        columns = ("group", "value", "low", "high", "median", "players", "error")
        tables.append(table.select(pl.lit(name).alias("measure"), *columns))
    return pl.concat(tables)


def compared(table: pl.DataFrame, baseline: object) -> pl.DataFrame:
    """With each group's `difference` from the baseline, and a p-value allowing for all the rows.

    The interval joins the two groups' own (Newcombe). The test is Welch's, and for shares the score
    test. Holm's method adjusts the p-values.
    """
    base = table.filter(pl.col("group") == baseline).drop("group")
    pairs = table.join(base, "measure", "left", suffix="_0", maintain_order="left")
    value, low, high, n, error = map(pl.col, ("value", "low", "high", "players", "error"))
    value0, low0, high0, n0, error0 = (
        pl.col(f"{name}_0") for name in ("value", "low", "high", "players", "error")
    )
    gap = pl.when(pl.col("group") != baseline).then(value - value0)
    pooled, is_share = (value * n + value0 * n0) / (n + n0), pl.col("median").is_null()
    welch = error**2 + error0**2
    variance = pl.when(is_share).then(pooled * (1 - pooled) * (1 / n + 1 / n0)).otherwise(welch)
    freedom = welch**2 / (error**4 / (n - 1) + error0**4 / (n0 - 1))
    # A mean's interval is cut off at 0, so its upper half gives its true reach.
    below, below0 = (
        pl.when(is_share).then(v - lo).otherwise(hi - v)
        for v, lo, hi in ((value, low, high), (value0, low0, high0))
    )
    pairs = pairs.with_columns(
        difference=gap,
        difference_low=gap - (below**2 + (high0 - value0) ** 2).sqrt(),
        difference_high=gap + ((high - value) ** 2 + below0**2).sqrt(),
        t=pl.when(gap == 0).then(0.0).otherwise(gap.abs() / variance.sqrt()),
        freedom=pl.when(~is_share).then(freedom).fill_nan(None).fill_null(1e9),
    )
    p = pl.Series(2 * stdtr(pairs["freedom"].to_numpy(), -pairs["t"].to_numpy())).fill_nan(None)
    order = p.arg_sort(nulls_last=True)
    holm = (p[order] * (p.count() - pl.int_range(len(p), eager=True))).cum_max().clip(0, 1)
    return pairs.select(*table.columns, "^difference.*$", p_value=holm[order.arg_sort()])
