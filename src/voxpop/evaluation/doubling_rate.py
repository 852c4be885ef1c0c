"""Kelly's doubling rate W = D(p‖r) − D(p‖b), of a pool b against a bookmaker r.

The true p is unknown, but W is the mean of log2(b/r) over what happened. It is in bits for each
question, at the bookmaker's odds without their margin: a real bettor must earn that margin too.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from voxpop.evaluation.intervals import means
from voxpop.kernels import ragged
from voxpop.kernels.arrays import BoolArray, FloatArray
from voxpop.timeline.panel import SOURCES, Panel

BOOKMAKERS = SOURCES.index("bookmakers")


def has_bookmakers(crowd: Panel) -> bool:
    return not crowd.numeric and bool((crowd.source == BOOKMAKERS).any())


def doubling_rates(crowd: Panel, pools: dict[str, Panel]) -> pl.DataFrame:
    """`method, bookmaker, doubling_rate, low, high, questions`, on the questions that each priced.

    The pools are out-of-sample forecasts of the crowd's questions.
    """
    tables, book = [], _bookmakers_bits(crowd)
    for name, pool in pools.items():
        bits = _bits(pool)[crowd.forecast_question] - book
        found = means(crowd, bits, crowd.forecast_question, crowd.who, len(crowd.forecasters))
        least = _implied_error(crowd, pool, ~np.isnan(bits))
        found = replace(found, error=np.maximum(found.error, least))
        tables.append(
            pl.DataFrame({"bookmaker": crowd.forecasters}).select(
                pl.lit(name).alias("method"),
                "bookmaker",
                *found.to_frame("doubling_rate"),
                questions=found.questions,
            )
        )
    return pl.concat(tables).filter(pl.col("questions") > 0)


def method_table(crowd: Panel, pools: dict[str, Panel]) -> pl.DataFrame:
    """`method, accuracy, doubling_rate`, each with `_low` and `_high`.

    Accuracy is how often the favourite won. The doubling rate is against a bookmaker drawn at
    random from those that priced the question.
    """
    book = _bookmakers_bits(crowd)
    priced = ~np.isnan(book)
    typical = ragged.averages(crowd.forecast_question[priced], book[priced], len(crowd))
    rows = []
    for name, pool in pools.items():
        top = np.maximum.reduceat(pool.cells, pool.slots[:-1])[pool.slot_question]
        favourite = pool.cells >= top - 1e-12
        hits = pool.sum_by_question(favourite * pool.truth) / pool.sum_by_question(favourite)
        rows.append(
            pl.select(
                pl.lit(name).alias("method"),
                *means(pool, hits).to_shares("accuracy", "accuracy_"),
                *means(pool, _bits(pool) - typical).to_frame("doubling_rate", "doubling_rate_"),
            )
        )
    return pl.concat(rows)


def _implied_error(crowd: Panel, pool: Panel, counted: BoolArray) -> FloatArray:
    """The standard error of W against each bookmaker, if its probabilities were the true ones.

    A sample in which few long shots won hides most of this spread.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        bits = np.log2(pool.cells[crowd.cell_slot] / crowd.cells)
        bits[~np.isfinite(bits)] = 0
        mean, square = (crowd.sum_by_forecast(crowd.cells * u) for u in (bits, bits**2))
        weight = crowd.weight[crowd.forecast_question] * counted
        variance = crowd.sum_by_forecaster(weight**2 * np.fmax(square - mean**2, 0))
        return np.asarray(np.sqrt(variance) / crowd.sum_by_forecaster(weight))


def _bits(panel: Panel) -> FloatArray:
    """log2 of each forecast's probability of the one winner; NaN where several win."""
    chance = panel.sum_by_forecast(panel.cells * panel.truth[panel.cell_slot])
    single = (panel.winners == 1)[panel.forecast_question]
    with np.errstate(divide="ignore"):
        return np.log2(np.where(single, chance, np.nan))


def _bookmakers_bits(crowd: Panel) -> FloatArray:
    """NaN for other forecasters, and where the winner had no price."""
    bits = _bits(crowd)
    return np.where((crowd.source == BOOKMAKERS) & np.isfinite(bits), bits, np.nan)
