from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labctl.campaigns.scheduler import fire_due
from labctl.domain.errors import InputError
from labctl.domain.quiet_hours import QuietHours
from labctl.domain.states import Status
from labctl.domain.timetable import firings, instant
from labctl.store.store import Store

BERLIN = "Europe/Berlin"  # its clocks go forward at 01:00 UTC on 28 March 2027, and back at 01:00 UTC on 31 October


def utc(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


def schedule(store, cron, start, grace_s=3600, next_at=None):
    campaign = {"campaign": {"kind": "sar", "name": "n"}, "inputs": {}, "points": 1}
    next_at = next_at or next(firings(cron, BERLIN, utc(start)))
    timing = {"cron": cron, "timezone": BERLIN, "grace_s": grace_s, "next_at": next_at}
    return store.schedules.add(name="n", bench="b", priority=3, operator="o", **campaign, **timing)


def tick(store, time):
    """Returns how many runs it queued, having cleared them away."""
    fire_due(store, "b", time)
    return sum(store.runs.end_waiting(run.id, Status.CANCELLED) for run in store.runs.queue())


def fired(store, start, hours):
    times = (utc(start) + timedelta(minutes=15 * k) for k in range(4 * hours))
    return [f"{time:%m-%d %H:%M}" for time in times for _ in range(tick(store, time))]


def kinds(store):
    return [event.kind for event in store.events.after(0) if event.subject == "schedule" and event.kind != "added"]


@pytest.mark.parametrize(
    ("cron", "start", "hours", "expected_utc"),
    [
        ("30 2 * * *", "03-27 00:00", 60, ["03-27 01:30", "03-28 01:00", "03-29 00:30"]),
        ("30 2 * * *", "10-30 00:00", 60, ["10-30 00:30", "10-31 00:30", "11-01 01:30"]),
        ("0 22 * * *", "03-27 12:00", 40, ["03-27 21:00", "03-28 20:00"]),
        ("0 22 * * *", "10-30 12:00", 40, ["10-30 20:00", "10-31 21:00"]),
        ("30 * * * *", "03-28 00:00", 3, ["03-28 00:30", "03-28 01:30", "03-28 02:30"]),
        ("30 * * * *", "10-31 00:00", 3, ["10-31 00:30", "10-31 01:30", "10-31 02:30"]),
        ("30 2 * * *", "10-31 01:15", 26, ["11-01 01:30"]),  # made during the repeated hour
    ],
)
def test_a_schedule_is_right_across_both_changes_of_the_clocks(store, cron, start, hours, expected_utc):
    schedule(store, cron, start)
    assert fired(store, start, hours) == expected_utc


@given(st.sampled_from(["03-27 20:00", "10-30 20:00"]), st.integers(0, 600), st.integers(0, 4), st.integers(0, 59))
def test_the_next_firing_does_not_depend_on_when_it_is_asked_for(start, later_min, hour, minute):
    for cron in (f"{minute} {hour} * * *", f"{minute} * * * *"):
        asked = utc(start) + timedelta(minutes=later_min)
        from_start = next(time for time in firings(cron, BERLIN, utc(start)) if time > asked)
        assert next(firings(cron, BERLIN, asked)) == from_start


@pytest.mark.parametrize(
    ("back", "runs", "events"),
    [("06-01 20:59", 1, ["fired"]), ("06-01 21:01", 0, ["missed"]), ("06-09 20:30", 1, ["missed", "fired"])],
)
def test_after_downtime_a_firing_starts_once_if_it_is_within_its_grace(store, back, runs, events):
    made = schedule(store, "0 22 * * *", "06-01 12:00")
    assert (tick(store, utc(back)), tick(store, utc(back)), kinds(store)) == (runs, 0, events)
    assert store.schedules.get(made.id).next_at == utc(back).replace(hour=20, minute=0) + timedelta(days=1)


@pytest.mark.parametrize(("back", "runs"), [("06-01 12:10", 1), ("06-01 14:00", 0)])
def test_a_one_off_fires_at_most_once(store, back, runs):
    schedule(store, None, "", next_at=utc("06-01 12:00"))
    assert [tick(store, utc(time)) for time in ("06-01 11:59", back, "06-01 14:01")] == [0, runs, 0]


def test_a_restart_at_the_moment_of_firing_neither_loses_nor_doubles_the_run(store, monkeypatch):
    stale, moment = schedule(store, "0 22 * * *", "06-01 12:00"), utc("06-01 20:00")

    def killed(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("labctl.store.schedules.log_event", killed)  # after the run's row, and before the commit
        fire_due(store, "b", moment)
    assert store.runs.queue() == []
    for restarted in (Store(store.home), Store(store.home)):
        fire_due(restarted, "b", moment)
    [run] = store.runs.queue()
    assert (run.scheduled, run.schedule, run.priority, run.operator) == (True, stale.id, 3, "o")
    store.runs.end_waiting(run.id, Status.CANCELLED)
    store.schedules.fire(stale, moment, None, None)  # as a rival that had read it earlier would
    assert kinds(store) == ["fired"]


def test_a_firing_is_skipped_while_its_last_run_is_unfinished(store):
    made = schedule(store, "0 * * * *", "06-01 11:30")
    for time in ("06-01 12:00", "06-01 13:00"):
        fire_due(store, "b", utc(time))
    assert len(store.runs.queue()) == 1
    assert store.schedules.get(made.id).last_outcome == "skipped: its run 1 is still queued"


@pytest.mark.parametrize(("local", "words"), [("03-28 02:30", "does not exist"), ("10-31 02:30", "comes twice")])
def test_a_one_off_time_that_the_clocks_make_ambiguous_is_refused(local, words):
    with pytest.raises(ValueError, match=words):
        instant(datetime.fromisoformat(f"2027-{local}"), BERLIN)
    assert instant(datetime.fromisoformat("2027-07-01 12:00"), BERLIN) == utc("07-01 10:00")


@pytest.mark.parametrize(
    ("period", "quiet", "free"),
    [
        ("Mon-Fri 08:00-18:00", ["06-04 06:00", "01-04 16:59"], ["06-04 16:00", "06-05 10:00", "01-04 06:59"]),
        ("sunday 22:00 \N{EN DASH} 6:00", ["06-06 20:00", "06-07 03:59"], ["06-06 03:00", "06-07 04:00"]),
        ("Fri-Mon, Wed 00:00-24:00", ["06-06 12:00", "06-07 21:59", "06-09 12:00"], ["06-07 22:00", "06-10 12:00"]),
    ],
)
def test_quiet_hours_follow_the_wall_clock(period, quiet, free):
    hours = QuietHours(timezone=BERLIN, periods=period)
    assert [hours.include(utc(time)) for time in quiet + free] == [True] * len(quiet) + [False] * len(free)


@pytest.mark.parametrize(("zone", "period", "words"), [("CEST", "8:00-9:00", "time zone"), (BERLIN, "8-18", "period")])
def test_bad_quiet_hours_are_refused(zone, period, words):
    with pytest.raises(InputError, match=words):
        QuietHours.parse({"timezone": zone, "periods": [period]}, "bench.toml")


def test_a_clock_that_was_a_year_ahead_silences_no_schedule(store):
    schedule(store, "0 22 * * *", "06-01 12:00")
    schedule(store, None, None, next_at=utc("06-02 08:00"))
    tick(store, utc("06-01 12:30") + timedelta(days=365))
    assert fired(store, "06-01 13:00", 36) == ["06-01 20:00", "06-02 08:00", "06-02 20:00"]


@pytest.mark.parametrize("cron", ["0 22 * * *", "*/15 * * * *"])
def test_a_clock_that_steps_back_a_little_repeats_no_firing(store, cron):
    schedule(store, cron, "06-01 19:50")
    assert [tick(store, utc(f"06-01 {time}")) for time in ("20:00", "19:40", "19:45", "20:00", "20:01")] == [
        1,
        0,
        0,
        0,
        0,
    ]
