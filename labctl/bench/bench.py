"""The instruments during one run, and the sequence of one point."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.roles import Combiner, Driver, EchoSetup, EchoSource, Radar, RadarSetup, Source, SourceRange
from drivers.transport import InstrumentError
from labctl.bench.bench_file import BenchFile
from labctl.bench.emitters import Emitters, driver_for
from labctl.bench.stimulus import Stimulus
from labctl.domain.errors import BenchError
from labctl.domain.states import Origin
from labctl.sar.echo import Echo
from labctl.sar.geometry import Capture
from labctl.sar.signals.waveform import Waveform

Image = NDArray[np.float32]

# Added to the radar's own timeout, for flying the aperture and focusing it.
_SLOWEST_SAMPLES_PER_S = 2e6


@contextmanager
def _bench_errors() -> Iterator[None]:
    try:
        yield
    except InstrumentError as error:
        raise BenchError(str(error)) from error


class Bench:
    def __init__(self, file: BenchFile) -> None:
        self.file = file
        self._source: Source = driver_for(file, "source")
        self._echo: EchoSource = driver_for(file, "echo")
        self._combiner: Combiner = driver_for(file, "combiner")
        self._radar: Radar = driver_for(file, "radar")
        self._drivers: dict[str, Driver] = {role: getattr(self, f"_{role}") for role, _ in file.instruments}
        self.emitters = Emitters({"source": self._source, "echo": self._echo})
        self._waveform: Waveform | None = None
        self.capture_s = 0.0

    @_bench_errors()
    def identify(self) -> tuple[Origin, dict[str, dict[str, str]]]:
        identities = {role: driver.identify() for role, driver in self._drivers.items()}
        simulated = [role for role, identity in identities.items() if identity.simulated]
        if simulated and len(simulated) < len(identities):
            real = [role for role in identities if role not in simulated]
            raise BenchError(f"the bench is half simulated: {', '.join(simulated)} simulated, {', '.join(real)} real")
        origin = Origin.SIMULATED if simulated else Origin.MEASURED
        return origin, {role: asdict(identity) for role, identity in identities.items()}

    @_bench_errors()
    def reset(self) -> SourceRange:
        """Bring every instrument to a known, silent state, and say what the source can do."""
        for driver in (self._source, self._echo, self._radar, self._combiner):
            driver.reset()
        self._source.play_carrier()
        return self._source.reach()

    @_bench_errors()
    def set_scene(self, capture: Capture, name: str, echo: Echo, level_dbm: float) -> dict[str, dict[str, Any]]:
        """Set up the radar and load its echo, with RF still off. Returns every instrument's settings."""
        profile = capture.profile
        self._radar.configure(_radar_setup(capture))
        self._echo.load(name, echo.samples)
        self._echo.configure(EchoSetup(profile.carrier_hz, level_dbm, profile.sample_rate_hz, capture.window_delay_s))
        self._combiner.connect(echo=True, interference=False)
        pulses, samples = capture.shape
        self.capture_s = pulses / profile.prf_hz + pulses * samples / _SLOWEST_SAMPLES_PER_S
        return {role: driver.snapshot() for role, driver in self._drivers.items()}

    @_bench_errors()
    def start_echo(self) -> None:
        time.sleep(self.file.settling_s)
        self.emitters.on("echo")

    @_bench_errors()
    def capture_reference(self, tag: int) -> Image:
        self._combiner.connect(echo=True, interference=False)
        time.sleep(self.file.settling_s)
        return self._capture(tag, self._echo)

    @_bench_errors()
    def capture_point(self, stimulus: Stimulus, tag: int) -> Image:
        """The source is on only while the radar captures, so nothing retunes or switches under power."""
        source, waveform = self._source, stimulus.waveform
        if waveform is not self._waveform:
            if waveform:
                source.play(waveform.samples, waveform.clock_hz)
            else:
                source.play_carrier()
            self._waveform = waveform
        source.tune(stimulus.setting.frequency_hz, stimulus.levels.source_level_dbm)
        source.start_after_trigger(stimulus.start_s)
        self._combiner.attenuate(stimulus.levels.attenuation_db)
        self._combiner.connect(echo=True, interference=True)
        time.sleep(self.file.settling_s)
        self.emitters.on("source")
        image = self._capture(tag, self._echo, source)
        self.emitters.off("source")
        return image

    def _capture(self, tag: int, *emitting: Source | EchoSource) -> Image:
        """An image counts only if its signals lasted to the end of it."""
        image = self._radar.capture(tag, self.capture_s)
        self.emitters.check_running()
        for emitter in emitting:
            emitter.confirm_emitting()
        return image

    def close(self) -> list[str]:
        """RF off, then disconnect. Returns what kept that from being confirmed."""
        problems = self.emitters.stop()
        for driver in self._drivers.values():
            driver.transport.close()
        return problems


def _radar_setup(capture: Capture) -> RadarSetup:
    profile, receiver = capture.profile, capture.profile.receiver
    return RadarSetup(
        carrier_hz=profile.carrier_hz,
        band_low_hz=profile.working_band_hz[0],
        band_high_hz=profile.working_band_hz[1],
        bandwidth_hz=profile.bandwidth_hz,
        pulse_width_s=profile.pulse_width_s,
        slope=profile.chirp.upper(),
        prf_hz=profile.prf_hz,
        sample_rate_hz=profile.sample_rate_hz,
        pulses=capture.azimuth.length,
        samples=capture.range.length,
        speed_m_s=profile.speed_m_s,
        range_m=capture.centre_range_m,
        doppler_hz=profile.doppler_centroid_hz,
        doppler_bandwidth_hz=profile.doppler_bandwidth_hz,
        rows=profile.image_rows,
        columns=profile.image_columns,
        band_limited=receiver.range_compression == "band-limited",
        anti_alias=receiver.anti_alias,
        compressing=receiver.compression_point_dbm is not None,
        compression_dbm=receiver.compression_point_dbm or 0.0,
        full_scale_dbm=receiver.full_scale_dbm,
    )
