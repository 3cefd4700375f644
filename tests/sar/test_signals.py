import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kurtosis

from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from labctl.sar.signals import SIGNALS
from labctl.sar.signals.waveform import MAX_SAMPLES, WaveformRequest

CAPTURE = Capture.of(RadarProfile())


def waveform(signal, bandwidth_hz, period_s=0.0, offset_ppm=10):
    return SIGNALS[signal].waveform(WaveformRequest(bandwidth_hz, period_s, CAPTURE, offset_ppm, 1))


@given(st.floats(3, 9.3))
def test_noise_fills_its_band_and_no_more_and_is_gaussian(log_bandwidth):
    noise = waveform("noise", bandwidth_hz := 10**log_bandwidth)
    power = np.abs(np.fft.fft(noise.samples)) ** 2
    occupied = np.fft.fftfreq(len(power), 1 / noise.clock_hz)[power > power.max() / 2]
    assert (occupied.min(), occupied.max()) == pytest.approx((-bandwidth_hz / 2, bandwidth_hz / 2), rel=1e-3)
    assert kurtosis(noise.samples.real) == pytest.approx(0, abs=0.15)
    assert len(noise.samples) <= MAX_SAMPLES


@pytest.mark.parametrize("bandwidth_hz", [1e6, 32.768e6, 100e6, 1e9])
def test_no_two_pulses_meet_the_noise_loop_at_the_same_place(bandwidth_hz):
    noise = waveform("noise", bandwidth_hz)
    loop_s = len(noise.samples) / noise.clock_hz
    assert np.diff(np.sort(np.arange(2352) * 1e-3 % loop_s)).min() > 3 / bandwidth_hz


def test_the_lfm_sweeps_at_the_papers_rate_on_a_clock_ten_ppm_fast():
    lfm = waveform("lfm", 300e6, 20e-6)
    frequency_hz = np.diff(np.unwrap(np.angle(lfm.samples))) * lfm.clock_hz / (2 * np.pi)
    assert np.polyfit(np.arange(len(frequency_hz)) / lfm.clock_hz, frequency_hz, 1) == pytest.approx(
        (15e12, -150e6), rel=1e-3
    )
    assert len(lfm.samples) / lfm.clock_hz == pytest.approx(20e-6 / (1 + 1e-5), rel=1e-12)
