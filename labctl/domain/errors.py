"""Failures whose message is written for the user and is shown without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class LabctlError(Exception):
    """A failure that the user can act on."""


class InputError(LabctlError):
    """A file, field or request is wrong."""


class NotFoundError(LabctlError):
    """No such run, point or model."""


class StoredFileError(NotFoundError):
    """A stored file is lost, or no longer holds what was stored."""


class ConflictError(LabctlError):
    """The request is valid, but not in the present state."""


class BenchError(LabctlError):
    """An instrument failed, or is not what the bench file says."""


class BenchSignalError(BenchError):
    """The instruments answer, but cannot make the signal that was asked for. Another setting may still work."""


class DriftError(BenchError):
    """A reference has failed, so the radar may be harmed."""


class UnreachableError(LabctlError):
    """The daemon does not answer."""


@contextmanager
def naming(source: str, refusal: type[Exception] = InputError) -> Iterator[None]:
    """Puts the name of a file, line or field before a refusal, and makes that an InputError."""
    try:
        yield
    except refusal as error:
        raise InputError(f"{source}: {error}") from None
