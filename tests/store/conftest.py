import pytest

from labctl.home import Home
from labctl.store.store import Store
from tests.postgresql import postgresql  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def database_kind(request):
    if request.param == "postgresql":
        request.getfixturevalue("postgresql")
    return request.param


@pytest.fixture
def store(database_kind, tmp_path):
    yield (store := Store(Home.at(tmp_path / "a 100% odd? folder")))
    store.engine.dispose()
