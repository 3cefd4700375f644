"""Tells a URL of runs' ends, missed schedules and alarms. It follows the event log, so a restart loses nothing."""

import hashlib
import hmac
import json
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import httpx

from labctl.domain.errors import InputError
from labctl.domain.records import Event
from labctl.domain.states import Status
from labctl.store.store import Store

_TOLD = {
    "run": (Status.FINISHED, Status.FAILED, Status.INTERRUPTED, Status.STOPPED),
    "schedule": ("missed", "skipped"),
    "bench": ("alarm",),
}
_RETRY_AFTER_S = (1, 5, 30, 120, 600, 3600)
_TIMEOUT_S = 10
_log = logging.getLogger("labctl")


@dataclass(frozen=True)
class WebhookTarget:
    url: str = field(repr=False)  # a chat service's is itself a secret
    secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        try:
            usable = (parsed := httpx.URL(self.url)).scheme in ("http", "https") and parsed.host
        except httpx.InvalidURL:
            usable = False
        if not usable:
            raise InputError("the webhook must be an http or https URL")


class Webhook:
    def __init__(self, store: Store, target: WebhookTarget, tells_of: Callable[[Event], bool]) -> None:
        self._store, self._target, self._tells_of = store, target, tells_of
        self._reader = f"webhook {store.home.id}" if store.lab.shared else "webhook"
        self._cursor, self._failures, self._retry_at = store.events.cursor(self._reader), 0, 0.0

    def step(self) -> bool:
        """Deliver the next event, and say whether to go straight on."""
        if time.monotonic() < self._retry_at or not (events := self._store.events.after(self._cursor)):
            return False
        event = next((e for e in events if e.kind in _TOLD.get(e.subject, ()) and self._tells_of(e)), None)
        if event and (problem := self._deliver(event)):
            if self._failures < len(_RETRY_AFTER_S):
                self._retry_at, self._failures = time.monotonic() + _RETRY_AFTER_S[self._failures], self._failures + 1
                return False
            _log.error("the webhook was not told of event %s: %s", event.id, problem)
        self._cursor, self._failures = (event or events[-1]).id, 0
        self._store.events.advance(self._reader, self._cursor)
        return True

    def _deliver(self, event: Event) -> str | None:
        """Returns what went wrong."""
        run = self._store.runs.get(event.subject_id) if event.subject == "run" else None
        remark = event.message or (run and run.verdict)
        subject = "bench" if event.subject == "bench" else f"{event.subject} {event.subject_id}"
        text = f"labctl: {subject} {event.kind}{f': {remark}' if remark else ''}"
        content = json.dumps(
            {
                # Chat services read these three characters as markup.
                "text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
                "event": event.model_dump(mode="json"),
                "run": run and run.model_dump(mode="json"),
            }
        ).encode()
        headers = {"Content-Type": "application/json"}
        if secret := self._target.secret:
            headers["X-Labctl-Signature"] = f"sha256={hmac.new(secret.encode(), content, hashlib.sha256).hexdigest()}"
        try:
            response = httpx.post(self._target.url, content=content, headers=headers, timeout=_TIMEOUT_S)
        except httpx.HTTPError as error:
            return type(error).__name__
        return None if response.is_success else f"it answered {response.status_code}"
