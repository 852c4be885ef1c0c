"""`backtest`: how each pool would have done, knowing only what was known at the time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from voxpop.display import sections
from voxpop.errors import InputError
from voxpop.evaluation import doubling_rate
from voxpop.evaluation import methods as comparing
from voxpop.evaluation.accuracy import against_actual
from voxpop.evaluation.dependence import note_dependence
from voxpop.evaluation.losses import infinite_questions, losses
from voxpop.jobs.forecast import page
from voxpop.notes import listed_names, worded
from voxpop.options import Options, Source
from voxpop.pipeline.result import Result, finished
from voxpop.pipeline.study import Study, labelled
from voxpop.pooling import engine
from voxpop.pooling.methods import check_threshold, find_pool, usual_methods
from voxpop.timeline import protocol
from voxpop.timeline.panel import Panel


@dataclass(frozen=True)
class Replay:
    """The scored questions: the crowd's forecasts, and each method's out of sample."""

    crowd: Panel
    pools: dict[str, Panel]
    baseline: Panel
    tested: str  # The name of the protocol.


def backtest(
    source: Source,
    *,
    methods: str | Sequence[str] | None = None,
    method: str | None = None,
    threshold: float | None = None,
    min_forecasters: int = 1,
    by: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Each method's out-of-sample score: `method, brier, log, ...`, or `method, mae, wis, ...`.

    `gain` is how much lower the first of those is than the plain mean's. Parts: `forecasts`,
    `verdicts` (the first method against its rivals) and `over_time`. With bookmakers' odds there
    are also the columns `accuracy` and `doubling_rate`, and the part `doubling`.
    """
    study = Study.of(source, options)
    return summarise(
        study,
        replay(study, listed_names(method) + listed_names(methods), threshold, min_forecasters),
        by,
    )


def replay(
    study: Study,
    methods: str | Sequence[str] | None = None,
    threshold: float | None = None,
    min_forecasters: int = 1,
) -> Replay:
    panel = study.poolable
    names = listed_names(methods) or usual_methods(panel.numeric)
    if not methods and (panel.crowd == 1).all():
        names = ["auto", comparing.BASELINE]
        study.notes.add(
            "method", "No question has two forecasters, so the mean is the source itself."
        )
    check_threshold(names, threshold)
    pools = dict(find_pool(name, panel.numeric, threshold) for name in names)
    if "auto" in pools:
        study.note_unused_facts()
    wanted = study.scorable(panel)
    if thin := int((wanted & (panel.crowd < min_forecasters)).sum()):
        if thin == wanted.sum():
            raise InputError(
                f"No resolved question has {min_forecasters} forecasters.", "Ask for fewer."
            )
        study.notes.add("unused", "Did not score {n:question} below --min-forecasters.", n=thin)
    wanted = (wanted & (panel.crowd >= min_forecasters))[panel.resolved]
    resolved = panel.where(panel.resolved)
    study.notes.extend(n for n in protocol.described(resolved) if n not in study.notes)

    every = pools | dict([find_pool(comparing.BASELINE, panel.numeric)])
    values = engine.out_of_sample(list(every.values()), resolved, study.selection.seed)
    pooled = {
        name: resolved.as_forecaster(name, row).where(wanted)
        for name, row in zip(every, values, strict=True)
    }
    return Replay(
        resolved.where(wanted),
        {n: pooled[n] for n in pools},
        pooled[comparing.BASELINE],
        protocol.name(resolved),
    )


def summarise(study: Study, played: Replay, by: str | None = None) -> Result:
    crowd, pools, baseline = played.crowd, played.pools, played.baseline
    tables, betting = [], doubling_rate.has_bookmakers(crowd)
    for group, marked in study.groups(crowd, by):
        chosen = np.logical_or.reduceat(marked, crowd.forecasts[:-1])
        if (chosen[crowd.forecast_question] != marked).any():
            raise InputError(
                worded(
                    "`--by {by}` describes forecasters, and a backtest scores questions.", by=by
                ),
                worded("Choose a column of the questions, or use `voxpop score`."),
            )
        note_dependence(baseline.where(chosen), study.notes)
        part = {name: pool.where(chosen) for name, pool in pools.items()}
        table = comparing.method_table(crowd.where(chosen), part, baseline.where(chosen))
        if betting:
            rates = doubling_rate.method_table(crowd.where(chosen), part)
            table = table.join(rates, "method", maintain_order="left")
        tables.append(labelled(table, group))
    table = pl.concat(tables, how="diagonal")

    first = next(iter(pools.values()))
    verdicts, over_time = verdicts_of(played), comparing.over_time(pools, baseline)
    loss = comparing.main_loss(crowd)
    study.notes.extend(finding.note for finding in page.verdicts(verdicts, loss))
    if not crowd.numeric and (problem := infinite_questions(first, losses(first, "log"))):
        study.notes.append(problem)

    def describe() -> list[sections.Section]:
        found = [page.methods(table, verdicts, loss, by), page.over_time(over_time, loss)]
        return [*found, page.accuracy([against_actual(first)])] if crowd.numeric else found

    forecasts = pl.concat(pool.to_frame() for pool in pools.values())
    parts = {"doubling": doubling_rate.doubling_rates(crowd, pools)} if betting else {}
    return finished(
        study,
        "Backtest",
        table,
        describe,
        forecasts=forecasts,
        verdicts=verdicts,
        over_time=over_time,
        **parts,
    )


def verdicts_of(played: Replay) -> pl.DataFrame:
    """With how many `rivals` each one was the best of, and how the pools were `tested`."""
    crowd, (_, *others) = played.crowd, played.pools
    table = comparing.verdicts(crowd, played.pools, played.baseline)
    if not len(table):
        return table
    answered = np.bincount(crowd.where(crowd.crowd > 1).who, minlength=1)
    rivals = {
        "mean": 1,
        "pool": len(set(others) - {comparing.BASELINE}),
        "source": int((answered >= answered.max() / comparing.BUSIEST_OVER_LEAST).sum()),
    }
    return table.with_columns(
        rivals=pl.col("kind").replace_strict(rivals), tested=pl.lit(played.tested)
    )
