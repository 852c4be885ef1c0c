"""A fitted model that predicts and says why, whichever method it uses."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from voxpop.jobs.mining.learning.blend import Blend
from voxpop.jobs.mining.learning.cases import Cases, Link, Matrix
from voxpop.jobs.mining.learning.svm import Margin
from voxpop.kernels.arrays import FloatArray, IntArray

METHODS = ("auto", "svm")
BATCH, SURVEYED = 20_000, 5000


@dataclass(frozen=True)
class Predictions:
    value: FloatArray
    reason: pl.Series
    weight: FloatArray  # For each feature, the sum of the sizes of its effects.


@dataclass(frozen=True)
class Learner:
    model: Blend | Margin
    words: list[str]  # What each feature means. One that ends in "?" is a yes or a no.
    typical: FloatArray  # Each feature's median.
    direction: FloatArray  # 1 where predictions are on the whole higher when it is, else -1 or 0.

    @classmethod
    def fit(cls, cases: Cases, words: list[str], link: Link, method: str, seed: int) -> Self:
        model = Margin.fit(cases, seed) if method == "svm" else Blend.fit(cases, link, seed)
        x = cases.x[np.random.default_rng(seed).permutation(len(cases))[:SURVEYED]]
        columns, predicted = pl.from_numpy(x, orient="row").fill_nan(None), model.explain(x)[0]
        slopes = columns.select(pl.corr(pl.all().rank(), pl.Series(predicted).rank()))
        typical, slope = (np.nan_to_num(t.to_numpy()[0]) for t in (columns.median(), slopes))
        return cls(model, words, typical.astype(float), np.sign(slope).astype(float))

    def predict(self, x: Matrix) -> Predictions:
        values, reasons, weight = [], [], np.zeros(len(self.words))
        for start in range(0, max(len(x), 1), BATCH):
            rows = x[start : start + BATCH]
            value, effects = self.model.explain(rows)
            values.append(value)
            reasons.append(self._reasons(rows, effects))
            weight += np.abs(effects).sum(axis=0)
        return Predictions(np.concatenate(values), pl.concat(reasons), weight)

    def ranking(self, weight: FloatArray) -> pl.DataFrame:
        """`feature, share, direction`, for the features that moved the predictions."""
        way = pl.Series(["lowers", "mixed", "raises"]).gather(self.direction.astype(int) + 1)
        table = pl.DataFrame(
            {"feature": self.words, "share": weight / (weight.sum() or 1), "direction": way}
        )
        table = table.group_by("feature", maintain_order=True).agg(
            pl.sum("share"), pl.first("direction")
        )
        return table.filter(pl.col("share") > 0).sort("share", descending=True, maintain_order=True)

    def _reasons(self, x: Matrix, effects: FloatArray) -> pl.Series:
        """The two features that did most to move each prediction the way that it went."""
        side = np.sign(effects.sum(axis=1, keepdims=True))
        # Among features that go together one can offset another, which is no reason to give.
        natural = np.isnan(x) | (side * self.direction * (x - self.typical) > 0)
        push = np.where(natural, side * effects, 0)
        rows, said = np.arange(len(x)), []
        twin = np.array([self.words.index(words) for words in self.words])
        for _ in range(2):
            top = push.argmax(axis=1)
            said.append(pl.when(pl.Series(push[rows, top] > 0)).then(self._said(top, x[rows, top])))
            push[twin[top][:, None] == twin] = 0
        both = pl.concat_str(said, separator="; ", ignore_nulls=True)
        return pl.select(reason=both.replace("", "nothing stands out")).to_series()

    def _said(self, feature: IntArray, value: Matrix) -> pl.Expr:
        words, own = pl.lit(pl.Series(self.words).gather(feature)), pl.lit(pl.Series(value))
        usual = pl.lit(pl.Series(self.typical[feature]))
        answer = pl.when(own > 0).then(pl.lit("yes")).otherwise(pl.lit("no"))
        return (
            pl.when(own.is_nan())
            .then(pl.format("{}: none", words.str.strip_suffix("?")))
            .when(words.str.ends_with("?"))
            .then(pl.format("{}: {}", words.str.strip_suffix("?"), answer))
            .otherwise(pl.format("{}: {} (typically {})", words, _short(own), _short(usual)))
        )

    def to_json(self) -> dict[str, Any]:
        assert isinstance(self.model, Blend)
        guides = {"typical": self.typical.tolist(), "direction": self.direction.tolist()}
        return {"model": self.model.to_json()} | guides

    @classmethod
    def from_json(cls, saved: dict[str, Any], words: list[str]) -> Self:
        typical, direction = (np.array(saved[name], float) for name in ("typical", "direction"))
        if not typical.shape == direction.shape == (len(words),):
            raise ValueError("it has the wrong number of features")
        return cls(Blend.from_json(saved["model"], len(words)), words, typical, np.sign(direction))


def _short(number: pl.Expr) -> pl.Expr:
    number = number.cast(pl.Float64)
    rounded = pl.when(number.abs() >= 10).then(number.round()).otherwise(number.round_sig_figs(2))
    return rounded.cast(pl.String).str.strip_suffix(".0")
