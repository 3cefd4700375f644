"""Watching the service: live events, health and metrics."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import Annotated

import anyio
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse
from sqlalchemy.exc import SQLAlchemyError

from labctl import __version__
from labctl.api.guard import caller_of
from labctl.api.parameters import sends
from labctl.api.threads import on_own_thread
from labctl.domain.records import Event, Health, Live
from labctl.domain.requests import MAX_ID
from labctl.operations.access import Access
from labctl.operations.feed import INTERVAL_S, PATIENCE_S, Feed
from labctl.operations.service import Service
lazy from labctl.operations.metrics import exposition

_REPEAT_AFTER_S = 3  # so that a client can tell a quiet bench from a dead link
_DAY_S = 86400
_FIELDS = {"event": {"enum": ["event", "live"]}, "id": {"type": "string"}, "data": {"type": "string"}}
_MESSAGE = {"schema": {"type": "object", "properties": _FIELDS}}


def router(service: Service, access: Access) -> APIRouter:
    routes = APIRouter(tags=["watching"])

    @routes.get("/health")
    async def health() -> Health:
        """Degraded while an idle emitter is not read as off, RF has raised an alarm, or PostgreSQL is away."""
        return Health(status="degraded" if service.degraded else "ok", version=__version__)

    @routes.get("/live")
    @on_own_thread
    def live() -> Live:
        return service.feed.live()

    @routes.get("/events", response_class=Response, responses={200: {"content": {"text/event-stream": _MESSAGE}}})
    @on_own_thread
    def events(
        request: Request,
        last_event_id: Annotated[int | None, Header(ge=0, le=MAX_ID)] = None,
        after: Annotated[int | None, Query(ge=0, le=MAX_ID, description="By default, from now")] = None,
        follow_s: Annotated[float, Query(ge=0, le=_DAY_S, description="How long the stream stays open")] = _DAY_S,
    ) -> Response:
        """Each `event` is an Event, and has an id to resume from. Each `live` is the whole of `GET /live`."""
        deadline = time.monotonic() + follow_s
        start = next((given for given in (last_event_id, after) if given is not None), None)

        def goes_on() -> bool:
            return time.monotonic() < deadline and not service.closing and caller_of(request, access) is not None

        service.feed.refresh()
        stream = _stream(service.feed, service.feed.latest_event_id if start is None else start, goes_on)
        return StreamingResponse(stream, headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")

    @routes.get("/metrics", **sends("text/plain"))
    @on_own_thread
    def metrics() -> Response:
        return Response(exposition(service), media_type="text/plain; version=0.0.4")

    return routes


async def _stream(feed: Feed, event_id: int | None, goes_on: Callable[[], bool]) -> AsyncIterator[str]:
    """The events after `event_id`, or with None from now. In an outage they wait, and the live state goes on."""
    told, told_at = "", 0.0
    yield "retry: 1000\n"
    while True:
        if feed.claim_refresh():
            await on_own_thread(feed.refresh)()
        events: list[Event] = []
        if (latest := feed.latest_event_id) is not None:
            event_id = latest if event_id is None else min(event_id, latest)  # a restore can set the log back
            if event_id < latest and feed.available:
                with anyio.move_on_after(PATIENCE_S), contextlib.suppress(SQLAlchemyError):
                    events = await on_own_thread(feed.events_after)(event_id)
        if events:
            event_id = events[-1].id
            yield "".join(f"id: {event.id}\nevent: event\ndata: {event.model_dump_json()}\n\n" for event in events)
            continue
        if feed.live_json != told or time.monotonic() > told_at + _REPEAT_AFTER_S:
            told, told_at = feed.live_json, time.monotonic()
            position = "" if event_id is None else f"id: {event_id}\n"
            yield f"{position}event: live\ndata: {told}\n\n"
        if not goes_on():
            return
        await anyio.sleep(INTERVAL_S)
