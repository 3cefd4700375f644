"""Everything that one home holds."""

import contextlib
import shutil
import time
from pathlib import Path

from labctl.home import Home
from labctl.store.artefacts import Artefacts
from labctl.store.audit import Audit
from labctl.store.cache import ArrayCache
from labctl.store.calibrations import Calibrations
from labctl.store.campaigns import Campaigns
from labctl.store.database import configured_url, open_database
from labctl.store.events import Events
from labctl.store.models import Models
from labctl.store.points import Points
from labctl.store.references import References
from labctl.store.reserve import Reserve
from labctl.store.runs import Runs
from labctl.store.schedules import Schedules
from labctl.store.scoring_profiles import ScoringProfiles
from labctl.store.tokens import Tokens
from labctl.store.trainings import Trainings

_LEFTOVERS = ("artefacts/*.partial", "cache/*.partial", "tmp*.partial")
_DAY_S = 86400


class Store:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.engine = open_database(home.path / "labctl.db", configured_url())
        self.trainings = Trainings(self.engine)
        self.runs = Runs(self.engine, self.trainings)
        self.points = Points(self.engine)
        self.references = References(self.engine)
        self.calibrations = Calibrations(self.engine)
        self.models = Models(self.engine)
        self.profiles = ScoringProfiles(self.engine)
        self.campaigns = Campaigns(self.engine)
        self.schedules = Schedules(self.engine, self.runs)
        self.events = Events(self.engine)
        self.tokens = Tokens(self.engine)
        self.audit = Audit(self.engine)
        self.artefacts = Artefacts(home.path / "artefacts")
        self.cache = ArrayCache(home.path / "cache")
        self.reserve = Reserve(home.path / "reserve")

    def clear_leftovers(self) -> None:
        """What a killed process was writing. A day is longer than any live one takes."""
        for path in (found for pattern in _LEFTOVERS for found in self.home.path.glob(pattern)):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > _DAY_S:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def scpi_log(self, run_id: int) -> Path:
        return self.home.path / "logs" / f"run-{run_id}.log"
