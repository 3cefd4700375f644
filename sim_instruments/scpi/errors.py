"""The standard error codes, and the status registers that report them."""

from collections import deque

_TEXTS = {
    -102: "Syntax error",
    -104: "Data type error",
    -108: "Parameter not allowed",
    -109: "Missing parameter",
    -113: "Undefined header",
    -114: "Header suffix out of range",
    -131: "Invalid suffix",
    -161: "Invalid block data",
    -213: "Init ignored",
    -221: "Settings conflict",
    -222: "Data out of range",
    -223: "Too much data",
    -224: "Illegal parameter value",
    -225: "Out of memory",
    -230: "Data corrupt or stale",
    -256: "File name not found",
    -300: "Device-specific error",
    -350: "Queue overflow",
    -363: "Input buffer overrun",
}
_EVENT_BY_CLASS = {1: 32, 2: 16, 3: 8, 4: 4}
_QUEUE_LENGTH = 20
OPERATION_COMPLETE, _POWER_ON = 1, 128


class ScpiError(Exception):
    def __init__(self, code: int, detail: str = "") -> None:
        text = f"{_TEXTS[code]};{' '.join(detail[:200].split())}" if detail else _TEXTS[code]
        super().__init__(f'{code},"' + text.replace('"', '""') + '"')
        self.error_class = -code // 100


class StatusRegisters:
    def __init__(self) -> None:
        self._errors: deque[ScpiError] = deque()
        self.events = _POWER_ON
        self.event_enable = self.service_enable = 0

    def report(self, error: ScpiError) -> None:
        self.events |= _EVENT_BY_CLASS[error.error_class]
        if len(self._errors) < _QUEUE_LENGTH:
            self._errors.append(error)
        else:
            self._errors[-1] = ScpiError(-350)

    def next_error(self) -> str | None:
        return str(self._errors.popleft()) if self._errors else None

    def clear(self) -> None:
        self._errors.clear()
        self.events = 0

    def status_byte(self, reply_waiting: bool) -> int:
        summary = 4 * bool(self._errors) + 16 * reply_waiting + 32 * bool(self.events & self.event_enable)
        return summary + 64 * bool(summary & self.service_enable)
