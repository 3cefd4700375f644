import numpy as np
import pytest

from labctl.domain.errors import InputError
from labctl.sar import scenes
from labctl.sar.echo import rough_surface, synthesise
from labctl.sar.focus import CaptureFocuser
from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from tests.rig import SMALL_RADAR, complex_samples, error_db, pcc
from tests.sar.direct_echo import direct_echo

MEDIUM = {"pulse_width": "5 us", "range": "3 km", "image_rows": 101, "image_columns": 127}
OTHER_RADARS = {
    "small": SMALL_RADAR,
    "squinted": MEDIUM | {"doppler_centroid": "1300 Hz"},
    "down-chirp, squinted back": MEDIUM | {"chirp": "down", "doppler_centroid": "-700 Hz"},
    "barely oversampled": MEDIUM | {"sample_rate": "330 MHz", "antenna_length": "0.6 m"},
    "L band": MEDIUM | {"carrier": "1.3 GHz", "bandwidth": "80 MHz", "sample_rate": "240 MHz", "prf": 300},
}


def synthesis_error_db(profile, pixels):
    capture = Capture.of(profile)
    scene = np.zeros((profile.image_rows, profile.image_columns), np.complex64)
    for row, column, amplitude in pixels:
        scene[row, column] = amplitude
    targets = [(capture.azimuth.offsets[row], capture.range.offsets[column], a) for row, column, a in pixels]
    expected, actual = direct_echo(profile, capture.shape, targets), complex_samples(synthesise(capture, scene))
    # Only the scale is free: the echo is stored at full scale.
    return error_db(actual * np.sqrt(np.sum(np.abs(expected) ** 2) / np.sum(np.abs(actual) ** 2)), expected)


@pytest.mark.parametrize(("row", "column"), [(250, 250), (0, 0), (499, 499)])
def test_full_size_echo_matches_the_direct_sum_at_the_centre_and_both_swath_edges(row, column):
    assert synthesis_error_db(RadarProfile(), [(row, column, 1)]) < -25


@pytest.mark.parametrize("radar", OTHER_RADARS)
def test_other_radars_echoes_match_the_direct_sum(radar):
    pixels = [(0, 0, 1), (31, 40, 0.5j), (-1, -1, -0.8)]
    assert synthesis_error_db(RadarProfile.model_validate(OTHER_RADARS[radar]), pixels) < -25


def round_trip_pcc(scene):
    capture = Capture.of(RadarProfile())
    raw = complex_samples(synthesise(capture, rough_surface(scene)))
    return pcc(np.abs(CaptureFocuser(capture).focus(lambda rows: raw[rows])), scene)


@pytest.mark.parametrize("name", scenes.BUILT_IN)
def test_a_built_in_scene_survives_echo_and_focus(name):
    assert round_trip_pcc(scenes.built_in(name, (500, 500))) >= 0.98


@pytest.mark.parametrize(
    "name",
    [
        "ssdd_000243.jpg",
        "deepdespeckling_farmland.png",
        "sentinel1_grd_vv_uint16.tiff",
        "sentinel1_spain_db_float32.tif",
    ],
)
def test_a_real_scene_survives_echo_and_focus(reference_data, name):
    assert round_trip_pcc(scenes.from_file(reference_data / "scenes" / name, name, "auto", (500, 500))) >= 0.98


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"antenna_length": "0.2 m"}, "antenna_length"),
        ({"range": "900 km"}, "past the limit"),
        ({"range": "100 m"}, "range"),
        ({"sample_rate": "100 MHz"}, "sample_rate"),
        ({"pulse_width": 20}, "pulse_width"),
        ({"doppler_centroid": "20 kHz"}, "doppler_centroid"),
        ({"range": "9 km", "first_sample_delay": "60 us"}, "not both"),
        ({"working_band": ["5 GHz", "6 GHz"]}, "working_band"),
    ],
)
def test_an_impossible_radar_is_refused_by_its_field(changes, field):
    with pytest.raises(InputError, match=field):
        Capture.of(RadarProfile.parse(changes, "radar.toml"))
