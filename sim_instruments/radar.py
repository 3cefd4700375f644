"""The radar under test: sends the reference clock and pulse triggers, and images its input. See docs/instruments.md."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labctl.domain.errors import InputError
from labctl.sar.geometry import MAX_CAPTURE_SAMPLES, Axis, Capture, pixel_steps
from labctl.sar.profile import RadarProfile
from sim_instruments.radar_faults import CONDITIONS, RadarFaults
from sim_instruments.rf.imaging import Imager, Rows
from sim_instruments.rf.world import RadarInput, World
from sim_instruments.scpi.errors import ScpiError
from sim_instruments.scpi.instrument import Instrument, Setting, command
from sim_instruments.scpi.messages import Parameter, block_reply
from sim_instruments.scpi.parameters import DBM, HERTZ, METRES, SECONDS, Boolean, Choice, Integer, Number

_FREQUENCY = Number(-1e12, 1e12, HERTZ)
_MAX_RAW_BYTES = 2**26
_MINUS_INFINITY = "-9.9E37"


@dataclass(frozen=True)
class _Held:
    """The last capture. With neither part, the radar got nothing from it."""

    tag: int
    image: NDArray[np.float32] | None = None
    raw: Rows | None = None


class Radar(Instrument):
    identity = "labctl,SAR-RADAR,SIM00004,1.0"
    possible_conditions = (*Instrument.possible_conditions, *CONDITIONS)

    carrier_hz = Setting("[SENSe]:FREQuency", Number(1e6, 40e9, HERTZ), 9e9)
    band_low_hz = Setting("[SENSe]:BAND:LOWer", _FREQUENCY, 8.5e9)
    band_high_hz = Setting("[SENSe]:BAND:UPPer", _FREQUENCY, 9.5e9)
    bandwidth_hz = Setting("PULSe:BANDwidth", Number(1e3, 5e9, HERTZ), 300e6)
    pulse_width_s = Setting("PULSe:WIDTh", Number(1e-9, 1, SECONDS), 20e-6)
    slope = Setting("PULSe:SLOPe", Choice("UP", "DOWN"), "UP")
    prf_hz = Setting("PULSe:RATE", Number(1, 1e9, HERTZ), 1000.0)
    sample_rate_hz = Setting("ACQuire:SRATe", Number(1e3, 5e9, HERTZ), 600e6)
    pulses = Setting("ACQuire:PULSes", Integer(16, MAX_CAPTURE_SAMPLES), 2352)
    samples = Setting("ACQuire:SAMPles", Integer(16, MAX_CAPTURE_SAMPLES), 13068)
    speed_m_s = Setting("GEOMetry:SPEed", Number(0.01, 1e5), 250.0)
    range_m = Setting("GEOMetry:RANGe", Number(0.01, 1e9, METRES), 10e3)
    doppler_hz = Setting("GEOMetry:DOPPler:CENTroid", _FREQUENCY, 0.0)
    doppler_bandwidth_hz = Setting("GEOMetry:DOPPler:BANDwidth", Number(1e-6, 1e9, HERTZ), 500.0)
    rows = Setting("IMAGe:ROWS", Integer(16, 4096), 500)
    columns = Setting("IMAGe:COLumns", Integer(16, 4096), 500)
    band_limited = Setting("RECeiver:BLIMited", Boolean(), False)
    anti_alias = Setting("RECeiver:AALias", Boolean(), False)
    compressing = Setting("RECeiver:COMPression:STATe", Boolean(), False)
    compression_dbm = Setting("RECeiver:COMPression:POINt", Number(-100, 50, DBM), 0.0)
    full_scale_dbm = Setting("RECeiver:FSCale", Number(-100, 50, DBM), 0.0)
    trigger_out = Setting("TRIGger:OUTPut[:STATe]", Boolean(), False)
    reference_out = Setting("ROSCillator:OUTPut[:STATe]", Boolean(), True)
    product = Setting("CAPTure:FORMat", Choice("IMAGe", "RAW"), "IMAG")
    tag = Setting("CAPTure:TAG", Integer(0, 2**63 - 1), 0)

    def __init__(self, lock: threading.Condition, world: World, on_capture: Callable[[], None]) -> None:
        super().__init__(lock)
        self._world, self._on_capture, self._faults = world, on_capture, RadarFaults(self.conditions)
        self._imager: Imager | None = None
        self._input = RadarInput(None, None)
        self._captured: _Held | None = None

    def capture_now(self, tag: int, settings: dict[str, object]) -> NDArray[np.float32] | None:
        """For software that drives the radar from within."""
        with self.lock:
            for name, value in (settings | {"tag": tag, "trigger_out": True}).items():
                setattr(self, name, value)
            self._initiate()
            self._changed()
            return self._result().image

    def _capture(self) -> Capture:
        receiver = {
            "anti_alias": self.anti_alias,
            "range_compression": "band-limited" if self.band_limited else "phase-only",
            "compression_point": self.compression_dbm if self.compressing else None,
            "full_scale": self.full_scale_dbm,
        }
        fields = {
            "carrier": self.carrier_hz,
            "working_band": (self.band_low_hz, self.band_high_hz),
            "bandwidth": self.bandwidth_hz,
            "pulse_width": self.pulse_width_s,
            "chirp": self.slope.lower(),
            "prf": self.prf_hz,
            "sample_rate": self.sample_rate_hz,
            "speed": self.speed_m_s,
            "range": self.range_m,
            "doppler_centroid": self.doppler_hz,
            "image_rows": self.rows,
            "image_columns": self.columns,
            "receiver": receiver,
        }
        try:
            profile = RadarProfile.parse(fields, "radar")
        except InputError as error:
            raise ScpiError(-221, str(error)) from None
        antenna_m = 2 * self.speed_m_s * profile.squint_cosine / self.doppler_bandwidth_hz
        profile = profile.model_copy(update={"antenna_length_m": antenna_m})
        steps = pixel_steps(profile)
        axes = Axis(self.pulses, self.rows, steps[0]), Axis(self.samples, self.columns, steps[1])
        if any(axis.length % axis.step or axis.pixels * axis.step > axis.length for axis in axes):
            raise ScpiError(-221, f"pulses and samples must hold the image and divide by {steps[0]} and {steps[1]}")
        if self.pulses * self.samples > MAX_CAPTURE_SAMPLES:
            raise ScpiError(-225)
        return Capture(profile, *axes)

    @command("*RST")
    def reset(self) -> None:
        self.wait()
        super().reset()
        self._captured = None

    @command("INITiate[:IMMediate]")
    def _initiate(self) -> None:
        if self.busy:
            raise ScpiError(-213)
        self._captured = None
        capture = self._capture()
        self._on_capture()
        self._input = self._world.start_capture(self.trigger_out, self.reference_out)
        self.busy = True
        threading.Thread(target=self._image, args=(capture, self._input, self.tag), daemon=True).start()

    def _image(self, capture: Capture, signals: RadarInput, tag: int) -> None:
        try:
            if self._imager is None or self._imager.capture != capture:
                self._imager = Imager(capture)
            if (gain := self._faults.gain(signals)) is None:
                self._captured = _Held(tag)
            elif self.product == "RAW":
                rows = self._imager.raw_rows(signals, tag)
                self._captured = _Held(tag, raw=lambda pulses: rows(pulses) * np.float32(gain))
            else:
                self._captured = _Held(tag, self._faults.present(self._imager.image(signals, tag), gain, tag))
        except Exception as error:
            self.report(ScpiError(-300, repr(error)))
        finally:
            with self.lock:
                self.finish_operation()

    def _result(self) -> _Held:
        self.wait()
        if self._captured is None:
            raise ScpiError(-230, "there is no capture")
        return self._captured

    @command("FETCh:TAG?")
    def _fetch_tag(self) -> str:
        return str(self._result().tag)

    @command("FETCh:VALid?")
    def _fetch_valid(self) -> str:
        held = self._result()
        return Boolean().reply(held.image is not None or held.raw is not None)

    @command("FETCh:IMAGe?")
    def _fetch_image(self) -> bytes:
        if (image := self._result().image) is None:
            raise ScpiError(-230, "there is no image")
        return block_reply(image.astype("<f4", copy=False).tobytes())

    @command("FETCh:RAW?")
    def _fetch_raw(self, first: Parameter, count: Parameter) -> bytes:
        if (raw := self._result().raw) is None or self._imager is None:
            raise ScpiError(-230, "there is no raw capture")
        pulses, samples = self._imager.capture.shape
        start = Integer(0, pulses - 1).parse(first)
        most = min(pulses - start, max(1, _MAX_RAW_BYTES // (8 * samples)))
        return block_reply(raw(slice(start, start + Integer(1, most).parse(count))).astype("<c8", copy=False).tobytes())

    @command("RECeiver:GAIN:MODE?")
    def _gain_mode(self) -> str:
        return "FIX"

    @command("DIAGnostic:INPut:POWer?")
    def _input_power(self) -> str:
        """Echo and interference in dBm during the last capture, before any filter. Only a simulator knows them."""
        parts = self._input.echo, self._input.interference
        return ",".join(f"{10 * math.log10(p.power_mw):.4f}" if p and p.power_mw else _MINUS_INFINITY for p in parts)
