"""The agents, and the three ways in which they forecast. Each is refitted in every period."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg.lapack import dposv

from voxpop.jobs.fuse.window import Task, View, Window
from voxpop.kernels.arrays import FloatArray

# A forecast, and how much it relied on each of the window's streams.
Opinion = tuple[float, FloatArray]

# In each period only so many streams take part: those that have followed the target best.
MOST_STREAMS = 40


LAST_VALUE = "last value"
# For the agent of each single stream.
SINGLE_CAPITAL, SINGLE_POWER = 0.003, 0.5


def levels(
    task: Task,
    *,
    streams: float = 0.05,
    gain: float = 0.05,
    drift: float = 0.1,
    wave: float = 0.01,
    season: float = 0.01,
    noise: float = 0.01,
) -> Opinion:
    """A Gaussian process for the level. Each keyword is the prior variance of one of its terms.

    target = streams × coefficients + their index × a drifting gain + drift + wave + season + noise
    """
    view, rows = task.view, task.rows[:-1]
    z, share = view.z[rows], np.zeros(view.x.shape[1])
    if streams and not len(share):
        return np.nan, share  # Without streams, the other terms' variances are a poor guess.
    covariance = task.kernel(mean=1.0, drift=drift, wave=wave, season=season, broad=season)
    if streams:
        correlation = task.correlation
        share = _shares((correlation**2 / (1.01 - correlation**2)) ** 1.5)
        now, before = (task.ago(view.x, task.horizon + back) for back in (0, 1))
        root = np.sqrt(streams * share)
        features = np.hstack([now * root, before * root * 0.7])
        index = now @ (share * np.sign(correlation))
        index = index / (index.std() + 1e-12)
        index -= index.min() / 2
        covariance += features @ features.T
        drifting = task.kernel(gain=gain)
        drifting *= index
        drifting *= index[:, None]
        covariance += drifting
    fitted = _solved(covariance, noise * task.size.mean() / task.size, z - z.mean())
    return z.mean() + covariance[-1, :-1] @ fitted, share


def changes(task: Task, *, streams: float = 0.5, own: float = 0.3, season: float = 0.25) -> Opinion:
    """A robust ridge regression of the change on the streams' signals, its past and the season."""
    change, start, spread = task.change
    features = task.own * np.sqrt(own / task.own.shape[1])
    share = np.zeros(task.view.x.shape[1])
    if streams and len(share):
        signals = task.signals.reshape(len(features), -1)
        shares = _shares(((task.weight * change) @ signals[:-1]) ** 2)
        features = np.hstack([features, signals * np.sqrt(streams * shares)])
        share = shares.reshape(4, -1).sum(axis=0)
    covariance = task.kernel(mean=0.1, season=season, broad=0.3 * season)
    covariance += features @ features.T
    noise = 1 / (task.weight * len(change))
    residual = _solved(covariance, noise, change) * np.sqrt(noise)
    # One step toward Student's loss, so that a wild value teaches little.
    noise *= (1 + (residual / (np.median(np.abs(residual)) + 1e-12)) ** 2 / 13) / 1.2
    return start + spread * float(covariance[-1, :-1] @ _solved(covariance, noise, change)), share


def singles(task: Task) -> FloatArray:
    """For each stream alone, a ridge regression of the change on its signals and the last one."""
    change, start, spread = task.change
    signals = task.signals.transpose(2, 1, 0)
    latest = np.broadcast_to(task.own[:, 0], (len(signals), 1, len(task.rows)))
    features = np.concatenate([signals, latest], axis=1)
    weighted = features[..., :-1] * task.weight
    gram = weighted @ features[..., :-1].transpose(0, 2, 1) + np.eye(5) * 5 / len(change)
    coefficients = np.linalg.solve(gram, (weighted @ change)[..., None])[..., 0]
    return np.asarray(start + spread * (coefficients * features[..., -1]).sum(axis=1))


def _solved(covariance: FloatArray, noise: FloatArray, values: FloatArray) -> FloatArray:
    """The weights of the known rows in a Gaussian process's mean."""
    system = covariance[:-1, :-1].copy()
    system.flat[:: len(values) + 1] += noise
    return np.asarray(dposv(system.T, values, lower=True, overwrite_a=True)[1])


def _shares(relevance: FloatArray) -> FloatArray:
    return np.asarray((relevance + 1e-30) / (relevance + 1e-30).sum())


@dataclass(frozen=True)
class Agent:
    power: float
    capital: tuple[float, float]  # At the start: for the nowcast, and for far ahead.
    forecast: Callable[[Task], Opinion]


def _last_value(task: Task) -> Opinion:
    return task.view.z[-1], np.zeros(len(task.view.window.columns))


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
