import numpy as np
import pytest

from voxpop.pipeline.study import Study
from voxpop.pooling import engine
from voxpop.pooling.methods import NUMBER_POOLS, PROBABILITY_POOLS
from voxpop.samples import crowd, hollywood


@pytest.mark.parametrize(
    ("tables", "options", "pool"),
    [
        (crowd.tournament(60, 12), {}, PROBABILITY_POOLS["auto"]),
        (hollywood.movies(), {"factor": 2.9}, NUMBER_POOLS["auto"]),
        (hollywood.movies(), {"factor": 2.9}, NUMBER_POOLS["trimmed-mean"]),
    ],
)
def test_a_head_teaches_what_a_copy_of_its_questions_does(tables, options, pool):
    whole = Study.of(list(tables.values()), options).standing
    whole = whole.where(whole.resolved)
    for size in (1, 7, 40):
        cut, copied = (
            pool.fit(part, engine.Learned())
            for part in (whole.head(size), whole.take(np.arange(size)))
        )
        assert cut.parameters == pytest.approx(copied.parameters)
        for name, values in copied.by_forecaster.items():
            np.testing.assert_allclose(cut.by_forecaster[name], values, atol=1e-9)
