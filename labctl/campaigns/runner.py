"""One run: set the bench up, then acquire, store, score and commit each point that is still missing."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

from labctl import software
from labctl.bench.bench import Bench
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.echoes import echo_of
from labctl.campaigns.plan import Plan
from labctl.domain.errors import BenchError
from labctl.domain.interference import capture_tag
from labctl.domain.records import RunDetail
from labctl.domain.states import Outcome
from labctl.sar.geometry import Capture
from labctl.scoring.correlation import best_correlation
from labctl.scoring.quality import DEFAULT_PROFILE, Scorer
from labctl.store.points import NewPoint, Reference, Score
from labctl.store.store import Store
from labctl.store.tables import now

_MIN_CLEAN_CORRELATION = 0.5
# Runs are pooled for training only if they agree in these, and in their scene, origin and radar.
_POOLED_FIELDS = ("radar", "echo_level", "clock_offset_ppm", "synchronise")


def sweep(store: Store, bench: Bench, run: RunDetail, heartbeat: Callable[[], None]) -> None:
    """`heartbeat` is called before RF first goes on and before each capture. The caller turns RF off."""
    campaign = Campaign.model_validate(run.campaign)
    plan, radar = _set_up(store, bench, run, campaign), campaign.radar
    heartbeat()
    bench.start_echo()
    reference = store.points.first_reference(run.id) or _capture_reference(store, bench, run.id, campaign.seed)
    scorer, done = Scorer(store.artefacts.array(reference.artefact)), store.points.done(run.id)
    for point in plan.points():
        if point.index in done:
            continue
        heartbeat()
        image = bench.capture_point(point.stimulus, point.tag)
        artefact, metrics, setting = store.artefacts.put_array(image), scorer(image), point.stimulus.setting
        against_radar = {
            "delta_f_hz": setting.frequency_hz - radar.carrier_hz,
            "overlap_hz": setting.overlap_hz(radar.working_band_hz),
        }
        store.points.commit(
            run.id,
            NewPoint(
                point.index,
                vars(setting) | against_radar,
                point.stimulus.commanded(),
                point.tag,
                Outcome.SCORED,
                reference.id,
                artefact,
            ),
            Score(DEFAULT_PROFILE.name, vars(metrics), DEFAULT_PROFILE.qf(metrics)),
        )


def _set_up(store: Store, bench: Bench, run: RunDetail, campaign: Campaign) -> Plan:
    """All that can be refused is refused here, with RF off."""
    origin, instruments = bench.identify()
    if run.provenance:
        _check_same_instruments(run.provenance["instruments"], instruments)
    reach, capture = bench.reset(), Capture.of(campaign.radar)
    echo_name, echo = echo_of(store, capture, run.inputs["scene"])
    plan = Plan(campaign, bench.file, echo.crest_db)
    plan.check(lambda stimulus: stimulus.check(reach))
    bench.emitters.check_running()
    snapshot = {
        "at": now().isoformat(),
        "software": software.versions(),
        "bench": bench.file.model_dump(),
        "instruments": instruments,
        "settings": bench.set_scene(capture, echo_name, echo, plan.levels.echo_source_dbm),
    }
    if run.provenance:
        snapshot = run.provenance | {"resumed": [*run.provenance.get("resumed", []), snapshot]}
    pooled = [
        [run.campaign[key] for key in _POOLED_FIELDS],
        run.inputs["scene"],
        origin,
        instruments["radar"]["serial"],
    ]
    context = hashlib.sha256(json.dumps(pooled, sort_keys=True).encode()).hexdigest()[:16]
    store.runs.describe(run.id, origin, context, snapshot)
    return plan


def _check_same_instruments(before: dict[str, Any], present: dict[str, dict[str, str]]) -> None:
    for role, identity in present.items():
        if identity["serial"] != before[role]["serial"]:
            raise BenchError(
                f"the {role} is now serial {identity['serial']}, but this run began on {before[role]['serial']}; "
                "reconnect it, or start a new run"
            )


def _capture_reference(store: Store, bench: Bench, run_id: int, seed: int) -> Reference:
    """A second capture tells a scene from the receiver's own noise, against which every point would score badly."""
    tags = [capture_tag(seed, None, repeat) for repeat in range(2)]
    image, again = map(bench.capture_reference, tags)
    if (correlation := best_correlation(image, again)) < _MIN_CLEAN_CORRELATION:
        raise BenchError(
            f"the radar does not see the echo: two clean images correlate by only {correlation:.2f}; "
            "check the echo's cable, its trigger and echo_level"
        )
    return store.points.add_reference(run_id, tags[0], store.artefacts.put_array(image))
