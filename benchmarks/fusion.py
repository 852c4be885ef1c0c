"""`fuse` on the real flu series: beside ARGO's recipe, ahead, against other pools, and as an alarm.

ARGO is Yang, Santillana and Kou (2015): a lasso of the logit of the rate on its 52 lags and the
logarithms of the side streams, refitted each week to the last 104, with the penalty chosen by
10-fold cross-validation. Both usual choices of penalty are given.
"""

import warnings
from datetime import date
from time import perf_counter

import numpy as np
import polars as pl
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from timing import DATA, show

import voxpop as vp
from voxpop.jobs.fuse.verb import fuse
from voxpop.kernels.threads import one_blas_thread

LAGS, WINDOW, FOLDS = 52, 104, 10
# The states start once ARGO has its lags and its window.
SPANS = {
    "national": (date(2009, 3, 29), date(2015, 7, 11)),
    "arizona": (date(2012, 9, 30), date(2017, 5, 14)),
    "new-york": (date(2012, 9, 30), date(2017, 5, 14)),
}
# The national search terms were chosen with data up to here.
UNFLATTERED = date(2010, 5, 23)
THRESHOLD = 2.5


def argo(rate: np.ndarray, streams: np.ndarray, weeks: np.ndarray) -> np.ndarray:
    """For each week, the nowcast at the best penalty and at the largest within one error of it."""
    z = logit(np.maximum(rate, rate[rate > 0].min() / 2) / 100)
    # On Google Trends' scale of 0 to 100, for which the recipe's offset of 0.5 was set.
    logs = np.log(100 * streams / np.nanmax(streams, axis=0) + 0.5)
    design = np.column_stack([*(np.roll(z, lag) for lag in range(1, LAGS + 1)), logs])
    rng = np.random.default_rng(0)
    found = [_lasso(design[t - WINDOW : t + 1], z[t - WINDOW : t], rng) for t in weeks]
    return 100 * expit(np.array(found))


def _lasso(design: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    design = design[:, np.isfinite(design).all(axis=0) & (np.ptp(design[:-1], axis=0) > 0)]
    design = (design - design[:-1].mean(axis=0)) / design[:-1].std(axis=0)
    x, fold = design[:-1], rng.permutation(WINDOW) % FOLDS
    penalties = np.abs((y - y.mean()) @ x).max() / WINDOW * np.geomspace(1, 0.01, 50)

    def predicted(rows: np.ndarray, new: np.ndarray) -> np.ndarray:
        centre, mean = x[rows].mean(axis=0), y[rows].mean()
        path = lasso_path(x[rows] - centre, y[rows] - mean, alphas=penalties, precompute=False)
        return mean + (new - centre) @ path[1]

    losses = np.vstack(
        [(predicted(fold != k, x[fold == k]) - y[fold == k, None]) ** 2 for k in range(FOLDS)]
    )
    best = losses.mean(axis=0).argmin()
    limit = losses[:, best].mean() + losses[:, best].std(ddof=1) / np.sqrt(WINDOW)
    return predicted(fold >= 0, design[-1])[[best, np.argmax(losses.mean(axis=0) <= limit)]]


def against_argo(name: str, result: vp.Result, seconds: float) -> list[dict]:
    data = pl.read_csv(DATA / "flu" / f"{name}.csv", try_parse_dates=True, infer_schema_length=None)
    weeks = np.flatnonzero(data["time"].is_between(*SPANS[name]))
    rate = data["ili"].to_numpy()
    began = perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), one_blas_thread():
        theirs = argo(rate, data.drop("time", "ili").to_numpy().astype(float), weeks)
    spent = perf_counter() - began
    table = result.table.with_columns(last=rate[weeks - 1], best=theirs[:, 0], plain=theirs[:, 1])

    def ratio(column: str) -> pl.Expr:
        squares = [(pl.col(c) - pl.col("actual")).pow(2).sum() for c in (column, "last")]
        return (squares[0] / squares[1]).sqrt()

    figures = {
        "weeks": pl.len(),
        "fuse": ratio("value"),
        "ARGO, best penalty": ratio("best"),
        "ARGO, one error": ratio("plain"),
        "90% covers": pl.col("actual").is_between(pl.col("low"), pl.col("high")).mean(),
    }
    return [
        {"series": name, "from": start}
        | table.filter(pl.col("time").dt.date() >= start).select(**figures).row(0, named=True)
        | {"our seconds": seconds, "ARGO's": spent}
        for start in [SPANS[name][0], *[UNFLATTERED] * (name == "national")]
    ]


def against_pools(name: str, result: vp.Result) -> pl.DataFrame:
    """The shared pools learn from the agents' whole record, and are scored on the same weeks."""
    start = SPANS[name][0]
    asked = result.outcomes.filter(pl.col("question").str.head(10).str.to_date() >= start)
    pools = vp.backtest([result.agent_estimates, result.outcomes]).forecasts
    every = pl.concat([pools, result.estimates], how="diagonal").filter(quantile=0.5)
    error = pl.col("value") - pl.col("value_right")
    errors = every.join(asked, "question").group_by("forecaster", maintain_order=True)
    return errors.agg(error.pow(2).mean().sqrt().alias(name))


def main() -> None:
    rivals, pools, ahead, alarms = [], [], [], []
    for name, (start, end) in SPANS.items():
        path, series = DATA / "flu" / f"{name}.csv", pl.lit(name).alias("series")
        began = perf_counter()
        result = fuse(path, "ili", start=start, end=end)
        rivals += against_argo(name, result, perf_counter() - began)
        pools.append(against_pools(name, fuse(path, "ili", end=end)))
        result = fuse(path, "ili", start=start, end=end, horizon=4, threshold=THRESHOLD)
        market = result.scores.filter(forecaster="market")
        ahead.append(market.select(series, "horizon", "^ratio.*$", "coverage_90"))
        alarms.append(result.warnings.select(series, pl.exclude("^.*_(low|high)$")))
    show("RMSE over that of repeating the last week", pl.DataFrame(rivals), 3)
    show("RMSE of the market and of the shared pools", pl.concat(pools, how="align"), 4)
    show("Weeks ahead", pl.concat(ahead), 3)
    show(f"Alarms for passing {THRESHOLD}% within 4 weeks", pl.concat(alarms), 3)


if __name__ == "__main__":
    main()
