"""The text of a file, a part at a time.

Instruments write remarks in any code page, so bytes that do not decode are refused only where they matter.
"""

import io
from collections.abc import Iterator
from pathlib import Path

from labctl.domain.errors import InputError
from labctl.domain.text import decode_chunks

_CHUNK_BYTES, _LONGEST_LINE = 2**21, 2**17


def text_chunks(path: Path, source: str, encoding: str, chunk_bytes: int = _CHUNK_BYTES) -> Iterator[str]:
    """Every kind of line ending becomes a line feed."""
    endings = io.IncrementalNewlineDecoder(None, translate=True)
    with path.open("rb") as file:
        for text in decode_chunks(iter(lambda: file.read(chunk_bytes), b""), source, encoding, strict=False):
            yield endings.decode(text)
    yield endings.decode("", final=True)


def whole_text(path: Path, source: str, encoding: str) -> str:
    return "".join(text_chunks(path, source, encoding))


def line_batches(path: Path, source: str, encoding: str) -> Iterator[list[str]]:
    """Whole lines, without their endings. A small file is one batch."""
    lines: list[str] = []
    for text in filter(None, text_chunks(path, source, encoding)):
        unfinished = lines.pop() if lines else ""
        if lines:
            yield lines
        lines = (unfinished + text).split("\n")
        if max(map(len, lines)) >= _LONGEST_LINE:
            raise InputError(f"{source}: is not a table: it has a line of over {_LONGEST_LINE:,} characters")
    if lines and not lines[-1]:
        lines.pop()
    if lines:
        yield lines
