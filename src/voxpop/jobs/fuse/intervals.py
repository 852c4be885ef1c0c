"""How far off a forecast may be, learned from the errors of the earlier ones."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from voxpop.jobs.fuse.window import Scale, smoothed
from voxpop.kernels.arrays import FloatArray

FREEDOM = 5
POWERS = (0.5, 0.0, 1.0)
# The 90% point of an error, in mean errors, before any is known; and how many errors that is worth.
USUAL_REACH, PRIOR_ERRORS = 2.4, 10
RECENT = 0.1
# A width under this is rounding: the target has stood still.
NO_WIDTH = 1e-10
# Disagreement, as a multiple of its past 90% point, at which it starts to count and counts in full.
DISCORD, LEAST_PAST = (2.0, 4.0), 8


@dataclass(frozen=True)
class Spread:
    """Student's distribution about a value, on the scale that has suited the errors best."""

    scale: Scale
    width: float
    floor: float
    whole: bool  # The target has been whole numbers so far.
    least: float  # Its smallest value over 0, where it has also been 0.

    def quantiles(self, value: float, levels: FloatArray) -> FloatArray:
        z = self.scale.forward(np.array(value)) + self.width * stdtrit(FREEDOM, levels)
        found = np.maximum(self.scale.back(z), self.floor)
        # Rounding on the way there and back must not put a quantile on the wrong side.
        return np.where((levels - 0.5) * (found - value) > 0, found, value)

    def below(self, values: FloatArray, cuts: FloatArray) -> FloatArray:
        """For each value and cut, the chance of an outcome at or below the cut."""
        # Values that recur exactly own the stretch around them, so a cut falls midway to the next.
        edges = np.floor(cuts) + 0.5 if self.whole else cuts
        if self.least and not self.whole:
            edges = np.maximum(cuts, self.least / 2)
        room = self.scale.forward(edges) - self.scale.forward(values)[:, None]
        chance = stdtr(FREEDOM, room / self.width) if self.width > NO_WIDTH else room > -NO_WIDTH
        return np.where(np.isnan(room), np.nan, chance * (cuts >= self.floor))

    def widened(self, values: FloatArray, opinions: FloatArray) -> "Spread":
        """Wider where the agents are far further from the last of `values` than from the others.

        Past errors say nothing of a period in which a stream has gone wrong.
        """
        if len(values) <= LEAST_PAST:
            return self
        apart = self.scale.forward(opinions) - self.scale.forward(values)[:, None]
        discord = np.sqrt(np.nanmean(apart**2, axis=1))
        usual = np.sort(discord[:-1])[int(0.9 * (len(values) - 1))] + NO_WIDTH
        weight = np.interp(discord[-1] / usual, DISCORD, (0, 1))
        return replace(self, width=float(np.hypot(self.width, weight * discord[-1])))

    def likelihood(self, values: FloatArray, actual: float) -> FloatArray:
        """How likely each value made the outcome, as a share of the highest."""
        error = self.scale.forward(np.array(actual)) - self.scale.forward(values)
        density = _log_density(error / self.width)
        return np.asarray(np.exp(density - np.nanmax(density)))


def spreads(
    target: FloatArray, past: FloatArray, ahead: FloatArray, steps: int
) -> tuple[Spread, Spread]:
    """The spreads to bet with and to publish, `steps` periods past the target's latest value.

    `target` is as known now, `past` was forecast for the same periods, and `ahead` is how many
    steps each of those was. Errors are taken to grow with the root of the steps.
    """
    known, seen = target[~np.isnan(target)], ~np.isnan(target - past)
    actual, past, root = target[seen], past[seen], np.sqrt(ahead[seen])
    # An error tells of the next ones only once its outcome is in.
    informed = np.maximum(np.arange(1, len(actual) + 1) - ahead[seen], 0).astype(np.int64)
    floor, whole = 0 if known.min() >= 0 else -np.inf, not (known % 1).any()
    least = float(known[known > 0].min()) if known.min() == 0 < known.max() else 0.0
    fits = []
    for power in POWERS if known.min() >= 0 else (1.0,):
        scale = Scale.of(known, power)
        error = np.abs(scale.forward(actual) - scale.forward(past)) / root
        # The target's own changes stand in for the first errors.
        sizes = np.append(np.abs(np.diff(scale.forward(known))).mean(), error)
        usual = np.cumsum(sizes) / np.arange(1, len(sizes) + 1)
        typical = 0.4 * usual + 0.6 * smoothed(sizes[:, None], RECENT)[:, 0] + 1e-12
        z = error / typical[informed]
        slope = (scale.forward(actual + 1e-4 * scale.unit) - scale.forward(actual)) + 1e-300
        fit = np.sum(_log_density(z) + np.log(slope / typical[informed]))
        observed = np.sort(z)[min(int(0.9 * (len(z) + 1)), len(z) - 1)] if len(z) else 0
        reach = (len(z) * observed + PRIOR_ERRORS * USUAL_REACH) / (len(z) + PRIOR_ERRORS)
        width = typical[-1] * reach * np.sqrt(steps) * (1 + 1 / len(known)) / stdtrit(FREEDOM, 0.95)
        fits.append((fit, Spread(scale, width, floor, whole, least)))
    ranked = [found for _, found in sorted(fits, key=lambda found: -found[0])]
    # The logarithm is steepest at 0, so exact zeros flatter its fit, and its upper tail is wild.
    return ranked[0], next(found for found in ranked if found.scale.power or known.all())


def _log_density(z: FloatArray) -> FloatArray:
    return np.asarray(-(FREEDOM + 1) / 2 * np.log1p(z**2 / FREEDOM))
