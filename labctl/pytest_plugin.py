"""A simulated bench for users' own tests. Pytest loads this in every session, so it imports little."""

from collections.abc import Iterator

import pytest

lazy from labctl.api.server import temporary
lazy from labctl.home import Home
lazy from labctl.notebook import Lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    """A client of a service with its own home and its own simulator, so it can never reach hardware."""
    with pytest.MonkeyPatch.context() as environment:
        for name in ("LABCTL_DATABASE_URL", "LABCTL_DASK"):
            environment.delenv(name, raising=False)
        with temporary(Home.at(tmp_path_factory.mktemp("labctl")), "sim") as (url, token), Lab(url, token) as client:
            yield client
