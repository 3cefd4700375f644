"""Manual mode: one setting is held, changed and captured on an operator's word. The caller turns RF off."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

from labctl.bench.bench import Bench
from labctl.bench.stimulus import Stimulus
from labctl.campaigns.measurement import Measurement
from labctl.campaigns.plan import Plan
from labctl.campaigns.sweeps import Sweep
from labctl.domain.errors import InputError
from labctl.domain.interference import Interference
from labctl.domain.quantities import FREQUENCY, RATIO, TIME
from labctl.domain.records import ManualState
from labctl.domain.requests import ManualCommand
from labctl.domain.states import Stage
from labctl.sar.signals import signal_named
from labctl.store.store import Store

_DIMENSIONS = {"frequency": FREQUENCY, "bandwidth": FREQUENCY, "period": TIME, "isr_db": RATIO}
Answer = Callable[[ManualState | InputError], None]


class Commands(Protocol):
    def __call__(self, held: ManualState) -> tuple[ManualCommand, Answer] | None:
        """The next, or None if there is none in time."""


def manual(store: Store, bench: Bench, run_id: int, plan: Plan, commands: Commands, timeout_s: float) -> str:
    """Returns how it ended. A reference follows each capture, so that the end needs neither RF nor the database."""
    measurement, taken = Measurement(store, bench, run_id, plan, controlled=False), Counter[Interference]()
    read_back_dbm = bench.hold(stimulus := next(plan.stimuli()))

    def state(point: int | None = None) -> ManualState:
        levels = {"input_dbm": stimulus.levels.input_dbm, "read_back_dbm": read_back_dbm}
        return ManualState(setting=vars(stimulus.setting), timeout_s=timeout_s, point=point, **levels)

    while True:
        bench.rig.observer.expect(timeout_s)
        if not (received := commands(state())):
            bench.rig.emitters.check_running()
            return f"RF went off after {timeout_s:g} s with no command"
        (command, answer), index = received, None
        try:
            changed = _changed(plan, stimulus, command)
        except InputError as error:
            answer(error)  # and the setting that was on stays on
            continue
        if command.capture:
            store.runs.set_total(run_id, (index := taken.total()) + 1)
            measurement.take(plan.point(index, changed, taken[changed.setting]), note=command.note)
            taken[changed.setting] += 1
            measurement.evidence.check(Stage.AFTER, taken.total())
        if command.end:
            bench.rig.release()
        elif command.capture or changed is not stimulus or not bench.is_holding():
            read_back_dbm = bench.hold(changed)
        stimulus = changed
        answer(state(index))
        if command.end:
            return ""


def _changed(plan: Plan, stimulus: Stimulus, command: ManualCommand) -> Stimulus:
    if not (command.set or command.nudge):
        return stimulus
    now = stimulus.setting
    fields = {"signal": now.signal, "frequency": now.frequency_hz, "isr_db": now.isr_db}
    try:
        signal = signal_named(command.set.get("signal", now.signal))
    except ValueError as error:
        raise InputError(f"signal: {error}") from None
    fields |= {"bandwidth": now.bandwidth_hz} if signal.has_bandwidth and now.bandwidth_hz else {}
    fields |= {"period": now.period_s} if signal.default_period_s and now.period_s else {}
    fields |= command.set
    for name, step in command.nudge.items():
        try:
            # Rounded, so that ten steps of 0.1 are the same setting as one of 1.
            fields[name] = float(f"{_DIMENSIONS[name].parse(fields.get(name, 0)) + _DIMENSIONS[name].parse(step):.12g}")
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
    if (sweep := Sweep.parse(fields, "setting")).combinations != 1:
        raise InputError("setting: give one value of each")
    return plan.stimulus(next(sweep.settings()))
