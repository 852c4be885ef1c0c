"""A pool's forecasts for a hub's latest open round, as that hub's model output."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri

from voxpop.errors import InputError
from voxpop.kernels.arrays import FloatArray
from voxpop.notes import Notes, worded
from voxpop.readers.layouts.tournaments import hubverse
from voxpop.readers.layouts.tournaments.hub_folder import Config, Output, config_of
from voxpop.readers.layouts.tournaments.hub_targets import kept_as
from voxpop.tables import Data

_ROWS = {
    "question": pl.String,
    **dict.fromkeys(hubverse.OUTPUT[:2], pl.String),
    "value": pl.Float64,
}
_DRAWS = 1000


def model_output(pooled: list[pl.DataFrame], data: Data, notes: Notes) -> pl.DataFrame:
    """From the pool's `question, quantile, value` and `question, outcome, probability`."""
    opened = pl.concat(table.select("question") for table in pooled)
    asked = data.questions.table.join(opened, "question", "semi").drop_nulls(hubverse.TASK_IDS)
    if asked.is_empty():
        raise InputError(
            "No round of this hub is open.", worded("To pool a past one, add `--as-of DATE`.")
        )
    day = pl.col("question").str.head(len("2024-01-31"))
    latest = asked.filter(day == day.max())
    notes.tally(
        "unused",
        "A file holds one round, so {n:earlier question} stayed out.",
        len(asked) - len(latest),
    )
    name = f"{latest['question'][0][:10]}-TEAM-MODEL.csv"
    notes.add("advice", "The hub expects this as model-output/TEAM-MODEL/{name}.", name=name)
    ids = [name for name in latest[hubverse.TASK_IDS][0].split(",") if name]
    config = config_of(data.files.filter(layout=hubverse.NAME)["file"])
    parts = [pl.DataFrame(schema=_ROWS)]
    for table in (table.join(latest, "question", "semi") for table in pooled):
        if "probability" in table:
            named = {"output_type_id": "outcome", "value": "probability"}
            parts.append(table.select("question", output_type=pl.lit("pmf"), **named))
        else:
            parts += _numbers(table, latest, ids, config, data, notes)
    tasks = latest.select("question", *map(kept_as, ids))
    rows = tasks.sort("question").join(pl.concat(parts), "question", maintain_order="left_right")
    return _typed(rows.drop("question").rename({kept_as(n): n for n in ids}), config)


def _numbers(
    table: pl.DataFrame,
    asked: pl.DataFrame,
    ids: list[str],
    config: Config,
    data: Data,
    notes: Notes,
) -> Iterator[pl.DataFrame]:
    """The output types that each question's task requires, and its quantiles if it takes them."""
    assert data.estimates is not None
    given = data.estimates.table.join(asked, "question", "semi")
    levels = given["quantile"].drop_nulls().unique().sort().to_list()
    lowest = 0 if (given["value"] >= 0).all() else None
    usual = {"quantile" if levels else "median": Output(True, levels, False, lowest, None)}
    tasks = {
        question: task
        for task in config.tasks[::-1]
        for question in asked.filter(hubverse.of_task(task.ids, ids))["question"]
    }
    derived = set()
    for (question,), rows in table.drop_nans().drop_nulls().group_by("question"):
        z, values = ndtri(rows["quantile"].to_numpy()), rows["value"].to_numpy()
        task = tasks.get(question)
        outputs = task.outputs if task else usual
        wanted = [n for n in outputs if n != "pmf" and (outputs[n].required or n == "quantile")]
        for name in wanted or [name for name in ("median", "mean") if name in outputs][:1]:
            labels, numbers = _output(name, outputs[name], z, values)
            if name == "sample" and task:
                # A sample's number is its own within each set of tasks that it spans.
                labels = [
                    _sample_offset(asked, question, task.compound) * len(labels) + n for n in labels
                ]
            derived |= {name} - {"quantile", "median"}
            texts = [None if label is None else str(label) for label in labels]
            yield pl.DataFrame(
                [[question] * len(texts), [name] * len(texts), texts, numbers], _ROWS, orient="col"
            )
    if derived:
        notes.add(
            "method",
            "The hub requires {names}, read off the pool's quantiles.",
            names=sorted(derived),
        )
    if "sample" in derived:
        notes.add(
            "method", "A sample is at the same level in all of its tasks, so they move together."
        )


def _sample_offset(asked: pl.DataFrame, question: str, compound: list[str]) -> int:
    names = [name for name in map(kept_as, compound) if name in asked]
    if not names:
        return 0
    return int(asked.select(pl.struct(names).rank("dense").filter(question=question)).item()) - 1


def _output(name: str, output: Output, z: FloatArray, values: FloatArray) -> tuple[list[Any], Any]:
    """One output type's ids and values. Between levels, the pool follows a normal curve."""
    if name == "cdf":
        try:
            points = np.array(output.ids, float)
        except (ValueError, TypeError):
            raise InputError(
                "This hub's cdf is not over numbers.", worded("Leave out --layout.")
            ) from None
        return output.ids, ndtr(np.interp(points, values, z, -np.inf, np.inf))
    labels = [None] if name in ("mean", "median") else output.ids
    size = _DRAWS if name == "mean" else len(labels)
    levels = np.array(labels) if name == "quantile" else (np.arange(size) + 0.5) / size
    numbers = np.interp(ndtri(levels), z, values)
    numbers = np.clip(numbers, output.low if output.low is not None else -np.inf, output.high)
    numbers = numbers.mean(keepdims=True) if name == "mean" else numbers
    return labels, numbers.round() if output.whole else numbers


def _typed(rows: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Dates and numbers as such, which a hub's checks expect of Parquet."""
    for name in rows.columns[:-2]:
        declared = [value for task in config.tasks for value in task.ids.get(name, [])]
        whole = all(isinstance(value, int) for value in declared) if declared else name == "horizon"
        typed = rows[name].cast(pl.Int32, strict=False)
        if not whole:
            typed = rows[name].str.to_date("%Y-%m-%d", strict=False)
        rows = rows.with_columns(typed) if typed.count() == rows[name].count() else rows
    labels = [n for task in config.tasks for output in task.outputs.values() for n in output.ids]
    if "pmf" in rows["output_type"] or any(isinstance(label, str) for label in labels):
        return rows
    return rows.with_columns(pl.col("output_type_id").cast(pl.Float64))
