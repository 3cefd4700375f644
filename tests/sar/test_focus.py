import numpy as np
import pytest
from scipy.signal import resample

from labctl.domain.errors import InputError
from labctl.sar.focus import CaptureFocuser, focus_block
from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from tests.rig import SMALL_RADAR, error_db
from tests.sar.direct_echo import direct_echo

RADARS = {
    "paper": {},
    "5 degrees of squint": {"pulse_width": "5 us", "range": "5 km", "doppler_centroid": "1300 Hz"},
    "down-chirp, 10 degrees back": {"pulse_width": "5 us", "range": "4 km", "chirp": "down", "doppler_centroid": -2600},
}
FINE = 32


def impulse_response(cut):
    """The peak's offset from the middle and its 3 dB width, in samples, and the highest sidelobe in dB."""
    centre_frequency = np.angle(np.vdot(cut[:-1], cut[1:]))
    power = np.abs(resample(cut * np.exp(-1j * centre_frequency * np.arange(len(cut))), FINE * len(cut))) ** 2
    peak = power.argmax()
    left, right = (np.flatnonzero(np.diff(side) > 0)[0] for side in (power[peak::-1], power[peak:]))
    sidelobe = max(power[: peak - left].max(), power[peak + right :].max())
    width = np.count_nonzero(power > power[peak] / 2) / FINE
    return peak / FINE - len(cut) // 2, width, 10 * np.log10(sidelobe / power[peak])


@pytest.fixture(scope="module", params=RADARS)
def three_targets(request):
    capture = Capture.of(RadarProfile.model_validate(RADARS[request.param]))
    raw = direct_echo(capture.profile, capture.shape, [(0, 0, 1), (-400, -500, 1), (400, 498, 1)])
    return capture, raw, focus_block(raw, capture.profile)


@pytest.mark.parametrize(("row", "column"), [(0, 0), (-400, -500), (400, 498)])
def test_a_point_target_has_the_theoretical_resolution_and_sidelobes(three_targets, row, column):
    capture, _, image = three_targets
    row, column = row + capture.shape[0] // 2, column + capture.shape[1] // 2
    # Squint shifts the Doppler band across the chirp, which tapers the first azimuth sidelobe, 1.43 cells out.
    skew = capture.profile.doppler_centroid_hz * (300e6 / 9e9) / 500
    cuts = [(image[row, column - 32 : column + 32], 1), (image[row - 32 : row + 32, column], np.sinc(1.43 * skew))]
    for cut, taper in cuts:
        offset, width, sidelobe_db = impulse_response(cut.astype(complex))
        assert abs(offset) < 0.1
        assert width == pytest.approx(0.886 * 2, rel=0.05)  # both axes are sampled at twice their bandwidth
        assert sidelobe_db == pytest.approx(-13.3 + 20 * np.log10(taper), abs=0.5)


def test_the_cropped_processor_gives_the_pixels_of_the_whole_block(three_targets):
    capture, raw, image = three_targets
    cropped = CaptureFocuser(capture).focus(lambda rows: raw[rows])
    assert error_db(np.abs(cropped), np.abs(image[capture.azimuth.indices, capture.range.indices])) < -40


def test_focusing_keeps_the_variance_of_noise():
    capture = Capture.of(RadarProfile.model_validate(SMALL_RADAR))
    noise = np.random.default_rng(0).standard_normal((*capture.shape, 2)).view(complex)[..., 0].astype(np.complex64)
    assert np.mean(np.abs(CaptureFocuser(capture).focus(lambda rows: noise[rows])) ** 2) == pytest.approx(2, rel=0.05)


def test_real_radarsat_echoes_come_into_focus(reference_data):
    data = np.load(reference_data / "radarsat1" / "english_bay.npz")
    raw = (data["i"] + 1j * data["q"]) * 10 ** (data["gain_db"][:, None] / 20)
    intensity = np.abs(focus_block(raw, RadarProfile.read(reference_data / "radarsat1" / "english_bay.toml"))) ** 2
    assert intensity.std() / intensity.mean() >= 15


def test_integer_pairs_and_fortran_order_focus_as_complex_samples_do():
    pairs = np.random.default_rng(0).integers(-100, 100, (33, 47, 2), np.int16)
    samples = np.asfortranarray(pairs[..., 0] + 1j * pairs[..., 1])
    assert np.array_equal(focus_block(pairs, RadarProfile()), focus_block(samples, RadarProfile()))


@pytest.mark.parametrize("raw", [np.ones((8, 8)), np.ones(8, complex), np.full((8, 8), np.nan, complex)])
def test_data_that_is_not_raw_echoes_is_refused(raw):
    with pytest.raises(InputError, match="raw data"):
        focus_block(raw, RadarProfile())
