"""A fitted model of churn, conversion or value, and its JSON form."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Self

from voxpop.jobs.mining.churn.target import MEASURES, TASKS, Goal
from voxpop.jobs.mining.features import Plan, describe
from voxpop.jobs.mining.learning.cases import Encoding
from voxpop.jobs.mining.learning.learner import Learner
from voxpop.model_files import Format, moment, typed

FORMAT = Format("voxpop-player-model", 1, "a model of churn, conversion or value")


def meanings(plan: Plan, goal: Goal, traits: Encoding) -> list[str]:
    """The words for each column of the matrix that a predictor learns from."""
    planned = [describe(name) + "?" * name.startswith("is:") for name in plan.names]
    return [*planned, *goal.words, *traits.words]


@dataclass(frozen=True)
class Predictor:
    goal: Goal
    plan: Plan
    traits: Encoding
    learner: Learner
    learned_until: datetime

    def to_text(self) -> str:
        saved = {
            "learned_until": self.learned_until.isoformat(),
            "goal": asdict(self.goal),
            "plan": self.plan.to_json(),
            "features": self.plan.names,
            "traits": asdict(self.traits),
            "learner": self.learner.to_json(),
        }
        return FORMAT.text(saved)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        goal, traits = typed(saved, "goal", Goal), typed(saved, "traits", Encoding)
        plan = Plan.from_json(saved["plan"])
        known = (
            goal.task in TASKS and goal.measure in MEASURES and goal.event in (None, *plan.kinds)
        )
        if not (known and 0 < goal.horizon <= 1e16):
            raise ValueError("its goal is unknown")
        if saved["features"] != plan.names:
            raise ValueError("its features are unknown")
        learner = Learner.from_json(typed(saved, "learner", dict), meanings(plan, goal, traits))
        if (saved["learner"]["model"]["link"] == "logit") == (goal.task == "value"):
            raise ValueError("its link does not suit its goal")
        return cls(goal, plan, traits, learner, moment(saved, "learned_until"))
