"""The sequence of one capture."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.errors import InstrumentError, SignalError
from drivers.roles import Combiner, EchoSetup, EchoSource, Radar, RadarSetup, Source
from labctl.bench.level_plan import Reaches
from labctl.bench.rig import Rig
from labctl.bench.stimulus import Stimulus
from labctl.sar.echo import Echo
from labctl.sar.focus import CaptureFocuser
from labctl.sar.geometry import Capture
from labctl.sar.signals.waveform import Waveform

# Added to the radar's own timeout, for flying the aperture and focusing it.
_SLOWEST_SAMPLES_PER_S = 2e6


@dataclass(frozen=True)
class Shot:
    image: NDArray[Any] | None  # None if the radar gave none
    raw: NDArray[np.complex64] | None = None
    read_back_dbm: float | None = None  # the source's level, as it reported it


class Bench:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self._source: Source = rig.devices["source"]
        self._echo: EchoSource = rig.devices["echo"]
        self._combiner: Combiner = rig.devices["combiner"]
        self._radar: Radar = rig.devices["radar"]
        self._waveform: Waveform | None = None
        self._focuser: CaptureFocuser | None = None
        self._capture_s = 0.0

    def reaches(self) -> Reaches:
        return self.rig.attempt(lambda: Reaches(self._source.reach(), self._echo.reach()))

    def set_scene(self, capture: Capture, name: str, echo: Echo, level_dbm: float) -> None:
        """Reset every instrument, set up the radar and load its echo, with RF off."""
        profile, (pulses, samples) = capture.profile, capture.shape
        self._capture_s = pulses / profile.prf_hz + pulses * samples / _SLOWEST_SAMPLES_PER_S
        self._focuser = CaptureFocuser(capture) if self._radar.raw else None

        def load_echo() -> None:
            self._echo.load(name, echo.samples)
            self._echo.configure(
                EchoSetup(profile.carrier_hz, level_dbm, profile.sample_rate_hz, capture.window_delay_s)
            )

        self.rig.set_up(
            source=lambda: self._play(None), echo=load_echo, radar=lambda: self._radar.configure(radar_setup(capture))
        )

    def gain_mode(self) -> str:
        return self.rig.attempt(self._radar.gain_mode)

    def snapshot(self) -> dict[str, dict[str, object]]:
        """Every instrument's settings."""
        return {role: self.rig.attempt(device.snapshot) for role, device in self.rig.devices.items()}

    def capture_reference(self, tag: int) -> Shot:
        """The source's path stays connected, so the radar sees the same match as in a point, and no relay moves."""

        def sequence() -> Shot:
            self._play_echo_alone()
            return self._fetch(self._acquire(tag))

        return self._imaged(self.rig.attempt(sequence))

    def capture_point(self, stimulus: Stimulus, tag: int) -> Shot:
        def sequence() -> Shot:
            read_back_dbm = self._interfere(stimulus)
            self.rig.wait(stimulus.dwell_s)
            acquired = self._acquire(tag)
            if stimulus.start_s is not None:
                self._confirm_triggered()
            self.rig.emitters.off("source")
            return self._fetch(acquired, read_back_dbm)

        return self._imaged(self.rig.attempt(sequence))

    def hold(self, stimulus: Stimulus) -> float:
        """Leave the interference on, running free. Returns the level that the source reads back."""

        def sequence() -> float:
            read_back_dbm = self._interfere(replace(stimulus, start_s=None))
            self.rig.confirm("source")
            return read_back_dbm

        return self.rig.attempt(sequence)

    def is_holding(self) -> bool:
        """Whether every instrument is still as `hold` left it."""
        try:
            self.rig.confirm(*self.rig.devices)
        except InstrumentError:
            return False
        return True

    def check_trigger(self, waveform: Waveform) -> None:
        """Raise unless a capture starts the source's waveform. The source's RF stays off."""

        def sequence() -> None:
            self._play_echo_alone()
            self._play(waveform)
            self._source.start_after_trigger(0.0)
            self._acquire(0)
            self._confirm_triggered()

        self.rig.attempt(sequence)

    def _play_echo_alone(self) -> None:
        self.rig.emitters.off("source")
        self.rig.restore()
        if not self.rig.emitters.is_on("echo"):
            self._combiner.connect(echo=True, interference=True)
            self.rig.switch_on("echo")

    def _interfere(self, stimulus: Stimulus) -> float:
        """The source is muted first, so nothing retunes or switches under its power."""
        self._play_echo_alone()
        if stimulus.waveform is not self._waveform:
            self._play(stimulus.waveform)
        read_back_dbm = self._source.tune(stimulus.setting.frequency_hz, stimulus.levels.source_level_dbm)
        self._source.start_after_trigger(stimulus.start_s)
        self._combiner.insert(stimulus.levels.sections)
        self.rig.switch_on("source")
        return read_back_dbm

    def _play(self, waveform: Waveform | None) -> None:
        with self.rig.doubting("source", whatever_the_fault=True):
            if waveform:
                self._source.play(waveform.samples, waveform.clock_hz)
            else:
                self._source.play_carrier()
        self._waveform = waveform

    def _acquire(self, tag: int) -> bool:
        with self.rig.doubting("radar"):
            self.rig.observer.expect(self._radar.longest_acquisition_s(self._capture_s))
            acquired = self._radar.acquire(tag, self._capture_s)
        self.rig.confirm_capture()
        return acquired

    def _confirm_triggered(self) -> None:
        if not self._source.triggered():
            raise SignalError(
                f"{self._source.transport.name} never started its waveform; cable the radar's pulse trigger to it, "
                "or set synchronise = false in the campaign"
            )

    def _fetch(self, acquired: bool, read_back_dbm: float | None = None) -> Shot:
        if not acquired:
            return Shot(None, None, read_back_dbm)
        with self.rig.doubting("radar"):
            data = np.asarray(self._radar.fetch())
        if self._radar.raw:
            return Shot(None, data, read_back_dbm)
        return Shot(np.abs(data) if np.iscomplexobj(data) else data, None, read_back_dbm)

    def _imaged(self, shot: Shot) -> Shot:
        """Focus raw I/Q. An image of nothing but zeros is no image."""
        self.rig.observer.expect(self._capture_s)
        if self._focuser and shot.raw is not None:
            shot = replace(shot, image=np.abs(self._focuser.focus(shot.raw.__getitem__)))
        return shot if shot.image is None or shot.image.any() else replace(shot, image=None)


def radar_setup(capture: Capture) -> RadarSetup:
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
