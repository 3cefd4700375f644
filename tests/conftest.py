import gc
import os
import tomllib
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from labctl.bench.bench_file import BenchFile
from labctl.home import Home
from labctl.store.store import Store
from sim_instruments.bench import SimulatedBench

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_SLOWEST_FILES = ("test_limits.py", "test_docs.py")
_SLOWEST_FIRST = (
    *_SLOWEST_FILES,
    "safety",
    "service",
    "control",
    "campaigns",
    "predict",
    "rcs",
    "store",
    "sar",
    "bench",
)


def pytest_configure(config):
    # Left alone, xdist ends on the files with the fewest tests. Those are the slowest, so one worker would idle.
    config.option.loadscopereorder = False
    gc.set_threshold(100_000)  # as in labctl's commands, since the libraries' many objects all stay alive


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(_SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path, ranks.get(item.path.parent, len(ranks))))


@pytest.fixture(autouse=True, scope="session")
def _never_the_users_own_daemon(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("URL", "TOKEN", "CA", "DATABASE_URL", "WEBHOOK", "TLS_CERT", "TLS_KEY", "DASK"):
            patch.delenv(f"LABCTL_{name}", raising=False)
        patch.setenv("LABCTL_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("LABCTL_LOCKS", str(tmp_path_factory.mktemp("locks")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """As in labctl's own processes. Idle ones spin, which slows the tests on the other core."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(scope="session")
def reference_data():
    if not (folder := os.environ.get("LABCTL_REFERENCE_DATA")):
        pytest.skip("LABCTL_REFERENCE_DATA is unset, so checks against public data are skipped")
    return Path(folder)


@pytest.fixture
def sim():
    """Simulated instruments in this process, so that a test can look inside them."""
    with SimulatedBench() as bench:
        yield bench


@pytest.fixture
def store(tmp_path):
    return Store(Home.at(tmp_path / "a 100% odd? folder"))


@pytest.fixture
def bench_path(sim, tmp_path):
    (tmp_path / "bench.toml").write_text(sim.bench_file())
    return tmp_path / "bench.toml"


@pytest.fixture
def bench_file(sim):
    return BenchFile.model_validate(tomllib.loads(sim.bench_file()))
