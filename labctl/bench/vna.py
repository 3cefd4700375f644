"""The sequence of one sweep of a network analyser, and what is refused before it."""

import time

import numpy as np

from drivers.errors import InstrumentError
from drivers.roles import Vna, VnaSetup, VnaTarget
from labctl.bench.bench_file import BenchFile
from labctl.bench.limits import check_band
from labctl.bench.rack import VNA_ROLES
from labctl.bench.rig import Rig
from labctl.domain.errors import InputError
from labctl.domain.quantities import format_hz
from labctl.domain.rcs import SimulatedTarget, VnaSweep
from labctl.rcs.sweep import Echo, Sweep

_FIRST_POLL_S, _LONGEST_POLL_S = 0.002, 0.25
_OVERRUN = 3  # an analyser's own estimate leaves out its band crossings and retraces


def check_vna_sweep(bench: BenchFile, sweep: VnaSweep) -> None:
    """Raises InputError for what the bench file forbids. It needs no instrument."""
    bench.require(VNA_ROLES)
    check_band(bench, (sweep.start_hz, sweep.stop_hz), "start and stop")
    if sweep.power_dbm > (limit_dbm := bench.limits.vna_level_dbm):
        raise InputError(f"power: {sweep.power_dbm:g} dBm is above the bench's limits.vna_level of {limit_dbm:g} dBm")


class VnaBench:
    def __init__(self, rig: Rig) -> None:
        """`rig` has the `VNA_ROLES`."""
        self.rig = rig
        self._vna: Vna = rig.devices["vna"]

    def check(self, sweep: VnaSweep, target: SimulatedTarget | None = None) -> None:
        """Reset the analyser if need be, and raise InputError for what the file or its reach forbids. RF stays off."""
        check_vna_sweep(self.rig.file, sweep)
        self.rig.attempt(self.rig.restore)
        name, reach = self._vna.transport.name, self.rig.attempt(self._vna.reach)
        if not reach.frequency_hz[0] <= sweep.start_hz < sweep.stop_hz <= reach.frequency_hz[1]:
            wanted, covered = (
                " to ".join(map(format_hz, b)) for b in ((sweep.start_hz, sweep.stop_hz), reach.frequency_hz)
            )
            raise InputError(f"start and stop: {wanted} is beyond {name}, which covers {covered}")
        low_dbm, high_dbm = reach.level_dbm
        if not low_dbm <= sweep.power_dbm <= high_dbm:
            raise InputError(
                f"power: {sweep.power_dbm:g} dBm is beyond {name}, which gives {low_dbm:g} to {high_dbm:g}"
            )
        if target and not self.rig.attempt(self._vna.offers_targets):
            raise InputError(
                f"target: {name} measures what stands before its antennas; only a simulated one takes this"
            )

    def measure(self, sweep: VnaSweep, tag: int, target: SimulatedTarget | None = None) -> Sweep:
        """One uncalibrated sweep, with RF on only while it is taken. It has the target's aspect, if that is given."""
        self.check(sweep, target)
        setup, staged = VnaSetup(**dict(sweep)), VnaTarget(**dict(target)) if target else None

        def sequence() -> Echo:
            self.rig.restore()
            with self.rig.doubting("vna", whatever_the_fault=True):
                self._vna.configure(setup)
                self._vna.stage(tag, staged)
                self.rig.switch_on("vna")
                self._await_end(self._vna.start())
                self.rig.confirm_capture()
                self.rig.emitters.off("vna")
                value = self._vna.fetch()
                self._vna.confirm()
            return value

        frequency_hz, value = np.linspace(sweep.start_hz, sweep.stop_hz, sweep.points), self.rig.attempt(sequence)
        theta_deg, phi_deg = (target.theta_deg, target.phi_deg) if target else (np.nan, np.nan)
        aspect = np.full(sweep.points, theta_deg), np.full(sweep.points, phi_deg)
        return Sweep(frequency_hz, value, *aspect, target.polarization if target else "", sweep.trace)

    def snapshot(self) -> dict[str, dict[str, object]]:
        """The analyser's settings."""
        return {"vna": self.rig.attempt(self._vna.snapshot)}

    def _await_end(self, duration_s: float) -> None:
        """By polling, so that a stop can reach the analyser, and the watchdog hears of progress, however long it is."""
        allowed_s = _OVERRUN * duration_s + self.rig.file.instruments.by_role["vna"].timeout_s
        deadline, pause_s = time.monotonic() + allowed_s, _FIRST_POLL_S
        while not self._vna.finished():
            if time.monotonic() > deadline:
                raise InstrumentError(f"{self._vna.transport.name} did not end its sweep in {allowed_s:.3g} s")
            self.rig.wait(pause_s)
            pause_s = min(1.5 * pause_s, _LONGEST_POLL_S)
