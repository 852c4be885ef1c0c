"""The three ways in which an agent forecasts. Each answers on its task's scale."""

import numpy as np
from scipy.linalg.lapack import dposv

from voxpop.jobs.fuse.features import Task
from voxpop.kernels.arrays import FloatArray

# A forecast, and how much it relied on each of the window's streams.
Opinion = tuple[float, FloatArray]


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
