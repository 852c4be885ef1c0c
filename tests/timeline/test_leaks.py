import numpy as np
import polars as pl
import pytest

import voxpop as vp


def crowd(name, questions, miss=0.0):
    truth = np.random.default_rng(0).normal(size=questions)
    said = {"a": truth + 1, "b": truth - 0.5, name: truth + miss}
    frames = (
        pl.DataFrame(
            {"question": range(questions), "forecaster": who, "value": value, "actual": truth}
        )
        for who, value in said.items()
    )
    return pl.concat(frames)


@pytest.mark.parametrize(("name", "questions"), [("Actual", 3), ("Ist-Wert", 30)])
def test_results_among_the_forecasters_are_named(name, questions):
    with pytest.raises(vp.InputError, match=f'"{name}" looks like what happened'):
        vp.backtest(crowd(name, questions))
    assert len(vp.score(crowd(name, questions), where=f"forecaster <> '{name}'").table) == 2


@pytest.mark.parametrize("rows", [crowd("lucky", 5), crowd("Truth", 30, miss=0.1)])
def test_a_short_perfect_record_or_a_name_alone_is_not(rows):
    assert len(vp.score(rows).table) == 3
