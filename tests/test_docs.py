"""The manual's commands work as they are printed, and its links lead somewhere."""

import re
import shlex
import shutil

import numpy as np
import openpyxl
import pytest
import skrf
from PIL import Image
from typer.main import get_command

from labctl.api.server import daemon
from labctl.cli.main import app
from labctl.home import Home
from tests.rig import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# These take minutes, or have a file that only the reader has. Other tests run them on smaller inputs.
ONLY_PARSED = ("compare --paper", "hull.stl")


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", PAGES[page].read_text("utf-8"), re.DOTALL)
    return [line for block in blocks for line in block.splitlines() if line.startswith("labctl ")]


def arguments(line):
    return shlex.split(line, comments=True)[1:]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_has_the_options_that_are_shown(page):
    for line in commands(page):
        command, rest = get_command(app), arguments(line)
        while hasattr(command, "commands") and rest:
            command, rest = command.commands[rest[0]], rest[1:]
        assert command.make_context("labctl", rest).args == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_has_its_page_and_heading(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], name


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The files that the pages speak of, and a daemon."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LABCTL_HOME", str(tmp_path / "home"))
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copy("examples/survey.toml", ".")
    (tmp_path / "signals.csv").write_text("signal,frequency_hz,isr_db\ncw,9e9,1")
    (tmp_path / "results.csv").write_text("signal,frequency_hz,isr_db,qf\ncw,9e9,1,0.5")
    (tmp_path / "settings.csv").write_text("signal,frequency_hz,isr_db,image\ncw,9e9,1,clean.png")
    Image.fromarray(np.random.default_rng(0).integers(256, size=(32, 32), dtype="u1")).save("clean.png")
    (book := openpyxl.Workbook()).active.append([1, -100, 100, 10, 0.4])
    book.save("dataset.xlsx")
    hz = np.linspace(1e9, 7e9, 61)
    for name, size in (("target", 1), ("empty", 0)):
        s = np.multiply.outer(0.3 + size * np.exp(-1j * hz / 3e8), np.ones((2, 2)))
        skrf.Network(f=hz, s=s, f_unit="Hz").write_touchstone(name)
    with daemon(Home.from_environment(), "sim", "127.0.0.1", 0):
        yield


@pytest.mark.parametrize(
    "pages", [("README.md", "predictor.md"), ("rcs.md", "scheduling.md"), ("results.md",)], ids=" ".join
)
def test_the_commands_run_in_the_order_shown(readers_folder, pages):
    for line in (line for page in pages for line in commands(page)):
        if not any(words in line for words in ONLY_PARSED):
            assert not app(arguments(line), standalone_mode=False), line
