"""`simulate`: intervals over runs drawn from a large experiment, whose mean is the truth."""

from dataclasses import fields, replace
from functools import cache

import numpy as np

from nulls import Trial
from voxpop.jobs.simulate.experiments import run_trial
from voxpop.jobs.simulate.population import Population
from voxpop.jobs.simulate.settings import Setup
from voxpop.jobs.simulate.streams import flu_like

TABLES = {
    "accuracy": "scores",
    "misclassification": "scores",
    "log": "scores",
    "capital": "agents",
    "revenue": "agents",
    "ruined": "agents",
    "share": "strategies",
}


@cache
def experiment():
    return run_trial(
        flu_like(0)[::3], Setup(days=10, agents=8, runs=600), Population.of("zi+kelly")
    )


@cache
def truth(name):
    return getattr(experiment(), TABLES[name])()[name].to_numpy()


def covers(name, runs):
    def run(rng):
        whole = experiment()
        # The two strategies swap streams from one run to the next.
        drawn = 2 * rng.integers(0, whole.setup.runs // 2, runs) + np.arange(runs) % 2
        history = {
            each.name: getattr(whole.history, each.name)[drawn] for each in fields(whole.history)
        }
        part = replace(
            whole,
            setup=replace(whole.setup, runs=runs),
            truth=whole.truth[drawn],
            history=replace(whole.history, **history),
        )
        low, high = getattr(part, TABLES[name])()[f"{name}_low", f"{name}_high"].to_numpy().T
        return (low <= truth(name) + 1e-9) & (truth(name) <= high + 1e-9)

    return run


TRIALS = [
    Trial(
        f"`simulate`: `{name}`",
        f"{runs} runs of zi+kelly",
        "coverage",
        covers(name, runs),
        100 if table == "agents" else 400,
        10 * (runs == 10),
    )
    for name, table in TABLES.items()
    for runs in (10, 50)
]
