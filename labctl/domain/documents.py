"""Users' TOML files and requests, validated with messages that name the field."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from labctl.domain.errors import InputError
from labctl.domain.text import decode_text

MAX_DOCUMENT_BYTES = 16 * 2**20
_PROBLEMS_SHOWN = 8
_PLAIN_WORDS = {
    "extra_forbidden": "no such field; check its spelling, and in a file that it stands under the right heading",
    "string_pattern_mismatch": "holds characters that it may not",
    "missing": "this field is required",
    "model_attributes_type": "must be a JSON object, sent with the header Content-Type: application/json",
    "datetime_from_date_parsing": 'must be a date and a time, such as "2027-03-01 22:00"',
    "model_type": "must be a table",
    "tuple_type": "must be a list; a list of tables is written with double brackets, as in [[sweep]]",
}


_QUOTES = 'Text and quantities need straight quotes, as in "9 GHz"'
_BACKSLASHES = "Put a Windows path in single quotes"
_TOML_HINTS = dict.fromkeys(["Expected newline", "Invalid value", "Unclosed"], _QUOTES)
_TOML_HINTS |= dict.fromkeys(["hex value", "Unescaped"], _BACKSLASHES)

MAX_NAME_CHARACTERS = 200
# One line of printable text.
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS, pattern=r"^[^\x00-\x1f\x7f]*$")]


class Document(BaseModel):
    """Validated input. A misspelt field is an error, since ignoring it would measure something else."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True)

    @classmethod
    def parse(cls, fields: object, source: str) -> Self:
        """Validate `fields`; `source` names their file in messages."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_problems(error.errors())}") from None

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_toml(path), path.name)


def describe_problems(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors as "sweep[2].frequency: cause", counting from 1 as a reader of the file does."""
    lines = []
    for problem in list(problems)[:_PROBLEMS_SHOWN]:
        field = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        cause = _PLAIN_WORDS.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        lines.append(f"{field.lstrip('.')}: {cause}" if field else cause)
    return "\n".join(lines)


def check_size(size_bytes: int, max_bytes: int, source: str) -> None:
    if size_bytes > max_bytes:
        raise InputError(f"{source}: is larger than the limit of {max_bytes >> 20} MiB")


def read_text(path: Path, source: str, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    check_size(len(content), max_bytes, source)
    return decode_text(content, source)


def read_toml(path: Path, source: str | None = None) -> dict[str, Any]:
    """The file's fields. `source` is its name in messages, where that differs from its name on disk."""
    return parse_toml(read_text(path, source or path.name), source or path.name)


def parse_toml(text: str, source: str) -> dict[str, Any]:
    check_size(len(text), MAX_DOCUMENT_BYTES, source)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = next((f". {hint}" for cause, hint in _TOML_HINTS.items() if cause in str(error)), "")
        raise InputError(f"{source}: is not valid TOML: {error}{hint}") from None
