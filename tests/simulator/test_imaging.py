import numpy as np
import pytest
from scipy import fft

from labctl.domain.interference import Interference
from labctl.sar.focus import CaptureFocuser
from labctl.scoring.quality import DEFAULT_PROFILE, Scorer
from sim_instruments.rf import front_end
from sim_instruments.rf.imaging import Imager
from sim_instruments.rf.loop import Loop, Windows
from sim_instruments.rf.world import RadarInput
from tests.rig import CW, LFM, NOISE, SMALL_RADAR, error_db, pcc, ready_bench


def qf(reference, image):
    return DEFAULT_PROFILE.qf(Scorer(reference)(image).metrics)


def capture_all(bench_file, *sweeps, **others):
    bench, plan = ready_bench(bench_file, *sweeps, **others)
    shots = [bench.capture_reference(0), *(bench.capture_point(p.stimulus, p.tag) for p in plan.points())]
    bench.rig.close()
    return [shot.image for shot in shots]


def test_a_sampled_loop_is_the_sum_of_its_lines():
    rng = np.random.default_rng(0)
    loop = Loop(rng.standard_normal(600, np.float32).view(np.complex64), period_s=0.37e-6, carrier_hz=410e6)
    starts_s = rng.random(5)
    actual = Windows(loop, starts_s, np.exp(2j * np.pi * 410e6 * starts_s), 700, 600e6)(slice(0, 5))
    time_s = starts_s[:, None] + np.arange(700) / 600e6
    expected = np.exp(2j * np.pi * time_s[..., None] * loop.frequencies_hz) @ loop.lines
    assert error_db(actual, expected) < -40
    assert np.abs(expected).max() <= loop.peak


@pytest.mark.parametrize("radar", [SMALL_RADAR, SMALL_RADAR | {"doppler_centroid": 900, "chirp": "down"}, {}], ids=len)
@pytest.mark.parametrize("sweep", [CW, NOISE | {"bandwidth": "1 GHz"}, LFM], ids=lambda sweep: sweep["signal"])
def test_the_linear_short_cut_equals_focusing_every_raw_sample(sim, bench_file, radar, sweep):
    _, image = capture_all(bench_file, sweep | {"frequency": "9.3771 GHz", "isr_db": 20}, radar=radar)
    imager = sim.radar._imager
    plain = CaptureFocuser(imager.capture).focus(imager.raw_rows(sim.radar._input, sim.radar.tag))
    assert error_db(image, np.abs(plain)) < -28


def test_thermal_noise_has_one_level_on_both_paths(sim, bench_file):
    capture_all(bench_file, radar=SMALL_RADAR | {"receiver": {"range_compression": "band-limited"}})
    imager, nothing = sim.radar._imager, RadarInput(None, None)
    plain = CaptureFocuser(imager.capture).focus(imager.raw_rows(nothing, 1))
    for image in (plain, imager.image(nothing, 1)):
        assert 10 * np.log10(np.mean(np.abs(image) ** 2)) == pytest.approx(-174 + 5 + 10 * np.log10(300e6), abs=0.3)


@pytest.mark.parametrize("sweep", [CW, NOISE, NOISE | {"bandwidth": "1 GHz"}, LFM], ids=str)
@pytest.mark.parametrize(("frequency", "isr_db"), [("8.37 GHz", -25), ("9 GHz", 13.3), ("9.61 GHz", 40)])
def test_the_isr_in_the_samples_at_the_radars_input_is_as_requested(
    sim, bench_file, monkeypatch, sweep, frequency, isr_db
):
    monkeypatch.setattr(front_end, "filter_gain", lambda profile, offset_hz: np.ones_like(offset_hz))
    monkeypatch.setattr(front_end, "noise_rms", lambda profile: 0.0)
    radar = SMALL_RADAR | {"receiver": {"full_scale": 30}}
    capture_all(bench_file, sweep | {"frequency": frequency, "isr_db": isr_db}, radar=radar)
    signals, imager = sim.radar._input, sim.radar._imager
    echo_dbm, interference_dbm = (
        10 * np.log10(np.mean(np.abs(imager.raw_rows(alone, 0)(slice(0, imager.capture.shape[0]))) ** 2))
        for alone in (RadarInput(None, signals.echo), RadarInput(signals.interference, None))
    )
    assert echo_dbm == pytest.approx(-50, abs=0.1)
    assert interference_dbm - echo_dbm == pytest.approx(isr_db, abs=0.2)


