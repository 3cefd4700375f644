"""Ways in which a stored file goes wrong, and a service in this process with which to look at the result."""

import contextlib
import json

from typer.testing import CliRunner

from labctl.api.server import temporary
from labctl.cli.main import app
from labctl.client import Client

HARMS = ("flipped", "removed", "cut", "zeroed")


def harm(path, how, share=0.5):
    """`share` is how far into the file. A flipped byte has its top bit changed, which no text survives."""
    content = bytearray(path.read_bytes())
    place = int(share * len(content))
    path.unlink()
    if how == "flipped":
        content = content or bytearray(1)
        content[place] ^= 0x80
    if how != "removed":
        path.write_bytes({"flipped": content, "cut": content[:place], "zeroed": bytes(len(content))}[how])


@contextlib.contextmanager
def served(home, bench=None):
    with temporary(home, bench) as (url, token), Client(url, token, temporary=True) as client:
        yield client


def command(home, *arguments, exits=0):
    """The JSON of a command that runs in this process."""
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], env={"LABCTL_HOME": str(home)})
    assert result.exit_code == exits, result.exception
    return json.loads(result.stdout)
