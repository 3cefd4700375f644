"""Users' bytes as text. A byte-order mark decides the encoding, and otherwise the user does. Nothing is guessed."""

import codecs
import contextlib
from collections.abc import Iterable, Iterator
from typing import Annotated

import webencodings
from pydantic import AfterValidator, Field

from labctl.domain.errors import InputError

UTF_8 = "utf-8"
UNDECODED = "\N{REPLACEMENT CHARACTER}"


def _canonical_name(name: str) -> str:
    """Takes Python's spellings, such as latin-1, as well as the web's."""
    with contextlib.suppress(LookupError, ValueError):
        if name.isascii() and (known := webencodings.lookup(name) or webencodings.lookup(codecs.lookup(name).name)):
            return str(known.name)
    raise ValueError(f"{name!r} is not known; give one such as utf-8, windows-1252, gbk, shift_jis or utf-16le")


Encoding = Annotated[
    str,
    Field(max_length=40, description="Of text that has no byte-order mark", examples=["windows-1252"]),
    AfterValidator(_canonical_name),
]


def decode_chunks(chunks: Iterable[bytes], source: str, encoding: str | None, *, strict: bool = True) -> Iterator[str]:
    """`encoding` is None for a file whose encoding the user cannot state, which is then UTF-8.

    Unless `strict`, bytes that do not decode become UNDECODED. That suits files whose remarks are never kept.
    """
    try:
        texts, _ = webencodings.iter_decode(chunks, encoding or UTF_8, "strict" if strict else "replace")
        for number, text in enumerate(texts):
            if number == 0 and "\0" in text[:2]:  # UTF-16 with no mark is valid UTF-8, with a NUL beside each letter
                raise wrong_encoding(source, encoding)
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError) and error.encoding.startswith("utf-16"):
            raise InputError(f"{source}: is not whole UTF-16 text; it may be cut short or damaged") from None
        raise wrong_encoding(source, encoding) from None


def decode_text(content: bytes, source: str, encoding: str | None = None, *, strict: bool = True) -> str:
    return "".join(decode_chunks([content], source, encoding, strict=strict))


def wrong_encoding(source: str, encoding: str | None) -> InputError:
    if encoding is None:
        return InputError(f"{source}: is not UTF-8 text; save it with the UTF-8 encoding")
    return InputError(
        f"{source}: is not {encoding.upper()} text; state its encoding, as in --encoding windows-1252, gbk or "
        'utf-16le, or save it as "CSV UTF-8"'
    )


def with_encoding_named(refusal: InputError, text: str, source: str, encoding: str) -> InputError:
    """The refusal of `text`, which was not decoded strictly, with the encoding as its cause or as a possible one."""
    if UNDECODED in str(refusal):
        return wrong_encoding(source, encoding)
    if UNDECODED in text:
        return InputError(f"{refusal}\n{wrong_encoding(source, encoding)}")
    return refusal
