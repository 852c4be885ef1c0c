import numpy as np
import pytest
from scipy.fft import dct

from voxpop.kernels.long_run import long_run_variance


def test_the_variance_is_the_mean_square_of_the_slowest_cosines():
    rng, lengths = np.random.default_rng(0), [30, 2, 120]
    walks = [rng.normal(size=length).cumsum() for length in lengths]
    residual = np.concatenate([(walk - walk.mean()) / len(walk) for walk in walks])
    owner = np.repeat([0, 1, 3], lengths)
    variance, waves = long_run_variance(
        owner, 1 / np.repeat(lengths, lengths), residual, np.full(4, 4.0)
    )
    assert np.isnan(variance[[1, 2]]).all()
    for at, walk in ((0, walks[0]), (3, walks[2])):
        slowest = dct(walk, norm="ortho")[1 : int(waves[at]) + 1]
        assert variance[at] == pytest.approx(np.mean(slowest**2) / len(walk))
