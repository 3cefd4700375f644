"""An RCS campaign's processing, with the background and the sphere that earlier runs measured."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from labctl.campaigns.rcs.campaign_file import Aspect, RcsCampaign
from labctl.campaigns.rcs.points import stated_origins, sweep_of
from labctl.domain.errors import InputError, LabctlError
from labctl.domain.records import Run
from labctl.domain.states import Origin, Status
from labctl.rcs.calibration import counterparts, process
from labctl.rcs.sweep import Echo, Sweep
from labctl.store.store import Store


class Processor:
    def __init__(self, store: Store, campaign: RcsCampaign) -> None:
        self._campaign, sphere = campaign, campaign.sphere
        named = {
            "background": campaign.background,
            "sphere": sphere and sphere.run,
            "sphere.background": sphere and sphere.background,
        }
        self._runs = {field: _finished(store, field, run_id) for field, run_id in named.items() if run_id}
        self._sweeps = {field: _averaged(store, self._runs[field]) if named[field] else None for field in named}

    def check(self) -> Sweep:
        """Refuses what it would refuse after a sweep, and returns one of the form that the results will have."""
        blank = np.ones(self._campaign.vna.points, complex)
        *_, last = (self(self.labelled(blank, aspect)) for aspect in self._campaign.aspects())
        return last

    def check_origin(self, origin: Origin) -> None:
        for field, run in self._runs.items():
            if others := {run.origin, *stated_origins(self._sweeps[field] or [])} - {Origin.IMPORTED, origin}:
                raise InputError(f"{field}: run {run.id} is {others.pop()}, and this bench's sweeps are {origin}")

    def labelled(self, value: Echo, aspect: Aspect) -> Sweep:
        vna = self._campaign.vna
        sweep = Sweep.at_aspect(np.linspace(vna.start_hz, vna.stop_hz, vna.points), value, *aspect[:2])
        return replace(sweep, polarization=aspect[2], trace=vna.trace)

    def __call__(self, raw: Sweep) -> Sweep:
        others = (sweeps and counterparts([raw], sweeps, field)[0] for field, sweeps in self._sweeps.items())
        return process(raw, self._campaign, *(other or None for other in others))


def _finished(store: Store, field: str, run_id: int) -> Run:
    try:
        run = store.runs.get(run_id, "rcs")
    except LabctlError as error:
        raise InputError(f"{field}: {error}") from None
    if run.status != Status.FINISHED:
        raise InputError(f"{field}: run {run_id} is {run.status}, and must have finished")
    return run


def _averaged(store: Store, run: Run) -> list[Sweep]:
    """As they were measured, before any processing of their own. Repeats are averaged, which lowers their noise."""
    repeats = defaultdict(list)
    for point in store.points.stored(run.id):
        repeats[tuple(point.setting.values())].append(sweep_of(store, point, raw=True))
    return [replace(same[0], value=np.mean([sweep.value for sweep in same], axis=0)) for same in repeats.values()]
