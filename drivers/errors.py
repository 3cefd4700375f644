"""What can go wrong with an instrument."""


class InstrumentError(Exception):
    """An instrument refused, misbehaved or could not be reached."""


class SignalError(InstrumentError):
    """The instrument answers, but its signal is not what was asked for, so waiting is unlikely to help."""


class QueuedError(InstrumentError):
    """The instrument has reported an error of its own accord, and has not restarted."""
