"""Whether a bench is fit to sweep. The source is on only for the control."""

import statistics
from collections.abc import Callable
from functools import partial

from labctl.bench.bench import Bench
from labctl.bench.inspection import Inspection
from labctl.bench.losses import Losses
from labctl.bench.rig import Rig
from labctl.bench.vna import VnaBench
from labctl.campaigns.baseline import Baseline
from labctl.campaigns.campaign_file import Campaign
from labctl.campaigns.control import NOT_ALLOWED, choose_control
from labctl.campaigns.plan import Plan
from labctl.campaigns.rcs.campaign_file import RcsCampaign
from labctl.campaigns.set_up import ready_bench
from labctl.domain.errors import BenchError, LabctlError
from labctl.domain.records import BenchReport, Check
from labctl.store.store import Store


class _Checks:
    def __init__(self) -> None:
        self._done: list[Check] = []

    def __call__(self, name: str, step: Callable[[], str | None], *needs: str) -> None:
        if unmet := [check.name for check in self._done if check.name in needs and not check.passed]:
            self._done.append(Check(name=name, passed=None, detail=f"not tried, since it needs: {unmet[0]}"))
            return
        try:
            detail = step()
            self._done.append(Check(name=name, passed=True if detail else None, detail=detail or "does not apply"))
        except LabctlError as error:
            self._done.append(Check(name=name, passed=False, detail=str(error)))

    def report(self) -> BenchReport:
        return BenchReport(passed=all(check.passed is not False for check in self._done), checks=self._done)


def check_vna(rig: Rig, campaign: RcsCampaign | None) -> BenchReport:
    run = _Checks()

    def identity() -> str:
        origin, found = rig.identify(), rig.identities["vna"]
        return f"{found.maker} {found.model}, serial {found.serial}, firmware {found.firmware}; {origin}"

    def limits() -> str | None:
        if not campaign:
            return None
        VnaBench(rig).check(campaign.vna, campaign.target)
        return f"the bench's limits and the analyser allow {campaign.name}"

    run("vna identity", identity)
    run("limits", limits, "vna identity")
    return run.report()


def check_bench(store: Store, bench: Bench, campaign: Campaign, scene: str, losses: Losses) -> BenchReport:
    inspection, run = Inspection(bench), _Checks()
    plan: Plan
    clean: Baseline

    def set_up() -> str:
        nonlocal plan
        plan = ready_bench(store, bench, campaign, scene, losses)
        return f"the bench's limits and the instruments allow {campaign.name}"

    def baseline() -> str:
        nonlocal clean
        clean, _ = Baseline.capture(bench, campaign.seed, campaign.references.before, None)
        spread = statistics.stdev(clean.qf)
        return f"clean Qf {statistics.fmean(clean.qf):.3f}, spread {spread:.3f}; gain mode {bench.gain_mode()}"

    def control() -> str:
        if not (chosen := choose_control(plan)):
            raise BenchError(f"{NOT_ALLOWED}, so no control can show that interference arrives")
        if (qf := chosen.capture(bench, clean, campaign.seed, 0)) >= clean.lowest_clean_qf(campaign.references):
            raise BenchError(chosen.unanswered(qf))
        return f"{chosen.stimulus.setting} lowers Qf to {qf:.3f}"

    for role in bench.rig.file.instruments.by_role:
        run(f"{role} identity", partial(inspection.identity, role))
    run("origin", bench.rig.identify, *(f"{role} identity" for role in bench.rig.devices))
    run("error queues", inspection.error_queues, "origin")
    run("options", inspection.options, "origin")
    run("calibration", lambda: _calibration(losses))
    run("limits", set_up, "origin")
    run("reference lock", inspection.reference_lock, "limits")
    run("clean baseline", baseline, "reference lock")
    run("positive control", control, "clean baseline")
    run("pulse trigger", inspection.pulse_trigger if campaign.synchronise else lambda: None, "reference lock")
    return run.report()


def _calibration(losses: Losses) -> str:
    losses.check_stated()
    if expiry := losses.expiry():
        raise BenchError(expiry)
    sources = {f"{t.method}, {f'{t.measured_at:%F}' if t.measured_at else 'undated'}" for t in losses.tables.values()}
    return f"losses from {'; '.join(sorted(sources))}"
