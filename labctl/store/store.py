"""Everything that one home holds."""

import contextlib
import os
import shutil
import time
import uuid
from pathlib import Path

from labctl.home import Home
from labctl.store.artefacts import Artefacts
from labctl.store.audit import Audit
from labctl.store.cache import ArrayCache
from labctl.store.calibrations import Calibrations
from labctl.store.campaigns import Campaigns
from labctl.store.database import configured_url, open_database
from labctl.store.events import Events
from labctl.store.lab import Lab
from labctl.store.models import Models
from labctl.store.points import Points
from labctl.store.references import References
from labctl.store.reserve import Reserve
from labctl.store.runs import Runs
from labctl.store.schedules import Schedules
from labctl.store.scoring_profiles import ScoringProfiles
from labctl.store.tokens import Tokens
from labctl.store.trainings import Trainings

_DAY_S = 86400


class Store:
    def __init__(self, home: Home, files_of: Home | None = None) -> None:
        """`files_of` is the home that holds the artefacts and logs, where this one has only a copy of its database."""
        files = (files_of or home).path
        self.home, self.caller, url = home, uuid.uuid4().hex, configured_url()
        shared = url and os.environ.get("LABCTL_ARTEFACTS", "").strip()  # with SQLite, a home is whole in itself
        self.artefact_folder = Path(shared).expanduser().resolve() if shared else files / "artefacts"
        self.log_folder = (self.artefact_folder if shared else files) / "logs"
        self.engine = open_database(home.path / "labctl.db", url, self.caller)
        self.lab = Lab(self.engine, home, self.artefact_folder)
        self.trainings = Trainings(self.engine)
        self.runs = Runs(self.engine, self.trainings)
        self.cache = ArrayCache(home.path / "cache")
        self.points = Points(self.engine, self.cache)
        self.references = References(self.engine)
        self.calibrations = Calibrations(self.engine)
        self.models = Models(self.engine)
        self.profiles = ScoringProfiles(self.engine)
        self.campaigns = Campaigns(self.engine)
        self.schedules = Schedules(self.engine, self.runs)
        self.events = Events(self.engine)
        self.tokens = Tokens(self.engine)
        self.audit = Audit(self.engine)
        self.artefacts = Artefacts(self.artefact_folder, self.lab.check_folder)
        self.reserve = Reserve(home.path / "reserve")

    def clear_leftovers(self) -> None:
        """What a killed process was writing. A day is longer than any live one takes."""
        home = self.home.path
        for path in (
            *self.artefact_folder.glob("*.partial"),
            *home.glob("cache/*.partial"),
            *home.glob("tmp*.partial"),
        ):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > _DAY_S:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def scpi_log(self, run_id: int) -> Path:
        return self.log_folder / f"run-{run_id}.log"
