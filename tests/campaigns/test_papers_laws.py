"""The SAR paper's four laws, at full size, through the whole product."""

import numpy as np
import pytest
from scipy import fft

from labctl.cli.connection import own_service
from labctl.home import Home
from tests.rig import LFM, run_here, write_campaign

OFFSETS_MHZ = [-700, -450, -250, 0, 250, 450, 700]
BANDWIDTHS = {"cw": {}, "noise": {"bandwidth": "100 MHz"}, "lfm": {"bandwidth": "300 MHz"}}
ACROSS = [
    {"signal": signal, "frequency": [9e9 + 1e6 * mhz for mhz in OFFSETS_MHZ], "isr_db": 15} | extra
    for signal, extra in BANDWIDTHS.items()
]
ENTERING = [
    {"signal": "noise", "bandwidth": "1 GHz", "frequency": [7.9e9, 8.1e9, 8.3e9, 8.6e9, 9e9], "isr_db": 20},
    {"signal": "lfm", "bandwidth": "300 MHz", "frequency": [8.35e9, 8.45e9, 8.55e9, 8.65e9], "isr_db": 20},
]


@pytest.fixture(scope="module", params=["harbour", "ssdd_000243.jpg"])
def survey(request, tmp_path_factory):
    scene, folder = request.param, tmp_path_factory.mktemp("laws")
    if scene != "harbour":
        scene = str(request.getfixturevalue("reference_data") / "scenes" / scene)
    with own_service(Home.at(folder), "sim") as client:
        run = client.wait(client.submit(write_campaign(folder, *ACROSS, *ENTERING, radar={}, scene=scene)))
        points = client.points(run.id)
        centred = {p.signal: p.index for p in points if (p.delta_f_hz, p.isr_db) == (0, 15)}
        for name, index in (centred | {"clean": None}).items():
            client.save_image(run.id, index, folder / f"{name}.npy")
    return points, {signal: np.load(folder / f"{signal}.npy") - np.load(folder / "clean.npy") for signal in centred}


def curve(survey, signal, isr_db=15):
    return np.array([point.qf for point in survey[0] if (point.signal, point.isr_db) == (signal, isr_db)])


def test_law_1_cw_draws_range_lines_noise_snow_and_lfm_oblique_stripes(survey):
    def coherence(damage):
        """How much of the variance lies in streaks of each slope, in rows per column."""
        spectrum, columns = fft.fft(damage - damage.mean(), axis=0), np.arange(500)
        slopes = np.arange(-50, 51) / 100
        shifts = (np.exp(2j * np.pi * np.outer(fft.fftfreq(500), slope * columns)) for slope in slopes)
        shares = [np.sum(np.abs((spectrum * shift).mean(axis=1)) ** 2) for shift in shifts]
        return slopes[np.argmax(shares)], max(shares) / np.sum(np.mean(np.abs(spectrum) ** 2, axis=1))

    (cw_slope, cw), (_, noise), (lfm_slope, lfm) = (coherence(survey[1][signal]) for signal in BANDWIDTHS)
    assert cw_slope == 0
    assert abs(lfm_slope) >= 0.05
    assert min(cw, lfm) > 2 * noise


@pytest.mark.parametrize("signal", BANDWIDTHS)
def test_law_2_nearer_the_carrier_is_worse_and_outside_the_band_is_harmless(survey, signal):
    qf = curve(survey, signal)
    assert (np.diff(qf[:4]) < 0).all() and (np.diff(qf[3:]) > 0).all()
    assert min(qf[0], qf[-1]) > 0.98


@pytest.mark.parametrize("signal", BANDWIDTHS)
def test_law_3_the_harm_is_symmetrical_about_the_carrier(survey, signal):
    assert curve(survey, signal) == pytest.approx(curve(survey, signal)[::-1], abs=0.02)


@pytest.mark.parametrize("signal", ["noise", "lfm"])
def test_law_4_more_overlap_is_worse(survey, signal):
    assert (np.diff(curve(survey, signal, isr_db=20)) < -0.02).all()


def test_a_receive_window_that_is_shorter_than_the_sweep_is_given_its_part_in_the_band(store, bench_file):
    sweep = LFM | {"frequency": [8.4e9, 8.5e9, 9.5e9, 9.6e9], "period": "20 us", "isr_db": 20}
    assert max(point.qf for point in run_here(store, bench_file, sweep)) < 0.3
    assert max(point.qf for point in run_here(store, bench_file, sweep, synchronise=False, repeats=3)) > 0.95
