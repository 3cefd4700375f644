"""Bytes on the wire to program units, and headers to the patterns that a manual prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedIOBase

from sim_instruments.scpi.errors import ScpiError

MAX_TEXT_BYTES = 2**16
MAX_BLOCK_BYTES = 2**28

Parameter = str | bytes  # bytes for a block

_BLOCK_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"  # Latin-1 cannot decode to it
_QUOTED_OR_BLOCK = re.compile(rb""""[^"\n]*"|'[^'\n]*'|#([1-9])""")
_UNIT = re.compile(r"\s*(\*[A-Za-z]+|:?[A-Za-z]\w*(?::[A-Za-z]\w*)*)(\??)(?:\s+(.*))?", re.ASCII | re.DOTALL)
_TOKEN = re.compile(r""""[^"]*"|'[^']*'|\([^()]*\)|.""", re.DOTALL)


@dataclass(frozen=True)
class Unit:
    header: str  # upper case, from the root: ":SOUR1:FREQ" or "*IDN"
    query: bool
    parameters: list[Parameter]


@dataclass(frozen=True)
class Message:
    text: str  # with a mark in place of each block
    blocks: list[bytes]

    def units(self) -> Iterator[Unit]:
        """After ";" the path stays where the last header left it. Common commands do not move it."""
        path, blocks = "", iter(self.blocks)
        for text in filter(None, _split(self.text, ";")):
            match = _UNIT.fullmatch(text)
            if not match:
                raise ScpiError(-102, text)
            header = match[1].upper()
            if not header.startswith("*"):
                header = header if header.startswith(":") else f"{path}:{header}"
                path = header.rpartition(":")[0]
            words = _split(match[3], ",") if match[3] else ()
            if any(_BLOCK_MARK in word and word != _BLOCK_MARK for word in words):
                raise ScpiError(-161)
            yield Unit(header, bool(match[2]), [next(blocks) if word == _BLOCK_MARK else word for word in words])


@lru_cache(maxsize=256)
def _split(text: str, separator: str) -> tuple[str, ...]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(text):
        if token == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple("".join(part).strip() for part in parts)


def read_message(stream: BufferedIOBase) -> Message | None:
    """The next message, or None once the client has gone. Blocks are counted, since they may hold any byte."""
    text = ""
    blocks: list[bytes] = []
    line = stream.readline(MAX_TEXT_BYTES)
    while start := next((match for match in _QUOTED_OR_BLOCK.finditer(line) if match[1]), None):
        data_at = start.end() + int(start[1])
        digits = line[start.end() : data_at]
        if not digits.isdigit() or data_at > len(line):
            raise _skip_line(stream, line, ScpiError(-161))
        count = int(digits)
        text += line[: start.start()].decode("latin-1") + _BLOCK_MARK
        block, line = line[data_at : data_at + count], line[data_at + count :]
        if count + sum(map(len, blocks)) > MAX_BLOCK_BYTES:
            for left in range(count - len(block), 0, -MAX_TEXT_BYTES):
                stream.read(min(left, MAX_TEXT_BYTES))
            raise _skip_line(stream, line, ScpiError(-223))
        blocks.append(block + stream.read(count - len(block)))
        if not line.endswith(b"\n"):
            line += stream.readline(MAX_TEXT_BYTES)
    if len(text) + len(line) >= MAX_TEXT_BYTES:
        raise _skip_line(stream, line, ScpiError(-363))
    return Message(text + line.decode("latin-1"), blocks) if line.endswith(b"\n") else None


def _skip_line(stream: BufferedIOBase, line: bytes, error: ScpiError) -> ScpiError:
    while not line.endswith(b"\n") and (line := stream.readline(MAX_TEXT_BYTES)):
        pass
    return error


def block_reply(data: bytes) -> bytes:
    return f"#{len(str(len(data)))}{len(data)}".encode() + data


def short_form(keyword: str) -> str:
    return re.sub("[a-z]", "", keyword)


def header_pattern(printed: str) -> re.Pattern[str]:
    """Compile "[SOURce#]:FREQuency[:CW]". Each "#" is a numeric suffix, captured as a group."""
    if printed.startswith("*"):
        return re.compile(re.escape(printed))
    nodes = re.findall(r"(\[?):?(\w+)(#?)\]?", printed)
    return re.compile(
        "".join(
            f"(?::(?:{keyword.upper()}|{short_form(keyword)}){'([0-9]*)' if suffix else ''}){'?' if optional else ''}"
            for optional, keyword, suffix in nodes
        )
    )
