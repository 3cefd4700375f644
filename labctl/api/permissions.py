"""The least role that each request needs. Unless listed here, reading needs a viewer and the rest an operator."""

import re

from labctl.domain.access import Role

PREFIX = "/api/v1"
_READING = ("GET", "HEAD", "OPTIONS")
# They take a body, and change nothing.
_QUESTIONS = "POST /(predictions(/table)?|bench/losses/query|imports/(images|sweeps)/names)"
_EXCEPTIONS: list[tuple[str, Role | None]] = [
    (r"GET /(health|openapi\.json|session)|POST /session", None),
    (r"\w+ /(tokens|audit|backup).*", Role.ADMIN),
    (rf"POST /bench/stop|DELETE /session|{_QUESTIONS}", Role.VIEWER),
]


def needed_role(method: str, path: str) -> Role | None:
    """None for what anyone may ask, which includes the web page's own files."""
    if not path.startswith(PREFIX):
        return None
    for pattern, role in _EXCEPTIONS:
        if re.fullmatch(pattern, action(method, path), re.DOTALL):
            return role
    return Role.VIEWER if method in _READING else Role.OPERATOR


def changes_state(method: str, path: str) -> bool:
    return method not in _READING and not re.fullmatch(_QUESTIONS, action(method, path))


def action(method: str, path: str) -> str:
    return f"{method} {path.removeprefix(PREFIX)}"
