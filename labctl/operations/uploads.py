"""Files that a request names by their upload ids."""

from pathlib import Path

from labctl.domain.documents import check_size
from labctl.domain.errors import InputError, NotFoundError
from labctl.domain.requests import MAX_REQUEST_BYTES
from labctl.store.store import Store


def upload_path(store: Store, upload: str) -> Path:
    try:
        return store.artefacts.path(upload)
    except NotFoundError as error:
        cause = f"there is no stored file {upload[:80]!r}" if store.artefacts.problem(upload) == "lost" else error
        raise InputError(f"files: {cause}; upload it first") from None


def upload_content(store: Store, upload: str, source: str) -> bytes:
    check_size((path := upload_path(store, upload)).stat().st_size, MAX_REQUEST_BYTES, source)
    return path.read_bytes()
