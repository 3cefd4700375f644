"""What labctl relies on in any driver, as one call for a site's own tests. It never switches RF on."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from drivers.catalogue import ROLES
from drivers.device import Device
from drivers.errors import InstrumentError
from drivers.roles import (
    Combiner,
    EchoSetup,
    EchoSource,
    Emitter,
    PowerMeter,
    Radar,
    RadarSetup,
    Reach,
    Source,
    Vna,
    VnaSetup,
)
from drivers.settings import RfSwitch

_SAMPLES = 1024


def check_conformance(device: Device, radar_setup: RadarSetup | None = None) -> None:
    """Exercise a connected instrument, or a simulator of it. Raises AssertionError or InstrumentError.

    A radar needs a `radar_setup` that it accepts.
    """
    _expect(sum(isinstance(device, role) for role in ROLES.values()) == 1, "subclass exactly one role")
    identity = device.identify()
    _expect(bool(identity.model and identity.serial), "identify its model and its serial number")
    for _ in range(2):
        device.reset()
    if isinstance(device, Source):
        _check_source(device)
    elif isinstance(device, EchoSource):
        _check_echo(device)
    elif isinstance(device, Vna):
        _check_vna(device)
    elif isinstance(device, Combiner):
        _check_combiner(device)
    elif isinstance(device, PowerMeter):
        _check_meter(device)
    elif isinstance(device, Radar):
        _check_radar(device, radar_setup)
    device.reset()
    device.close()
    device.confirm()  # over a new session, as after a timeout
    _expect(all(isinstance(v, int | float | str | list) for v in device.snapshot().values()), "have a plain snapshot")
    _expect(device.take_errors() == [], "leave the error queue empty")
    device.close()


def _expect(condition: bool, duty: str) -> None:
    if not condition:
        raise AssertionError(f"a driver must {duty}")


def _expect_refusal(action: Callable[[], object], what: str) -> None:
    try:
        action()
    except InstrumentError:
        return
    raise AssertionError(f"a driver must refuse {what} with an InstrumentError")


def _checked_reach(device: Source | EchoSource | PowerMeter | Vna) -> Reach:
    reach = device.reach()
    _expect(0 <= reach.frequency_hz[0] < reach.frequency_hz[1], "give its frequency range in Hz, low end first")
    _expect(reach.level_dbm[0] < reach.level_dbm[1] < 70, "give its level range in dBm, low end first")
    return reach


def _check_silent(device: Emitter) -> None:
    switches = [name for name, member in device.settings.items() if isinstance(member, RfSwitch)]
    _expect(bool(switches), "declare its output as an RfSwitch")
    _expect(not device.rf_is_on(), "keep RF off until set_rf(True)")


def _check_source(source: Source) -> None:
    reach = _checked_reach(source)
    frequency_hz, level_dbm = round(sum(reach.frequency_hz) / 2), round(reach.level_dbm[0] + 10)
    source.play(np.exp(2j * np.pi * np.arange(_SAMPLES) / 64).astype(np.complex64), round(reach.clock_hz / 4))
    _expect(abs(source.tune(frequency_hz, level_dbm) - level_dbm) < 0.1, "return the level that it reads back")
    source.start_after_trigger(1e-6)
    _expect(not source.triggered(), "wait for the pulse trigger")
    source.start_after_trigger(None)
    source.play_carrier()
    _check_silent(source)
    source.set_rf(False)
    _expect_refusal(lambda: source.tune(2 * reach.frequency_hz[1], level_dbm), "a frequency beyond its reach")
    _expect_refusal(lambda: source.tune(frequency_hz, level_dbm - 100), "a level beyond its reach")


def _check_echo(echo: EchoSource) -> None:
    reach = _checked_reach(echo)
    level_dbm, clock_hz = round(reach.level_dbm[0] + 10), round(reach.clock_hz / 4)
    for _ in range(2):
        echo.load("conformance", np.full((2, _SAMPLES, 2), 1000, np.int16))
    echo.configure(EchoSetup(round(sum(reach.frequency_hz) / 2), level_dbm, clock_hz, 0.0))
    echo.trigger_itself(1e-3)
    _check_silent(echo)
    echo.set_rf(False)
    beyond = EchoSetup(2 * reach.frequency_hz[1], level_dbm, clock_hz, 0.0)
    _expect_refusal(lambda: echo.configure(beyond), "a carrier beyond its reach")


def _check_vna(vna: Vna) -> None:
    reach = _checked_reach(vna)
    low_hz, high_hz = reach.frequency_hz
    setup = VnaSetup(round(low_hz + (high_hz - low_hz) / 4), high_hz, 51, 1e4, round(reach.level_dbm[0] + 1), 2, "S21")
    vna.configure(setup)
    sweeps = []
    for tag in (1, 2**63 - 1):
        vna.stage(tag, None)
        deadline = time.monotonic() + vna.start() + 10
        while not vna.finished():
            _expect(time.monotonic() < deadline, "end its sweep in about the time that it gives")
            time.sleep(0.01)
        sweeps.append(vna.fetch())
    _check_silent(vna)
    _expect(sweeps[0].shape == (setup.points,) and np.iscomplexobj(sweeps[0]), "fetch a complex value for each point")
    _expect(not np.array_equal(sweeps[0], sweeps[1]), "fetch a new sweep each time")
    _expect_refusal(lambda: vna.configure(replace(setup, stop_hz=2 * high_hz)), "a frequency beyond its reach")
    _expect_refusal(lambda: vna.configure(replace(setup, power_dbm=setup.power_dbm - 100)), "a level beyond its reach")


def _check_combiner(combiner: Combiner) -> None:
    combiner.connect(echo=False, interference=False)
    for sections in (frozenset[str](), frozenset(combiner.sections_db)):
        combiner.insert(sections)
        combiner.confirm()
    _expect_refusal(lambda: combiner.insert(frozenset({"no such section"})), "a section that it lacks")


def _check_meter(meter: PowerMeter) -> None:
    reach = _checked_reach(meter)
    meter.zero()
    reading_mw = meter.read_mw(round(sum(reach.frequency_hz) / 2))
    _expect(abs(reading_mw) < 10 ** (reach.level_dbm[0] / 10 + 1), "read about 0 mW with no signal")
    _expect_refusal(lambda: meter.read_mw(2 * reach.frequency_hz[1]), "a frequency beyond its reach")


def _check_radar(radar: Radar, setup: RadarSetup | None) -> None:
    if setup is None:
        raise AssertionError("give check_conformance a radar_setup")
    radar.configure(setup)
    _expect(bool(radar.gain_mode()), "name its gain mode")
    captures = []
    for tag in (1, 2**63 - 1):
        _expect(radar.acquire(tag, timeout_s=60), "capture with no signal at its input")
        captures.append(radar.fetch())
    _expect(not np.array_equal(captures[0], captures[1]), "fetch a new capture each time")
    if radar.raw:
        _expect(captures[0].shape == (setup.pulses, setup.samples), "fetch pulses x samples")
    _expect(captures[0].ndim == 2 and np.iscomplexobj(captures[0]) == radar.raw, "fetch real images or complex I/Q")
