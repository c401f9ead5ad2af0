import numpy as np
import pytest

from zrstream.audio.spectrum import Spectrum


@pytest.mark.parametrize("size", [256, 400, 1024])
@pytest.mark.parametrize("steps", [0, 1, 32, 45])
def test_the_spectrum_equals_numpys(size, steps):
    rng = np.random.default_rng(size)
    samples, window, filters = rng.normal(size=3000).astype("f4"), np.hanning(size), rng.random((5, size // 2 + 1))
    starts = rng.integers(3001 - size, size=steps)
    expected = filters @ (np.abs(np.fft.rfft(samples[starts[:, None] + np.arange(size)] * window)) ** 2).T
    assert Spectrum(window, filters)(samples, starts) == pytest.approx(expected, rel=1e-4)


def test_a_window_past_the_end_is_refused():
    with pytest.raises(IndexError):
        Spectrum(np.ones(256), np.eye(129))(np.zeros(300, "f4"), np.array([45]))
