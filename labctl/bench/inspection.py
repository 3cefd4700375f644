"""Questions to the instruments, for `labctl bench check`. Each describes what it found, or raises BenchError."""

import contextlib
from collections.abc import Iterator

import numpy as np

from drivers.errors import InstrumentError
from labctl.bench.bench import Bench
from labctl.bench.rack import EMITTER_ROLES
from labctl.domain.errors import BenchError
from labctl.domain.quantities import format_hz
from labctl.sar.signals.waveform import MIN_SAMPLES, Waveform

_TEST_CLOCK_HZ = 10e6


@contextlib.contextmanager
def _bench_errors() -> Iterator[None]:
    try:
        yield
    except InstrumentError as error:
        raise BenchError(str(error)) from error


class Inspection:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._rig = bench, bench.rig

    @_bench_errors()
    def identity(self, role: str) -> str | None:
        """A power meter that is away is no fault: only a calibration needs it."""
        if role in self._rig.connected:
            found = self._rig.connected[role].identify()
        else:
            try:
                with contextlib.closing(self._rig.file.device(role, self._rig.observer, max_timeout_s=2)) as device:
                    found = device.identify()
            except InstrumentError:
                return None
        return f"{found.maker} {found.model}, serial {found.serial}, firmware {found.firmware}"

    @_bench_errors()
    def error_queues(self) -> str:
        queued = {role: device.take_errors() for role, device in self._rig.devices.items()}
        if found := [f"the {role} held {'; '.join(errors)}" for role, errors in queued.items() if errors]:
            raise BenchError(f"{', and '.join(found)}. They are now cleared")
        return "empty"

    def options(self) -> str:
        reach = self._bench.reaches().source
        return (
            f"the source covers {' to '.join(map(format_hz, reach.frequency_hz))}, up to {reach.level_dbm[1]:g} dBm, "
            f"with {format_hz(reach.bandwidth_hz)} of bandwidth"
        )

    def reference_lock(self) -> str:
        self._rig.attempt(lambda: self._rig.confirm(*EMITTER_ROLES))
        return "neither the source nor the echo simulator reports a lost lock"

    def pulse_trigger(self) -> str | None:
        if not self._bench.reaches().source.clock_hz:
            return None
        self._bench.check_trigger(Waveform(np.ones(MIN_SAMPLES, np.complex64), _TEST_CLOCK_HZ))
        return "it starts the source's waveform"
