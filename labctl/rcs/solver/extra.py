"""The libraries of the optional `solver` extra, imported when they are first needed."""

import importlib
from types import ModuleType

from labctl.domain.errors import InputError


def library(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        needed = name.partition(".")[0]
        raise InputError(f"the mesh solver needs {needed} ({error}); run pip install 'sar-labctl[solver]'") from error
