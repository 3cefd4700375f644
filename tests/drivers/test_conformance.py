import re
import sys

import pytest

from drivers.catalogue import DRIVERS
from drivers.conformance import check_conformance
from drivers.rs_smw200a import Smw200a
from drivers.transport import Transport
from labctl.bench.bench import radar_setup
from labctl.domain.errors import InputError
from labctl.domain.simulation import Simulation
from labctl.sar.geometry import Capture
from labctl.sar.profile import RadarProfile
from sim_instruments.bench import SimulatedBench
from tests.rig import NOISE, ROOT, SMALL_RADAR, file_of, rf_off, run_here

SETUP = radar_setup(Capture.of(RadarProfile.model_validate(SMALL_RADAR)))


def test_every_driver_conforms_against_its_simulator_with_rf_off_throughout(tmp_path):
    tried, rf_on = set(), []
    others = {"source": "keysight-m9384b", "capture": "raw"}, {"capture": "folder", "folder": tmp_path}
    for options in ({}, *others):
        with SimulatedBench(Simulation(**options)) as sim:
            sim.watch(lambda sim=sim: rf_on.append(not rf_off(sim)))
            for role, entry in (bench := file_of(sim)).instruments.by_role.items():
                if entry.driver not in tried:
                    tried.add(entry.driver)
                    check_conformance(bench.device(role), SETUP)
    assert tried == {*DRIVERS, "folder"}
    assert rf_on and not any(rf_on)


@pytest.mark.parametrize(
    ("method", "flaw", "duty"),
    [
        ("tune", lambda self, frequency_hz, level_dbm: level_dbm, "refuse a frequency"),
        ("play_carrier", lambda self: self.set_rf(True), "keep RF off"),
        ("start_after_trigger", lambda self, delay_s: None, "wait for the pulse trigger"),
    ],
)
def test_a_flawed_driver_fails(sim, method, flaw, duty):
    flawed = type("Flawed", (Smw200a,), {method: flaw})
    with pytest.raises(AssertionError, match=duty):
        check_conformance(flawed(Transport("source", sim.servers["source"].resource)))


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The example of the docs, installed as a package would be."""
    page = (ROOT / "docs" / "drivers.md").read_text("utf-8")
    (tmp_path / "site_drivers.py").write_text(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0])
    (info := tmp_path / "site_drivers-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: site-drivers\nVersion: 1\n")
    entries = "site-sensor = site_drivers:SiteSensor\nbroken = absent:Thing\nsite-source = drivers.rs_smw200a:Smw200a"
    (info / "entry_points.txt").write_text(f"[labctl.drivers]\n{entries}\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("site_drivers", None)


def with_driver(sim, role, driver):
    return file_of(sim, instruments={role: {"driver": driver, "resource": sim.servers[role].resource}})


def test_a_sites_driver_is_found_by_its_entry_point(sim, site, store):
    check_conformance(with_driver(sim, "power_meter", "site-sensor").device("power_meter"))
    assert run_here(store, with_driver(sim, "source", "site-source"), NOISE)[0].outcome == "scored"
    with pytest.raises(InputError, match="installed, but cannot be loaded"):
        with_driver(sim, "source", "broken")
    with pytest.raises(InputError, match="nor an installed driver for the source"):
        with_driver(sim, "source", "site-sensor")
