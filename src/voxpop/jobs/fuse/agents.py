"""The agents. Each is refitted in every period, to the window alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from voxpop.jobs.fuse.features import Task, View
from voxpop.jobs.fuse.regressions import Opinion, changes, levels, singles
from voxpop.jobs.fuse.window import Window
from voxpop.kernels.arrays import FloatArray

# In each period only so many streams take part: those that have followed the target best.
MOST_STREAMS = 40


@dataclass(frozen=True)
class Agent:
    power: float
    capital: tuple[float, float]  # At the start: for the nowcast, and for far ahead.
    forecast: Callable[[Task], Opinion]


def _last_value(task: Task) -> Opinion:
    return task.view.z[-1], np.zeros(len(task.view.window.columns))


LAST_VALUE = "last value"
_NOISY = partial(levels, drift=0.02, wave=0, noise=0.1)
AGENTS = {
    LAST_VALUE: Agent(1, (0.02, 0.02), _last_value),
    "own changes": Agent(0, (0.03, 0.12), partial(changes, streams=0, own=1, season=1)),
    "own season": Agent(0.5, (0.01, 0.04), partial(_NOISY, streams=0, season=0.3, drift=0.05)),
    "all levels": Agent(1, (0.24, 0.05), levels),
    "all root levels": Agent(0.5, (0.2, 0.04), levels),
    "all log levels": Agent(0, (0.16, 0.03), levels),
    "all steady levels": Agent(0.5, (0.03, 0.05), partial(_NOISY, streams=0.3, gain=0.003)),
    "all root changes": Agent(
        0.5, (0.1, 0.35), partial(changes, streams=0.2, own=0.15, season=0.15)
    ),
    "all log changes": Agent(0, (0.15, 0.3), changes),
}
# For the agent of each single stream.
SINGLE_CAPITAL, SINGLE_POWER = 0.003, 0.5


def starting_capital(sides: int, horizon: int) -> FloatArray:
    """Levels suit the present, which the streams have seen, and changes suit the future."""
    near = 0.4**horizon
    capital = np.array([agent.capital for agent in AGENTS.values()]) @ [near, 1 - near]
    return np.append(capital, np.full(sides, SINGLE_CAPITAL))


def opinions(window: Window, horizons: int, streams: int) -> tuple[FloatArray, FloatArray]:
    """The forecasts by horizon and agent, and how `AGENTS` relied on each stream at horizon 0.

    The agents are `AGENTS`, then one for each side stream, with NaN where it has nothing to say.
    """
    if len(window.columns) > MOST_STREAMS:
        order = np.argsort(-np.abs(Task(View(window, 0.5), 0).correlation), kind="stable")
        best = order[:MOST_STREAMS]
        window = replace(window, streams=window.streams[:, best], columns=window.columns[best])
    views = {power: View(window, power) for power in (0, 0.5, 1)}
    values = np.full((horizons, len(AGENTS) + streams - 1), np.nan)
    reliance = np.zeros((len(AGENTS), streams))
    for horizon in reversed(range(horizons)):
        tasks = {power: Task(view, horizon) for power, view in views.items()}
        for place, agent in enumerate(AGENTS.values()):
            z, reliance[place, window.columns] = agent.forecast(tasks[agent.power])
            values[horizon, place] = views[agent.power].scale.back(np.asarray(z))
        if len(window.columns):
            alone = views[SINGLE_POWER].scale.back(singles(tasks[SINGLE_POWER]))
            values[horizon, len(AGENTS) - 1 + window.columns] = alone
    reliance[:, 0] = ~reliance.any(axis=1)
    # No agent strays far from what has been seen, however steep its latest trend.
    low, high = window.target.min(), window.target.max()
    reach = (high - low) * np.sqrt(window.gap + np.arange(horizons)[:, None])
    floor = np.maximum(low - reach, 0 if low >= 0 else -np.inf)
    return np.clip(values, floor, high + reach), reliance
