"""What can be made to go wrong on the simulated bench, and when. See docs/simulator.md."""

import random
import re
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from sim_instruments.scpi.instrument import Instrument
from sim_instruments.scpi.messages import Message

# Each strikes one exchange. The numbers are their odds when they come at random.
_MISHAPS = {"late-reply": 12, "dropped-connection": 12, "truncated-block": 12, "scpi-error": 12, "power-cycle": 1}
_BLOCK_QUERY = re.compile(r"(IMAGe?|RAW|DATA)\?", re.IGNORECASE)
_FAULT = re.compile(r"(\w+):([a-z-]+)(?:@(\d{1,9}))?(?:\+(\d{1,6}(?:\.\d+)?))?")


@dataclass(frozen=True)
class Fault:
    role: str
    kind: str
    capture: int = 0  # it begins as this capture starts, counted from 1, or with 0 at once
    duration_s: float | None = None

    @classmethod
    def parse(cls, text: str, instruments: Mapping[str, Instrument]) -> Self:
        if not (match := _FAULT.fullmatch(text.strip().lower())):
            raise ValueError(f"--fault {text}: write ROLE:KIND, ROLE:KIND@CAPTURE or ROLE:KIND@CAPTURE+SECONDS")
        if match[1] not in instruments:
            raise ValueError(f"--fault {text}: the role must be one of {', '.join(instruments)}")
        if match[2] not in (kinds := [*_MISHAPS, *instruments[match[1]].possible_conditions]):
            raise ValueError(f"--fault {text}: the {match[1]} can have {', '.join(kinds)}")
        return cls(match[1], match[2], int(match[3] or 0), float(match[4]) if match[4] else None)


class Faults:
    def __init__(self, instruments: Mapping[str, Instrument], rate: float = 0.0, seed: int = 0) -> None:
        """`rate` is the share of messages that meet a mishap."""
        self.rate, self.messages, self.captures = rate, 0, 0
        self.struck: defaultdict[str, int] = defaultdict(int)
        self._instruments, self._random = instruments, random.Random(seed)
        self._later: list[Fault] = []
        self._armed: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, *texts: str) -> None:
        for fault in [Fault.parse(text, self._instruments) for text in texts]:
            if fault.capture > self.captures:
                self._later.append(fault)
            else:
                self._begin(fault)

    def count_capture(self) -> None:
        self.captures += 1
        for fault in self._later:
            if fault.capture == self.captures:
                self._begin(fault)

    def mishap(self, role: str, message: Message) -> str | None:
        """What strikes this exchange, if anything."""
        self.messages += 1
        kinds = self._able_to_strike(message)
        if kind := next((armed for armed in self._armed[role] if armed in kinds), None):
            self._armed[role].remove(kind)
        elif self.rate and self._random.random() < self.rate:
            [kind] = self._random.choices(kinds, [_MISHAPS[name] for name in kinds])
        if kind:
            self.struck[kind] += 1
        return kind

    def coin(self) -> bool:
        return self._random.random() < 0.5

    @staticmethod
    def _able_to_strike(message: Message) -> Sequence[str]:
        impossible = {"late-reply": "?" not in message.text, "truncated-block": not _BLOCK_QUERY.search(message.text)}
        return [kind for kind in _MISHAPS if not impossible.get(kind)]

    def _begin(self, fault: Fault) -> None:
        instrument = self._instruments[fault.role]
        if fault.kind in _MISHAPS:
            self._armed[fault.role].append(fault.kind)
            return
        instrument.set_condition(fault.kind, True)
        if fault.duration_s is not None:
            timer = threading.Timer(fault.duration_s, instrument.set_condition, (fault.kind, False))
            timer.daemon = True
            timer.start()
