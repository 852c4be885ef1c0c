"""`news`: when new information reached a market, and what it was."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.news import search
from voxpop.jobs.news.page import sections
from voxpop.jobs.news.series import histories
from voxpop.jobs.news.terms import explain
from voxpop.notes import count, some
from voxpop.options import Options, Source
from voxpop.pipeline.result import Result, finished
from voxpop.pipeline.study import Study
from voxpop.readers import expand
from voxpop.readers.texts import read_texts
from voxpop.timeline.panel import ALWAYS, Panel

LEADING = ["question", "time", "before", "after", "forecaster", "outcome"]


def news(
    source: Source, *, texts: Source = None, false_alarms: float = 0.05, **options: Unpack[Options]
) -> Result:
    """Lasting jumps in log odds: `question, time, before, after, forecaster, outcome, size, ...`.

    `false_alarms` is the chance that a random walk as long as a series raises any alarm. `texts`
    is a file or frame of `time, text` and perhaps `question`; each jump then gets its `terms` and
    the nearest `text`. Parts: the jumps summed up by `days`, and with texts the ranked `terms`.
    """
    if not 0 < false_alarms < 1:
        raise InputError(
            f"--false-alarms is {false_alarms:g}.", "Give a chance between 0 and 1, such as 0.05."
        )
    study = Study.of(source, options)
    if texts is None:
        return find_news(study, None, false_alarms)
    dated = read_texts(texts, options.get("date_order"), options.get("strict", False), study.notes)
    files = [str(path) for path in expand(texts)]
    # A folder of prices may hold the texts too, and they were not skipped after all.
    skipped = tuple(f'"{file}": skipped' for file in files)
    study.notes[:] = [note for note in study.notes if not note.startswith(skipped)]
    result = find_news(study, dated, false_alarms)
    return replace(result, inputs=(*result.inputs, *files))


def find_news(
    study: Study, texts: pl.DataFrame | None = None, false_alarms: float = 0.05
) -> Result:
    """`news` on a study. The table is empty where no series is long enough to search."""
    panel = _timed(study)
    prices = histories(panel)
    jumps = search.find_jumps(prices, false_alarms)
    summary, *remarks = search.coverage(prices, jumps, false_alarms)
    parts = {}
    if texts is not None:
        jumps, parts["terms"] = explain(jumps, _usable(study, texts))
        if silent := jumps["text"].null_count():
            remarks.append(f"No text is dated near {count(silent, 'jump')}.")
    study.notes.extend([*remarks, summary])
    table = jumps.select(*LEADING, pl.exclude(*LEADING, "series", "period", "crowd"))
    days = search.by_day(jumps)
    return finished(
        study,
        "News",
        table,
        lambda: sections(summary, prices, jumps, panel.questions, days, parts.get("terms")),
        days=days,
        **parts,
    )


def _timed(study: Study) -> Panel:
    panel = study.panel
    if panel.numeric:
        raise InputError(
            "Jumps are found in log odds, and these forecasts are numbers.",
            "Give probabilities, odds, or prices with a payout.",
        )
    if untimed := int((panel.time == ALWAYS).sum()):
        if untimed == len(panel.time):
            raise InputError("Jumps need times, and the forecasts have none.", "Add a time column.")
        study.notes.append(f"Left out {count(untimed, 'forecast')} with no time.")
        panel = panel.keep(panel.time != ALWAYS)
    panel = panel.where(study.shown(panel))
    if not len(panel):
        raise InputError("No question is left to search.", "Check --since and --where.")
    return panel


def _usable(study: Study, texts: pl.DataFrame) -> pl.DataFrame:
    as_of = study.selection.as_of
    if as_of is not None and (later := int((texts["time"] > as_of).sum())):
        study.notes.append(f"Left out {count(later, 'text')} dated after --as-of.")
        texts = texts.filter(pl.col("time") <= as_of)
    strangers = texts.drop_nulls("question").join(study.selection.record, "question", "anti")
    if len(strangers):
        study.notes.append(
            f"Left out {count(len(strangers), 'text')} on questions with no prices: "
            f"{some(strangers['question'].unique().sort().to_list())}."
        )
    return texts
