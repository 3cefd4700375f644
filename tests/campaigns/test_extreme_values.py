"""Random requests seldom get past the schema. These are valid but for one value, so they reach the planner."""

import contextlib
import copy

import pytest

from labctl.domain.errors import InputError
from labctl.domain.requests import RunRequest
from labctl.operations.submission import prepare
from labctl.sar.profile import RadarProfile
from tests.rig import LFM, NOISE, SMALL_RADAR, fields

EXTREMES = [0, -1, 5e-324, 1e-12, 1e29, -1e29, 10**400, "", None, [], {}, True]
RADAR = RadarProfile.model_validate(SMALL_RADAR | {"image_rows": 16, "image_columns": 16}).model_dump(mode="json")
VALID = fields(
    NOISE | {"bandwidth": "1 MHz", "repeats": 1},
    LFM | {"isr_db": {"start": 0, "stop": 1, "step": 1}},
    radar=RADAR,
    limit=[{"min_qf": 0.5, "max_isr_db": 3, "min_frequency": 0}],
    references={"before": 3, "every": 1, "drift_qf": 0.1, "drift_db": 1},
    echo_level=-50,
    dwell=0,
    clock_offset_ppm=0,
    seed=0,
)


def paths(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, item in items for found in ((*path, key), *paths(item, (*path, key)))]


@pytest.mark.parametrize("extreme", EXTREMES, ids=lambda value: repr(value)[:8])
def test_any_value_in_any_field_is_planned_or_refused(store, bench_file, extreme):
    refused = len(paths(VALID))
    for *outer, last in paths(VALID):
        campaign = parent = copy.deepcopy(VALID)
        for key in outer:
            parent = parent[key]
        parent[last] = extreme
        with contextlib.suppress(InputError):
            prepare(store, bench_file, "here", RunRequest(campaign=campaign))
            refused -= 1
    assert refused > 20
    assert prepare(store, bench_file, "here", RunRequest(campaign=VALID))[0].points == 3
