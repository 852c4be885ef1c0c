"""Scoring rules: each gives one score per forecaster and question."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.evaluation.losses import infinite_questions, losses
from voxpop.evaluation.pairwise import log_ratios
from voxpop.kernels import ragged
from voxpop.kernels.arrays import FloatArray
from voxpop.kernels.checks import choice
from voxpop.notes import Note, count, worded
from voxpop.timeline.panel import ALWAYS, NEVER, Panel
from voxpop.timeline.quantiles import has_quantiles, on_shared_levels
from voxpop.timeline.sweep import time_averages


@dataclass(frozen=True)
class Rule:
    loss: str
    # What the loss is set against: nothing, "peers", "chance" or "pairs".
    against: str = ""
    # Negative where the result is a skill, for which higher is better.
    factor: float = 1.0


PROBABILITY_RULES = {
    "peer-brier": Rule("brier", "peers"),
    "brier": Rule("brier"),
    "log": Rule("log"),
    "rps": Rule("rps"),
    "peer-skill": Rule("log", "peers", -100),
    "baseline-skill": Rule("log", "chance", -100),
    "pairwise": Rule("brier", "pairs"),
}
NUMBER_RULES = {
    "peer-mae": Rule("mae", "peers"),
    "peer-wis": Rule("wis", "peers"),
    "mae": Rule("mae"),
    "wis": Rule("wis"),
    "pairwise": Rule("wis", "pairs"),
}


@dataclass(frozen=True)
class Scores:
    """A score for each forecast of a panel of standing forecasts; NaN where there is none."""

    panel: Panel
    values: FloatArray
    coverage: FloatArray | None = None
    higher_is_better: bool = False
    # The values are logs of ratios, and are shown as ratios.
    logarithmic: bool = False
    least: float = -np.inf

    def to_frame(self) -> pl.DataFrame:
        panel = self.panel
        columns = {
            "forecaster": panel.forecasters.gather(panel.who),
            "question": panel.questions["question"].gather(panel.forecast_question),
            "score": self.values,
        }
        covered = {} if self.coverage is None else {"coverage": self.coverage}
        return pl.DataFrame(columns | covered).drop_nans("score").sort("forecaster", "question")


def find_rule(panel: Panel, name: str | None) -> tuple[str, Rule]:
    """The named rule, or the default for this kind of forecast."""
    if not panel.numeric:
        name = choice(name or "peer-brier", PROBABILITY_RULES, "rule for probabilities")
        return name, PROBABILITY_RULES[name]
    default = "peer-wis" if has_quantiles(panel).any() else "peer-mae"
    name = choice(name or default, NUMBER_RULES, "rule for numbers")
    return name, NUMBER_RULES[name]


def apply_rule(
    panel: Panel, rule: Rule, *, over_time: bool, clip: float, notes: list[Note]
) -> Scores:
    """Score each forecaster's last forecast, or all of them for as long as each stood."""
    standing = panel.standing()
    over_time = over_time and bool((panel.time != ALWAYS).any())
    scored = panel if over_time else standing
    if rule.against and rule.loss == "wis":
        scored = on_shared_levels(scored)
    loss = losses(scored, rule.loss, clip)
    if problem := infinite_questions(scored, loss):
        remedy = worded("Set a floor under the probabilities, such as `--clip 0.001`.")
        if rule.against == "peers":
            raise InputError(f"{problem} No peer can be measured against that.", remedy)
        notes.append(Note("caution", "{problem} {remedy}", problem=problem, remedy=remedy))

    coverage = None
    if over_time:
        averages = time_averages(panel, loss)
        values = averages.against_peers if rule.against == "peers" else averages.own
        coverage = averages.coverage
        if endless := int((panel.close == NEVER).sum()):
            notes.append(
                Note(
                    "method",
                    "With no close on {questions}, the last forecasts stand for the mean gap "
                    "between forecasts. Add closed_at to settle it.",
                    questions=count(endless, "question"),
                )
            )
    else:
        values = _against_peers(standing, loss) if rule.against == "peers" else loss

    if rule.against == "chance":
        chance = np.log(standing.width / standing.winners)[standing.forecast_question]
        values = values / chance - 1
    elif rule.against == "pairs":
        values = log_ratios(standing, values)
    scorable = np.bincount(standing.forecast_question[~np.isnan(values)], minlength=len(standing))
    if left := int((scorable == 0).sum()):
        reason = "with no peer to compare with" if rule.against else "whose winner has no place"
        notes.append(
            Note(
                "left out",
                "Left out {questions} {reason}.",
                questions=count(left, "question"),
                reason=reason,
            )
        )
    return Scores(
        standing,
        values * rule.factor,
        coverage,
        higher_is_better=rule.factor < 0,
        logarithmic=rule.against == "pairs",
        least=-np.inf if rule.against else 0.0,
    )


def _against_peers(panel: Panel, loss: FloatArray) -> FloatArray:
    question = panel.forecast_question
    crowd = panel.crowd[question]
    gap = loss - ragged.averages(question, loss, len(panel))[question]
    return gap * crowd / np.where(crowd > 1, crowd - 1, np.nan)