@pytest.mark.parametrize(("bandwidth_hz", "frequency_hz"), [(100e6, 9.1e9), (1e9, 8.7e9)])
def test_uploaded_noise_scores_as_fresh_noise_does(sim, bench_file, bandwidth_hz, frequency_hz):
    levels_db = [5, 12, 18]
    sweep = NOISE | {"bandwidth": bandwidth_hz, "frequency": frequency_hz, "isr_db": levels_db}
    reference, *images = capture_all(bench_file, sweep, radar={})
    imager = sim.radar._imager
    capture, focuser = imager.capture, CaptureFocuser(imager.capture)
    low_hz, high_hz = Interference("noise", frequency_hz, 0, bandwidth_hz).band_hz
    # The power in each bin of one pulse, from every frequency that aliases into it.
    offsets_hz = fft.fftfreq(capture.shape[1], 1 / 600e6) + 600e6 * np.arange(-2, 3)[:, None]
    emitted = (low_hz <= offsets_hz + 9e9) & (offsets_hz + 9e9 < high_hz)
    density = (emitted * front_end.filter_gain(capture.profile, offsets_hz) ** 2).sum(axis=0) / emitted.sum()

    def fresh(rows):
        white = np.random.default_rng(rows.start).standard_normal((rows.stop - rows.start, 2 * capture.shape[1]))
        return fft.ifft(white.view(complex) * np.sqrt(density / 2), norm="forward").astype(np.complex64)

    echo, noise = focuser.focus(imager.raw_rows(RadarInput(None, sim.radar._input.echo), 1)), focuser.focus(fresh)
    expected = [qf(reference, np.abs(echo + noise * 10 ** ((isr_db - 50) / 20))) for isr_db in levels_db]
    assert [qf(reference, image) for image in images] == pytest.approx(expected, abs=0.02)


def test_the_same_seed_gives_the_same_images_in_any_order(bench_file):
    sweeps = [CW, NOISE, LFM, NOISE | {"isr_db": 45}, LFM | {"frequency": "8.8 GHz"}]
    forwards, backwards = capture_all(bench_file, *sweeps)[1:], capture_all(bench_file, *sweeps[::-1])[:0:-1]
    assert all(map(np.array_equal, forwards, backwards, strict=True))
    assert not any(map(np.array_equal, forwards, capture_all(bench_file, *sweeps, seed=1)[1:], strict=True))


@pytest.mark.parametrize(
    ("role", "mistake"),
    [
        ("echo", "TRIG:SOUR INT"),
        ("echo", "TRIG:DEL 7 US"),
        ("echo", "CLOC 590 MHZ"),
        ("echo", "FREQ 9.0000003 GHZ"),
        ("radar", "ROSC:OUTP OFF"),
        ("radar", "TRIG:OUTP OFF"),
        ("radar", "PULS:SLOP DOWN"),
    ],
)
def test_a_mistake_in_the_set_up_shows_in_the_image(bench_file, role, mistake):
    bench, _ = ready_bench(bench_file)
    right, radar = bench.capture_reference(0).image, bench.rig.devices["radar"]
    bench.rig.devices[role].transport.write(mistake)
    assert radar.acquire(0, 10)
    assert pcc(right, radar.fetch()) < 0.5
    assert np.array_equal(bench.capture_reference(0).image, right)  # the bench notices, and mends it
    bench.rig.close()


@pytest.mark.parametrize("receiver", [{"anti_alias": True}, {"range_compression": "band-limited"}])
def test_a_more_selective_receiver_rejects_a_tone_outside_the_chirps_band(bench_file, receiver):
    tone = CW | {"frequency": "9.35 GHz", "isr_db": 12}
    assert qf(*capture_all(bench_file, tone)) < 0.6
    assert qf(*capture_all(bench_file, tone, radar=SMALL_RADAR | {"receiver": receiver})) > 0.9


def test_a_tone_at_the_compression_point_loses_one_db_and_a_strong_one_clips(sim, bench_file):
    def peak_dbm(receiver):
        capture_all(bench_file, CW | {"frequency": "9 GHz", "isr_db": 45}, radar=SMALL_RADAR | {"receiver": receiver})
        raw = Imager(sim.radar._imager.capture).raw_rows(RadarInput(sim.radar._input.interference, None), 0)(
            slice(0, 250)
        )
        return 20 * np.log10(np.abs(raw.view(np.float32)).max())

    assert peak_dbm({}) == pytest.approx(-5, abs=0.05)
    assert peak_dbm({"compression_point": -5}) == pytest.approx(-6, abs=0.05)
    assert peak_dbm({"full_scale": -20}) == pytest.approx(-20, abs=0.001)
