"""`calibration`: whether things given 70% happen 70% of the time."""

from typing import Unpack

import numpy as np
import polars as pl

from voxpop.display import sections
from voxpop.evaluation import calibration as measuring
from voxpop.evaluation.accuracy import quantile_coverage
from voxpop.evaluation.dependence import days_of, note_dependence
from voxpop.evaluation.intervals import design_effect
from voxpop.jobs.forecast.backtest import replay
from voxpop.jobs.score import page
from voxpop.kernels import ragged
from voxpop.options import Options, Source
from voxpop.pipeline.result import Result, finished
from voxpop.pipeline.study import Study, labelled
from voxpop.timeline.panel import Panel


def calibration(
    source: Source,
    *,
    method: str | None = None,
    buckets: int = 10,
    by: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Buckets of equal size: `bucket, count, mean, rate, low, high, wins`.

    It judges every forecaster's last forecast, or with `method` that pool's out of sample.
    Parts: the isotonic `curve`, and the Brier score's `decomposition`. For numbers the table is
    `quantile, rate, low, high, questions`: how often the truth was at or below each quantile.
    """
    study = Study.of(source, options)
    if method is None:
        panel = study.standing.where(study.scorable(study.standing))
        return calibrate(study, panel, "the forecasts", buckets, by)
    ((name, panel),) = replay(study, method).pools.items()
    return calibrate(study, panel, f"the {name} pool", buckets, by)


def calibrate(
    study: Study, panel: Panel, subject: str, buckets: int = 10, by: str | None = None
) -> Result:
    title = f"Calibration of {subject}"
    groups = [(group, panel.keep(wanted)) for group, wanted in study.groups(panel, by)]
    for _, part in groups:
        note_dependence(part, study.notes)
    if panel.numeric:
        table = pl.concat(labelled(quantile_coverage(part), group) for group, part in groups)
        return finished(study, title, table, lambda: [page.quantile_coverage(title, table, by)])

    found = [
        [labelled(t, group) for t in measure(part, buckets, study.selection.seed)]
        for group, part in groups
    ]
    table, curve, parts = (pl.concat(tables) for tables in zip(*found, strict=True))
    if by is None:
        study.notes.append(sections.calibration_in_words(parts, subject))
    return finished(
        study,
        title,
        table,
        lambda: [sections.calibration(title, subject, table, curve, parts, by)],
        curve=curve,
        decomposition=parts,
    )


def measure(
    panel: Panel, buckets: int, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    slot = panel.cell_slot
    # On a yes/no question the "no" is the same forecast again, so only the "yes" is a point.
    sided = panel.labels.is_in(["yes", "no"]).to_numpy()[panel.label]
    binary = (panel.sum_by_question(sided) == 2) & (panel.width == 2)
    mirror = binary[panel.slot_question] & (panel.labels == "no").to_numpy()[panel.label]
    cells = np.flatnonzero(~mirror[slot])
    question = panel.slot_question[slot[cells]]
    points = panel.cells[cells], panel.truth[slot[cells]], panel.cluster[question]
    independent = len(np.unique(panel.cluster)) == len(panel.who)
    # Shared luck moves the whole curve up or down, or else tilts it.
    error, tilt = points[1] - points[0], points[0] - points[0].mean()
    effect = design_effect(
        panel, *(ragged.totals(question, part, len(panel)) for part in (error, error * tilt))
    )
    table = measuring.buckets(
        *points, count=buckets, independent=independent, design_effect=effect, seed=seed
    )

    # Brier is half the sum over outcomes. Weighed and scaled so, the parts add up to it.
    weight = (panel.weight * np.where(binary, 1, 0.5))[question]
    corp = measuring.corp(*points, weight, design_effect=effect, seed=seed)
    scale = weight.sum() / panel.weight[panel.forecast_question].sum()
    parts = corp.decomposition.with_columns(pl.exclude("part") * scale)
    ends = pl.when(not days_of(panel).single and len(panel) > 1).then(pl.col("low", "high"))
    return table.with_columns(ends), corp.curve.with_columns(ends), parts.with_columns(ends)
