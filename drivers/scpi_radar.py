"""A radar that speaks the command set of docs/instruments.md."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drivers.device import Driver
from drivers.errors import InstrumentError
from drivers.roles import Radar, RadarSetup
from drivers.settings import Integer, Keyword, Number, Switch

_BLOCK_BYTES = 2**22


class ScpiRadar(Driver, Radar):
    """Sends its own image."""

    carrier_hz = Number("FREQ")
    band_low_hz = Number("BAND:LOW")
    band_high_hz = Number("BAND:UPP")
    bandwidth_hz = Number("PULS:BAND")
    pulse_width_s = Number("PULS:WIDT")
    slope = Keyword("PULS:SLOP", "UP", "DOWN")
    prf_hz = Number("PULS:RATE")
    sample_rate_hz = Number("ACQ:SRAT")
    pulses = Integer("ACQ:PULS")
    samples = Integer("ACQ:SAMP")
    speed_m_s = Number("GEOM:SPE")
    range_m = Number("GEOM:RANG")
    doppler_hz = Number("GEOM:DOPP:CENT")
    doppler_bandwidth_hz = Number("GEOM:DOPP:BAND")
    rows = Integer("IMAG:ROWS")
    columns = Integer("IMAG:COL")
    band_limited = Switch("REC:BLIM")
    anti_alias = Switch("REC:AAL")
    compressing = Switch("REC:COMP:STAT")
    compression_dbm = Number("REC:COMP:POIN")
    full_scale_dbm = Number("REC:FSC")
    trigger_out = Switch("TRIG:OUTP")
    reference_out = Switch("ROSC:OUTP")
    gain = Keyword("REC:GAIN:MODE")
    product = Keyword("CAPT:FORM", "IMAG", "RAW")
    tag = Integer("CAPT:TAG")

    def preset(self) -> None:
        self.transport.write("*RST")
        self.product = "RAW" if self.raw else "IMAG"
        self.reference_out = self.trigger_out = True

    def configure(self, setup: RadarSetup) -> None:
        for name, value in asdict(setup).items():
            setattr(self, name, value)
        self._shape = (setup.pulses, setup.samples) if self.raw else (setup.rows, setup.columns)

    def gain_mode(self) -> str:
        reply = self.gain
        return {"FIX": "fixed"}.get(reply, reply.lower())

    def acquire(self, tag: int, timeout_s: float) -> bool:
        self.tag = tag
        self.transport.write("INIT", once=True)
        self.transport.query("*OPC?", timeout_s)
        self.transport.check_status()
        fetched, _, valid = self.transport.query("FETC:TAG?;VAL?").partition(";")
        if fetched.lstrip("+") != str(tag) or valid.lstrip("+") not in ("0", "1"):
            raise InstrumentError(f"{self.transport.name} holds capture {fetched}, not {tag}")
        return valid.endswith("1")

    def fetch(self) -> NDArray[Any]:
        rows, columns = self._shape
        image = np.frombuffer(self.transport.query_block("FETC:IMAG?", 4 * rows * columns), "<f4")
        if not 0 <= image.min() <= image.max() < np.inf:
            raise InstrumentError(f"{self.transport.name} sent pixels that are not amplitudes; check its byte order")
        return image.reshape(rows, columns)


class ScpiRawRadar(ScpiRadar):
    """Sends its raw I/Q, a run of pulses at a time."""

    raw = True

    def fetch(self) -> NDArray[Any]:
        block = np.empty(self._shape, np.complex64)
        step = max(1, _BLOCK_BYTES // block[0].nbytes)
        for first in range(0, len(block), step):
            pulses = block[first : first + step]
            data = self.transport.query_block(f"FETC:RAW? {first},{len(pulses)}", pulses.nbytes)
            pulses[:] = np.frombuffer(data, "<c8").reshape(pulses.shape)
            if not np.isfinite(pulses.view(np.float32)).all():
                raise InstrumentError(f"{self.transport.name} sent samples that are not numbers; check its byte order")
        return block
