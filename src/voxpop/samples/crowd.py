"""A simulated forecasting tournament, in which evidence builds up while a question is open."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from voxpop.kernels import ragged
from voxpop.timeline.panel import DAY, to_datetimes

START = int(datetime(2022, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000
TOPICS = ["economy", "science", "sport", "weather"]


def tournament(
    questions: int = 400,
    forecasters: int = 60,
    *,
    per_question: int = 24,
    most_outcomes: int = 4,
    still_open: int = 8,
    seed: int = 0,
) -> dict[str, pl.DataFrame]:
    """Forecasts and outcomes.

    Each outcome has a strength that walks at random, and the strongest at the close happens.
    Forecasters see it through noise of their own size, hedge, and lean a little towards yes.
    """
    rng = np.random.default_rng(seed)
    width = np.where(rng.random(questions) < 0.7, 2, rng.integers(2, most_outcomes + 1, questions))
    opened = START + np.sort(rng.integers(0, 720, questions)) * DAY
    days = rng.integers(10, 60, questions)
    steps = rng.normal(0, 0.35, (questions, 10, most_outcomes))
    steps[:, 0] = rng.normal(0, 0.9, (questions, most_outcomes))
    possible = np.arange(most_outcomes) < width[:, None]
    strength = np.where(possible[:, None], steps.cumsum(axis=1), -np.inf)
    winner = (strength[:, -1] + rng.gumbel(size=(questions, most_outcomes))).argmax(axis=1)

    noise, nerve = rng.lognormal(-0.4, 0.6, forecasters), rng.lognormal(-0.4, 0.2, forecasters)
    keenness = rng.lognormal(0, 0.8, forecasters)
    question = np.repeat(np.arange(questions), 1 + rng.poisson(per_question - 1, questions))
    who = rng.choice(forecasters, len(question), p=keenness / keenness.sum())
    moment = rng.random(len(question)) ** 1.5
    # A forecaster's misreading of a question lasts through their updates.
    _, pair = np.unique(question * forecasters + who, return_inverse=True)
    misreading = rng.normal(size=(pair.max() + 1, most_outcomes))[pair] * noise[who, None]
    seen = strength[question, (moment * 10).astype(int)] + misreading
    seen[:, 0] += 0.3 * (width[question] == 2)
    belief = np.exp(seen * nerve[who, None])
    belief /= belief.sum(axis=1, keepdims=True)

    starts = ragged.starts_of(np.where(width == 2, 1, width)[question])
    row = ragged.owners(starts)
    slot = np.arange(len(row)) - starts[row]
    names = pl.Series(["yes", "no", *(f"option {chr(65 + n)}" for n in range(most_outcomes))])
    shift = np.where(width == 2, 0, 2)
    ids = "q" + pl.Series(np.arange(questions) + 1).cast(pl.String).str.zfill(len(str(questions)))
    people = "sim-" + pl.Series(np.arange(forecasters) + 1).cast(pl.String).str.zfill(2)
    made = opened[question] + (moment * days[question] * DAY).astype(np.int64)
    forecasts = pl.DataFrame(
        {
            "question": ids.gather(question[row]),
            "forecaster": people.gather(who[row]),
            "time": to_datetimes(made[row]),
            "outcome": names.gather(slot + shift[question[row]]),
            "probability": belief[row, slot],
        }
    )
    topic = pl.Series(rng.choice(TOPICS, questions))
    closed = to_datetimes(opened + days * DAY)
    resolved = pl.int_range(pl.len()) < questions - still_open
    outcomes = pl.DataFrame({"question": ids}).with_columns(
        outcome=pl.when(resolved).then(names.gather(winner + shift)),
        resolved_at=pl.when(resolved).then(closed),
        title="Simulated " + topic + " question " + ids,
        topic=topic,
        closed_at=closed,
    )
    return {"forecasts": forecasts, "outcomes": outcomes}


def numbered(prefix: str, size: int) -> pl.Series:
    return prefix + pl.Series(np.arange(size) + 1).cast(pl.String).str.zfill(len(str(size)))
