"""`labctl schedule`: campaigns that the daemon starts by itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
lazy from zoneinfo import ZoneInfo

import typer
lazy from tzlocal import assert_tz_offset, get_localzone_name

from labctl.cli import output as out
from labctl.cli.connection import BenchFile, Sim, bench_choice, connect
from labctl.cli.output import Json
from labctl.cli.runs import Priority
from labctl.domain.errors import InputError
lazy from labctl.domain.records import Schedule

ScheduleId = Annotated[int, typer.Argument(metavar="ID")]

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Have the daemon start campaigns by itself.")


def _local_zone() -> str:
    try:
        assert_tz_offset(ZoneInfo(name := get_localzone_name() or "UTC"))  # type: ignore[no-untyped-call]
    except ValueError, LookupError:
        raise InputError("this computer's time zone has no name; give --timezone, as in Europe/Berlin") from None
    return name


@app.command()
def add(
    campaign: Annotated[Path, typer.Argument(help="The campaign's TOML file. The schedule keeps its own copy.")],
    cron: Annotated[str | None, typer.Option(help='Such as "0 22 * * mon-fri".')] = None,
    at: Annotated[str | None, typer.Option(help='Once, such as "2027-03-01 22:00".')] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Berlin. By default, this computer's.")] = None,
    name: Annotated[str | None, typer.Option(help="By default, the campaign's.")] = None,
    priority: Priority = 0,
    grace: Annotated[float, typer.Option(metavar="MINUTES", help="How late a missed firing may still start.")] = 60,
    sim: Sim = False,
    bench: BenchFile = None,
    as_json: Json = False,
) -> None:
    """Schedule a campaign."""
    zone = timezone or _local_zone()
    with connect(choice := bench_choice(sim, bench)) as client:
        added = client.schedules.add(
            campaign, zone, cron=cron, at=at, name=name, priority=priority, grace_s=60 * grace, bench=choice
        )
        if client.temporary:
            out.note("No daemon is running. It will fire only while `labctl serve` holds this bench.")
    out.show(as_json, added, _describe([added]))


@app.command("list")
def list_all(as_json: Json = False) -> None:
    """List schedules."""
    with connect() as client:
        found = client.schedules.all()
    out.show(as_json, found, _describe(found))


@app.command()
def enable(schedule_id: ScheduleId, as_json: Json = False) -> None:
    """Let a schedule fire again, on the daemon's present bench."""
    _set_enabled(schedule_id, True, as_json)


@app.command()
def disable(schedule_id: ScheduleId, as_json: Json = False) -> None:
    """Keep a schedule from firing. A run that it has queued stays queued."""
    _set_enabled(schedule_id, False, as_json)


@app.command()
def remove(schedule_id: ScheduleId, as_json: Json = False) -> None:
    """Delete a schedule. Its runs are kept."""
    with connect() as client:
        client.schedules.delete(schedule_id)
    out.show(as_json, {"id": schedule_id}, f"Schedule {schedule_id} is removed.")


def _set_enabled(schedule_id: int, enabled: bool, as_json: bool) -> None:
    with connect() as client:
        changed = client.schedules.set_enabled(schedule_id, enabled)
    out.show(as_json, changed, _describe([changed]))


def _describe(schedules: Sequence[Schedule]) -> str:
    def next_time(s: Schedule) -> str:
        if not s.enabled or s.for_another_bench:
            return "for another bench" if s.enabled else "disabled"
        return f"{s.next_at.astimezone(ZoneInfo(s.timezone)):%a %F %R}" if s.next_at else "-"

    rows = [(s.id, s.cron or "once", s.timezone, next_time(s), s.last_outcome or "-", s.name) for s in schedules]
    return out.columns(("ID", "WHEN", "ZONE", "NEXT", "LAST", "NAME"), rows)
