"""Files that a request names by their upload ids."""

from pathlib import Path

from labctl.domain.errors import InputError, NotFoundError
from labctl.domain.requests import MAX_REQUEST_BYTES
from labctl.store.store import Store


def upload_path(store: Store, upload: str) -> Path:
    try:
        return store.artefacts.path(upload)
    except NotFoundError as error:
        raise InputError(f"files: {error}; upload it first") from None


def upload_content(store: Store, upload: str, source: str) -> bytes:
    if (path := upload_path(store, upload)).stat().st_size > MAX_REQUEST_BYTES:
        raise InputError(f"{source}: is larger than the limit of {MAX_REQUEST_BYTES >> 20} MiB")
    return path.read_bytes()
