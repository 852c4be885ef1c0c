"""False claims, coverage and power on simulated data: python benchmarks/false_claims.py [AREA ...]

The areas are the modules of tests/nulls. The seed differs from that of the tests.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from nulls import trials

if __name__ == "__main__":
    print("| Test or interval | Simulated data | Measure | Rate | Of | Target |")
    print("|---|---|---|--:|--:|--:|")
    missed = 0
    for trial in trials(*sys.argv[1:]):
        results = trial.results(trial.rounds, seed=1)
        met = trial.met_by(results.mean())
        missed += not met
        target = f"{trial.target:.1%}{'' if met else ', missed'}" if trial.target else ""
        cells = trial.claim, trial.data, trial.measure, f"{results.mean():.1%}", f"{len(results):,}"
        print("|", " | ".join([*cells, target]), "|", flush=True)
    sys.exit(f"{missed} missed the target." if missed else 0)
