"""A simulated bench for users' own tests. Pytest loads this in every session, so it imports little."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from labctl.notebook import Lab


@pytest.fixture(scope="session")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    """A client of a service with its own home and its own simulator, so it can never reach hardware."""
    from labctl.api.server import temporary
    from labctl.home import Home
    from labctl.notebook import Lab

    with pytest.MonkeyPatch.context() as environment:
        for name in ("LABCTL_DATABASE_URL", "LABCTL_DASK"):
            environment.delenv(name, raising=False)
        with temporary(Home.at(tmp_path_factory.mktemp("labctl")), "sim") as (url, token), Lab(url, token) as client:
            yield client
