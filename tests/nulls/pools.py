"""`backtest`'s verdicts, `explain`'s gains, and the intervals of pooled points."""

from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

import voxpop as vp
from nulls import Trial
from voxpop.jobs.forecast import backtest, page
from voxpop.pipeline.study import Study
from voxpop.pooling import explain

DATES = ("time", "closed_at", "resolved_at")
PATTERNS = [tuple(name for bit, name in enumerate(DATES) if n >> bit & 1) for n in range(8)]
LEAST_COVERAGE_OF_90 = 0.87


def moments(days):
    return pl.Series((np.asarray(days) + 19_000) * 86_400e6).cast(pl.Datetime("us", "UTC"))


def source(views, truth, dates=DATES, made=None, ends=None, group=None, column="probability"):
    """From a column for each forecaster, with only these dates. Times are in days."""
    size, crowd = views.shape
    made = np.arange(size) * 2.0 if made is None else made
    ends = made + 0.5 if ends is None else ends
    ids, question = pl.Series([f"q{n:04}" for n in range(size)]), np.arange(size).repeat(crowd)
    said = {
        "question": ids.gather(question),
        "forecaster": [f"f{n}" for n in range(crowd)] * size,
        "time": moments(made[question]),
        column: views.ravel(),
    }
    ended = {"question": ids, "closed_at": moments(ends - 0.1), "resolved_at": moments(ends)}
    ended |= {"value": truth} if column == "value" else {"outcome": np.where(truth, "yes", "no")}
    if group is not None:
        ended["group"] = pl.Series(group).cast(pl.String)
    return [pl.DataFrame(t).drop(set(DATES) - set(dates), strict=False) for t in (said, ended)]


def fair(rng, chance, crowd=4):
    """Views whose plain mean is the true chance, so that no pool can truly beat it."""
    noise = rng.uniform(-1, 1, (len(chance), crowd))
    noise -= noise.mean(axis=1, keepdims=True)
    return chance[:, None] + noise * np.minimum(chance, 1 - chance)[:, None] * 0.6


def coin_flips(rng, dates):
    chance = rng.beta(2, 2, 30)
    return source(fair(rng, chance), rng.random(30) < chance, dates)


def nights(rng, dates, number=1):
    """One shock moves all the results of a night, which come in over six hours."""
    chance, night = rng.uniform(0.3, 0.7, 48), np.arange(48) % number
    luck = 0.8 * rng.normal(size=number)[night] + 0.6 * rng.normal(size=48)
    ends = night * 30 + rng.uniform(0.7, 0.95, 48)
    made = ends - rng.uniform(0.11, 0.6, 48)
    return source(fair(rng, chance), ndtr(luck) < chance, dates, made, ends)


def horizons(rng, dates):
    """Each group is one forecast of one event, asked at four horizons."""
    chance, group = rng.beta(4, 4, 12), np.arange(48) // 4
    views, happened = fair(rng, chance)[group], (rng.random(12) < chance)[group]
    return source(views, happened, dates, group * 2.0, group * 2 + np.arange(48) % 4 * 9 + 1, group)


def one_expert(rng, dates, size=100):
    signal = rng.normal(0, 2, size)
    views = expit(np.column_stack([signal, rng.normal(size=(size, 3))]))
    return source(views, rng.random(size) < expit(signal), dates)


def verdict(data, method, kind):
    played = backtest.replay(Study.of(data, {}), method)
    table = backtest.verdicts_of(played).filter(kind=kind)
    return page.verdicts(table, "brier")[0].note


def beat_the_mean(make, patterns, rng):
    data = make(rng, patterns[rng.integers(len(patterns))])
    return "pool beat" in verdict(data, "auto", "mean")


def lost_to_the_best(signal, rng):
    """Ten sources that differ by noise too small to matter. Only the first sees the `signal`."""
    hidden = rng.normal(0, signal, 40)
    odds = rng.normal(0, 1, 40)
    views = odds[:, None] + rng.normal(0, 0.02, (40, 10))
    views[:, 0] += hidden
    data = source(expit(views), rng.random(40) < expit(odds + hidden), ())
    return "pool lost to" in verdict(data, "mean", "source")


def gains(data):
    panel = Study.of(data, {}).poolable
    table = explain.gains(panel, np.ones(len(panel), bool), 0)
    return table.select("ingredient", helps=(pl.col("low") > 1e-12).fill_null(False))


def idle_ingredients(make, rng):
    """No forecaster is better, later or a copy, and no outcome is favoured."""
    found = gains(make(rng, PATTERNS[rng.integers(2, 8)]))
    return found.filter(pl.col("ingredient") != "extremising")["helps"].to_numpy()


def trust_found(rng):
    return gains(one_expert(rng, DATES)).filter(ingredient="trust")["helps"].to_numpy()


def covered(crowd, past, freedom, rng):
    """Errors are in part shared, by a half to twice a member's own, and grow with the number."""
    size = past + 5
    noise = rng.standard_t(freedom, (size, crowd + 1)) * 0.1
    truth = rng.lognormal(3, 0.7, size)
    views = truth[:, None] * np.exp(noise[:, 1:] + noise[:, :1] * 2 ** rng.uniform(-1, 1))
    said, ended = source(views, truth, column="value")
    table = vp.forecast([said, ended[:past]] if past else said).table
    return (table["low"].to_numpy() <= truth[past:]) & (truth[past:] <= table["high"].to_numpy())


BEAT, LOST = "backtest: beat the plain mean", "backtest: lost to the best source"
GAIN, POINTS = "explain: an ingredient's gain", "forecast: 90% interval of points"
EXPERT = "one expert in four, 100 questions"
NULLS = {
    "30 coin flips, all 8 patterns of dates": (coin_flips, PATTERNS),
    "horizons of 12 groups, all 8 patterns": (horizons, PATTERNS),
    "a shock on one night, the 7 with a date": (nights, PATTERNS[1:]),
    "shocks on 8 nights, the 7 with a date": (partial(nights, number=8), PATTERNS[1:]),
}
CROWDS = {
    f"{crowd} forecasters, {past} past results, Student-t({freedom})": (crowd, past, freedom)
    for crowd, past, freedom in ((2, 0, 30), (5, 0, 3), (30, 0, 3), (5, 3, 3), (5, 30, 3))
}
TRIALS = [
    *(
        Trial(BEAT, data, "false claims", partial(beat_the_mean, *null), 360, 7)
        for data, null in NULLS.items()
    ),
    Trial(BEAT, EXPERT, "power", partial(beat_the_mean, one_expert, PATTERNS), 40, 3, 0.5),
    Trial(LOST, "10 equal sources", "false claims", partial(lost_to_the_best, 0), 360, 7),
    Trial(LOST, "one better of 10", "power", partial(lost_to_the_best, 4), 40, 4, 0.5),
    *(
        Trial(GAIN, data, "false claims", partial(idle_ingredients, make), 100, 3)
        for data, make in (("30 coin flips", coin_flips), ("horizons of 12 groups", horizons))
    ),
    Trial(GAIN, EXPERT, "power", trust_found, 30, 2, 0.3),
    *(
        Trial(POINTS, data, "coverage", partial(covered, *crowd), 80, 4, LEAST_COVERAGE_OF_90)
        for data, crowd in CROWDS.items()
    ),
]
