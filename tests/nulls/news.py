"""`news`: the test for jumps. The ranking of words has no test, and claims nothing."""

import walks

from nulls import Trial

CLAIM, POWER = "`news`: a significant jump", 0.75
NULLS = {
    "random walk": "normal steps",
    "fair market": "a fair market, up to its close",
    "t(3)": "t(3) steps",
    "skewed steps": "skewed steps",
    "volatility clusters (GARCH)": "GARCH volatility",
    "volatility triples midway": "volatility triples midway",
    "cents, t(3)": "t(3) steps in cents",
    "cents, coarse, t(3)": "t(3) steps of about half a tick",
    "cents, stale, t(3)": "t(3) steps in cents, stale half the days",
    "no trade, t(5)": "t(5) steps at irregular times",
}


def trial(measure, kind, data, series, days, rounds, quick=0, bound=None):
    judge = walks.finds if measure == "power" else walks.alarms
    shape = "one series" if series == 1 else f"files of {series} series"
    jump = ", with a jump of 5.5 deviations" * (measure == "power")
    about = f"{data}{jump}; {shape} of {days} days"
    return Trial(
        CLAIM, about, measure, lambda rng: judge(kind, series, rng, days), rounds, quick, bound
    )


TRIALS = [
    *(trial("false claims", kind, data, 100, 200, 6, 1) for kind, data in NULLS.items()),
    trial("false claims", "t(3)", "t(3) steps", 10, 15, 50, 5),
    trial("false claims", "t(5)", "t(5) steps", 1, 200, 400),
    trial("false claims", "t(3)", "t(3) steps", 1, 30, 400, 10),
    *(trial("power", k, NULLS[k], 100, 200, 10, 1, POWER) for k in ("random walk", "fair market")),
    trial("power", "cents", "normal steps in cents", 100, 200, 6),
    trial("power", "random walk", "normal steps", 1, 200, 400),
]
