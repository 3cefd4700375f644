"""Which runs a model learns from."""

from labctl.domain.errors import InputError
from labctl.domain.records import RunDetail
from labctl.domain.requests import TrainingRequest
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store


def radar_of(run: RunDetail) -> RadarProfile:
    return RadarProfile.model_validate(run.campaign["radar"])


def choose_runs(store: Store, request: TrainingRequest) -> list[RunDetail]:
    runs = [store.runs.detail(run_id) for run_id in sorted(set(request.runs)) or store.runs.like(None)]
    if not runs:
        raise InputError("there are no points to train on; run a campaign first")
    first, radar = runs[0], radar_of(runs[0])
    for run in runs:
        if not run.points_done:
            raise InputError(f"runs: run {run.id} has no points")
        if (radar_of(run).carrier_hz, radar_of(run).working_band_hz) != (radar.carrier_hz, radar.working_band_hz):
            raise InputError(f"runs: runs {first.id} and {run.id} differ in carrier or working band")
        if run.context != first.context and not request.mix:
            how = (
                f"({first.origin} and {run.origin})"
                if run.origin != first.origin
                else "(radar, scene, echo level or LFM timing)"
            )
            raise InputError(f"runs: runs {first.id} and {run.id} are not alike {how}; give --mix to pool them anyway")
    return runs
