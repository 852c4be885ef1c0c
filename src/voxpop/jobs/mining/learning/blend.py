"""The default learner: curves and boosted trees, mixed by how each does on held-out groups."""

from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from voxpop.jobs.mining.learning.additive_model import Curves
from voxpop.jobs.mining.learning.boosted_trees import Forest
from voxpop.jobs.mining.learning.cases import Cases, Link, Matrix, expected
from voxpop.kernels.arrays import FloatArray

# Trees need a `FEW` groups. Fitting again with the held-out ones gains little for the trees from
# `SOME` on, and for the curves from `PLENTY` on.
FEW, SOME, PLENTY = 60, 2000, 15_000
SCEPTICISM = 4


@dataclass(frozen=True)
class Blend:
    link: Link
    curves: Curves
    forest: Forest | None = None
    share: float = 0.0  # The forest's.
    unit: float = 1.0  # Amounts are learned as multiples of this.

    @classmethod
    def fit(cls, cases: Cases, link: Link, seed: int, *, trees: bool = True) -> Self:
        """Both parts minimise a proper loss, which keeps their chances calibrated."""
        unit = 1.0 if link == "logit" else float(np.abs(cases.y).mean())
        cases = replace(cases, y=cases.y / unit)
        # More threads gain little at this size, and on a busy machine they stall.
        with threadpool_limits(1):
            model = cls._mixed(cases, link, seed) if trees else None
            model = model or cls(link, Curves.fit(cases, link))
        if link == "log":
            # A mean of logarithms falls short of the total.
            unit /= float(model.predict(cases.x).mean())
        return replace(model, unit=unit)

    @classmethod
    def _mixed(cls, cases: Cases, link: Link, seed: int) -> Self | None:
        held = cases.folds(5 if cases.groups < PLENTY else 8, seed) == 0
        taught, trial = cases[~held], cases[held]
        if cases.groups < FEW or not (taught.varied and trial.varied) or np.isnan(taught.x).all():
            return None
        curves, forest = Curves.fit(taught, link), Forest.fit(taught, link, trial, seed)
        smooth, stepped = (m.base + m.effects(trial.x).sum(axis=1) for m in (curves, forest))
        shares = np.linspace(0, 1, 21)
        losses = np.array([_loss(smooth + s * (stepped - smooth), trial.y, link) for s in shares])
        # Each share is weighed by roughly its likelihood. On thin evidence the curves lead.
        evidence = -trial.groups / 2 * losses / max(losses.min(), 1e-9)
        share = float(shares @ softmax(evidence - SCEPTICISM * shares))
        if cases.groups < PLENTY:
            curves = Curves.fit(cases, link)
        if cases.groups < SOME:
            forest = Forest.fit(cases, link, len(forest.roots), seed)
        return cls(link, curves, forest, share)

    def explain(self, x: Matrix) -> tuple[FloatArray, FloatArray]:
        """The prediction for each row, and what each feature added to its score."""
        base, effects = self.curves.base, self.curves.effects(x)
        if self.forest is not None:
            base += self.share * (self.forest.base - base)
            effects += self.share * (self.forest.effects(x) - effects)
        # Column by column, so that a row's sum is the same in any company.
        score = sum(effects.T, np.full(len(x), base))
        return self.unit * expected(score, self.link), effects

    def predict(self, x: Matrix) -> FloatArray:
        return self.explain(x)[0]

    def to_json(self) -> dict[str, Any]:
        forest = self.forest and self.forest.to_json()
        return vars(self) | {"curves": self.curves.to_json(), "forest": forest}

    @classmethod
    def from_json(cls, saved: dict[str, Any], features: int) -> Self:
        if saved["link"] not in get_args(Link):
            raise ValueError("its link is unknown")
        forest = Forest.from_json(saved["forest"], features) if saved["forest"] else None
        curves = Curves.from_json(saved["curves"], features)
        return cls(saved["link"], curves, forest, float(saved["share"]), float(saved["unit"]))


def _loss(score: FloatArray, y: FloatArray, link: Link) -> float:
    """The mean loss above that of a perfect prediction."""
    if link == "logit":
        return float((np.logaddexp(0, score) - y * score).mean())
    if link == "log":
        return float((np.exp(score) - y * score - y + y * np.log(y + (y == 0))).mean())
    return float(((score - y) ** 2).mean())
