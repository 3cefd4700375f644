"""Reading an upload before its request is answered: a large one in a process of its own, so the service stays small.

Only one such process runs at a time. It returns its memory as it ends, and if it is killed only its request fails.
"""

import importlib
import os
import sys
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import BaseModel, TypeAdapter

from labctl.domain import errors
from labctl.domain.errors import LabctlError
from labctl.domain.requests import TableUpload
from labctl.home import Home
from labctl.operations.uploads import upload_path
from labctl.processes import Child, Parent
from labctl.store.store import Store

LARGE_TABLE_BYTES = 2**18  # a smaller table is read in less time than a process takes to start

_one_at_a_time = threading.Lock()


def read_table_upload[R: TableUpload, T](store: Store, read: Callable[[Store, R], T], request: R) -> T:
    if _unpacked_bytes(upload_path(store, request.table)) > LARGE_TABLE_BYTES:
        return in_child(store, read, request)
    return read(store, request)


def _unpacked_bytes(path: Path) -> int:
    if (size := path.stat().st_size) > LARGE_TABLE_BYTES:
        return size
    try:
        with zipfile.ZipFile(path) as book:
            return sum(part.file_size for part in book.infolist())
    except zipfile.BadZipFile, NotImplementedError, ValueError:
        return size


def in_child[R: BaseModel, T](store: Store, read: Callable[[Store, R], T], request: R) -> T:
    """Calls `read`, a module's own function. Its annotations of `request` and of the result say how to send them."""
    with _one_at_a_time:
        child = Child(__name__, str(store.home.path), read.__module__, read.__name__)
        try:
            child.send(request.model_dump(mode="json"))
            reply = child.receive()
        finally:
            child.close()
    if reply is None:
        raise LabctlError("the process that read the file ended early; there may be too little memory for its size")
    if "refusal" in reply:
        raise getattr(errors, reply["refusal"], LabctlError)(reply["message"])
    if "errno" in reply:
        raise OSError(reply["errno"], reply["message"])
    result: T = TypeAdapter(get_type_hints(read)["return"]).validate_python(reply["result"])
    return result


def main() -> None:
    home, module, function = sys.argv[1:]
    if hasattr(os, "nice"):
        os.nice(10)
    parent = Parent()
    if (fields := parent.receive()) is None:
        return

    def end_with_parent() -> None:
        parent.receive()
        os._exit(0)

    (watcher := threading.Thread(target=end_with_parent, daemon=True)).start()
    read = getattr(importlib.import_module(module), function)
    types: dict[str, Any] = get_type_hints(read)
    try:
        result = read(Store(Home(Path(home))), types["request"].model_validate(fields))
        parent.send({"result": TypeAdapter(types["return"]).dump_python(result, mode="json")})
    except LabctlError as error:
        parent.send({"refusal": type(error).__name__, "message": str(error)})
    except OSError as error:
        parent.send({"errno": error.errno, "message": error.strerror or str(error)})
    watcher.join()


if __name__ == "__main__":
    main()
