"""A daemon on a bench file, whose simulated instruments a test can look inside."""

import pytest

from labctl.api.server import daemon
from labctl.client import Client
from labctl.home import Home
from sim_instruments.bench import SimulatedBench
from tests.rig import rf_off


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home = Home.at(tmp_path_factory.mktemp("control"))
    with SimulatedBench() as sim:
        sim.faults.add(*(f"{role}:single-session" for role in sim.instruments))
        (home.path / "bench.toml").write_text(sim.bench_file())
        with daemon(home, home.path / "bench.toml", "127.0.0.1", 0), Client.find(home) as client:
            yield sim, home.path, client


@pytest.fixture
def sim(served):
    yield served[0]
    assert rf_off(served[0])


@pytest.fixture
def home(served):
    return served[1]


@pytest.fixture
def client(served):
    return served[2]
