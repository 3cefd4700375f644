"""The band that a radar lets in, where its profile states none."""

import pytest

from labctl.campaigns.campaign_file import Campaign
from labctl.sar.profile import RadarProfile
from tests.rig import CW, SMALL_RADAR, fields, run_here

NARROW = SMALL_RADAR | {"bandwidth": "100 MHz", "sample_rate": "200 MHz"}


@pytest.mark.parametrize(
    ("radar", "band_hz"),
    [
        ({}, (8.5e9, 9.5e9)),
        ({"bandwidth": "30 MHz"}, (8.95e9, 9.05e9)),
        ({"bandwidth": "30 MHz", "working_band": None}, (8.95e9, 9.05e9)),
        ({"bandwidth": "600 MHz"}, (8e9, 10e9)),
        ({"carrier": "400 MHz"}, (40e6, 760e6)),
        ({"bandwidth": "30 MHz", "working_band": ["8 GHz", "9.1 GHz"]}, (8e9, 9.1e9)),
    ],
)
def test_it_scales_with_the_chirp_and_survives_being_stored(radar, band_hz):
    profile = RadarProfile.parse(radar, "radar")
    assert profile.working_band_hz == band_hz
    assert RadarProfile.model_validate(profile.model_dump(mode="json")) == profile


def test_a_stored_campaign_with_no_band_keeps_1_ghz_and_the_papers_radar_is_still_stored_so():
    stored = Campaign.parse(fields(radar=NARROW), "test").model_dump(mode="json")
    stored["radar"]["working_band"] = None
    campaign = Campaign.model_validate(stored)
    assert campaign.radar.working_band_hz == (8.5e9, 9.5e9)
    assert campaign.model_dump(mode="json") == stored
    assert RadarProfile().model_dump()["working_band"] is None


def test_a_tone_395_mhz_from_a_100_mhz_radar_does_no_harm(store, bench_file):
    tone = CW | {"frequency": "9.395 GHz", "isr_db": 20}
    [scaled] = run_here(store, bench_file, tone, radar=NARROW)
    [wide] = run_here(store, bench_file, tone, radar=NARROW | {"working_band": ["8.5 GHz", "9.5 GHz"]})
    assert scaled.qf == pytest.approx(scaled.clean_qf, abs=0.01)
    assert wide.qf < 0.7
