"""A radar that speaks the command set of docs/instruments.md."""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from drivers.roles import Radar, RadarSetup
from drivers.settings import Integer, Keyword, Number, Switch
from drivers.transport import InstrumentError


class ScpiRadar(Radar):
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
    tag = Integer("CAPT:TAG")

    def reset(self) -> None:
        self.transport.write("*CLS;*RST")
        self.reference_out = self.trigger_out = True

    def configure(self, setup: RadarSetup) -> None:
        for name, value in asdict(setup).items():
            setattr(self, name, value)

    def capture(self, tag: int, timeout_s: float) -> NDArray[np.float32]:
        rows, columns = self.rows, self.columns
        self.tag = tag
        self.transport.write("INIT")
        self.transport.query("*OPC?", timeout_s)
        self.transport.check_errors("INIT")
        if (fetched := self.transport.query("FETC:TAG?").lstrip("+")) != str(tag):
            raise InstrumentError(f"{self.transport.name} holds the image of capture {fetched}, not of {tag}")
        data = self.transport.query_block("FETC:IMAG?", 4 * rows * columns)
        if len(data) != 4 * rows * columns:
            raise InstrumentError(f"{self.transport.name} sent {len(data)} bytes for {rows} x {columns} pixels")
        image = np.frombuffer(data, "<f4").reshape(rows, columns)
        if not 0 <= image.min() <= image.max() < np.inf:
            raise InstrumentError(f"{self.transport.name} sent pixels that are not amplitudes; check its byte order")
        return image
