"""A radar's own software, which has no SCPI: it watches a folder for requests, and drops a TIFF there for each."""

import contextlib
import io
import json
import threading
from pathlib import Path

import tifffile

from sim_instruments.radar import Radar

_POLL_S = 0.002
_PAUSE_HALFWAY_S = 0.01


class FolderSoftware:
    def __init__(self, radar: Radar, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._radar, self.folder, self._stopped = radar, folder, threading.Event()
        threading.Thread(target=self._watch, args=(self._request(),), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _request(self) -> str:
        with contextlib.suppress(OSError):
            return (self.folder / "labctl-request.json").read_text()
        return ""

    def _watch(self, served: str) -> None:
        while not self._stopped.wait(_POLL_S):
            if (request := self._request()) not in (served, ""):
                served = request
                with contextlib.suppress(OSError):
                    self._serve(**json.loads(request))

    def _serve(self, tag: str, radar: dict[str, object], **_: object) -> None:
        if (image := self._radar.capture_now(int(tag), radar)) is None:
            return
        tifffile.imwrite(content := io.BytesIO(), image)
        # In place and in two halves, as software does that has no thought for readers.
        with (self.folder / f"sar_{tag}.tif").open("wb", buffering=0) as file:
            file.write(content.getvalue()[: content.tell() // 2])
            self._stopped.wait(_PAUSE_HALFWAY_S)
            file.write(content.getvalue()[content.tell() // 2 :])
