"""Input past each limit of docs/limits.md, given to commands and a daemon whose memory and time are capped."""

import json
import resource
import struct
import subprocess
import time
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.harness import command, daemon, environment
from labctl.client import Client
from labctl.home import Home

CAP_BYTES, CAP_S = 2**30, 60  # for each process; the time only keeps a slip from hanging the trial
_CW = 'signal = "cw"\nfrequency = "9 GHz"\nisr_db = 0\n'
_WIDE = "signal,frequency_hz,isr_db,qf"


@dataclass(frozen=True)
class Refusal:
    case: str
    expected: str  # the limit, as the message has to name it
    message: str
    seconds: float


def measure(folder: Path) -> dict[str, float]:
    found = list(refusals(folder))
    wrong = sum(one.expected not in one.message for one in found)
    return {f"refusal of {one.case}": one.seconds for one in found} | {"refusals_that_name_no_limit": wrong}


def refusals(folder: Path) -> Iterator[Refusal]:
    with daemon(home := folder / "home", "--sim") as (process, client):
        _prepare(folder, client)
        for one in (service := psutil.Process(process.pid), *service.children(recursive=True)):
            one.rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        for case, expected, arguments in _commands(folder):
            start = time.perf_counter()
            done = subprocess.run(
                command(*arguments),
                env=environment(home),
                capture_output=True,
                text=True,
                timeout=CAP_S,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES)),
            )
            yield Refusal(case, expected, done.stderr * bool(done.returncode), time.perf_counter() - start)
        headers = {"Authorization": f"Bearer {Home(home).token()}", "Content-Type": "application/json"}
        with httpx.Client(base_url=f"{client.url}/api/v1/", headers=headers, trust_env=False, timeout=CAP_S) as http:
            for case, expected, route, body in _requests():
                content, start = json.dumps(body), time.perf_counter()
                reply = http.post(route, content=content)
                yield Refusal(case, expected, reply.text * reply.is_client_error, time.perf_counter() - start)


def _prepare(folder: Path, client: Client) -> None:
    """Run 1 has a model, run 2 is too large for a comparison, and run 3 for a sheet."""
    for count, retrain in ((60, True), (50_001, False)):
        rows = "".join(f"cw,{9e9 + k // 10 * 1e5},{k % 10},{1 - k % 10 / 10}\n" for k in range(count))
        (table := folder / "results.csv").write_text(f"{_WIDE}\n{rows}")
        if training := client.wait(client.import_results(table, retrain=retrain)).training:
            client.wait(client.training(training))
    (table := folder / "cut.csv").write_text("freq_ghz,phi,db\n" + "".join(f"9,{k / 10**4},1\n" for k in range(2**20)))
    client.wait(client.rcs.import_sweeps(table))


def _requests() -> Iterator[tuple[str, str, str, object]]:
    query = {"signal": "cw", "frequency_hz": 9e9, "isr_db": 0}
    yield "a request", "64 MiB", "runs", {"campaign": " " * 2**26}
    yield "a campaign's text", "16 MiB", "runs", {"campaign": f"[[sweep]]\n{_CW}" * 2**20}
    yield "queries", "100000", "predictions", {"queries": [query] * 10**6}


def _commands(folder: Path) -> Iterator[tuple[str, str, tuple[object, ...]]]:
    def file(name: str, content: str | bytes = b"", size: int = 0) -> Path:
        """With a size, the rest is zeros that take no room on the disk."""
        with (folder / name).open("wb") as opened:
            opened.write(content.encode() if isinstance(content, str) else content)
            opened.truncate(max(size, opened.tell()))
        return folder / name

    def run(head: str = "", sweep: str = _CW) -> tuple[object, ...]:
        return "run", file("campaign.toml", f"{head}\n[[sweep]]\n{sweep}")

    fine, out = "{ start = 8e9, stop = 9e9, step = 1e4 }", folder / "out.csv"
    file("huge.png", size=2**31 + 1)
    yield "an upload", "2048 MiB", run('scene = "huge.png"')
    yield "a campaign file", "16 MiB", ("run", file("huge.toml", size=2**30))
    yield "a radar file", "16 MiB", ("import", file("small.csv", _WIDE), "--radar", folder / "huge.toml")
    yield "a bench file", "16 MiB", (*run(), "--bench", folder / "huge.toml")
    yield "a name", "200 characters", run(f'name = "{"n" * 201}"')
    yield "a note", "2000 characters", ("annotate", 1, 0, "n" * 2001)
    yield "points", "200,000", run(sweep=f'signal = "cw"\nfrequency = {fine}\nisr_db = {list(range(100))}')
    searched = 'signal = "cw"\nfrequency = { start = 8e9, stop = 9e9, step = 2e4 }\nisr_db = [-99, 99]'
    yield "a search's levels", "200,000", run('planner = "threshold"\nthreshold = { qf = 0.5 }', searched)
    widths = "bandwidth = { start = 1e6, stop = 1e8, step = 1e3 }"
    yield "waveforms", "1,000", run(sweep=_CW.replace("cw", "noise") + widths)
    yield "repeats", "1000", run("repeats = 1001")
    yield "an ISR", "150 dB", run(sweep=_CW.replace("= 0", "= 151"))
    yield "a capture", "268,435,456", run('radar = { range = "900 km", image_rows = 4096, image_columns = 4096 }')
    yield "a waveform", "1,677,722", run(sweep=_CW.replace("cw", "lfm") + 'bandwidth = "1 GHz"\nperiod = "1 s"')

    header = b"IHDR" + struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    chunks = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in (header, b"IDAT", b"IEND"))
    picture = file("wide.png", b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    np.lib.format.open_memmap(array := folder / "wide.npy", "w+", np.complex64, (30_000, 30_000))
    yield "a scene", "500,000,000", run('scene = "wide.png"')
    yield "a picture", "500,000,000", ("score", picture, picture)
    yield "an array", "500,000,000", ("score", array, array)
    yield "a raw block", "268,435,456", ("focus", array, "-o", folder / "image.npy")

    with (
        zipfile.ZipFile(book := folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed,
        packed.open("xl/worksheets/sheet1.xml", "w") as sheet,
    ):
        sheet.writelines([bytes(2**20)] * 513)
    rows = file("long.csv", f"{_WIDE},image\n" + "cw,9e9,0,1,a.png\n" * 3 * 10**6)
    yield "a table", "64 MiB", ("import", file("huge.csv", _WIDE, 2**26 + 1))
    yield "a line", "1 MiB", ("import", file("wide.csv", _WIDE + ",more" * 10**7))
    yield "columns", "500 columns", ("import", file("wide.csv", _WIDE + ",more" * 497))
    yield "a workbook", "512 MiB", ("import", book)
    yield "rows to predict", "500,000", ("predict", "--table", rows, "-o", out)
    yield "rows of results", "200,000", ("import", rows)
    yield "rows of images", "100,000", ("import", rows, "--reference", picture)
    yield "a comparison", "50,000", ("compare", "--run", 2, "-o", folder / "out.html")
    for form in ("xlsx", "mat"):
        yield f"an export to {form.upper()}", "1,048,575", ("export", 3, "-o", folder / f"out.{form}")

    losses = file("losses.csv", size=2**25 + 1)
    yield "a loss file", "32 MiB", ("bench", "calibrate", "--from", losses, "--table", "echo")
    yield "a calibration", "2001", ("bench", "calibrate", "--yes", "--step", "1 Hz")
    yield "RCS sweeps", "100,000", ("rcs", "solve", "plate", "--frequency", "9GHz,10GHz", "--phi", "0:180:0.001")
    yield (
        "RCS samples",
        "20,000,000",
        ("rcs", "solve", "plate", "--frequency", "9GHz:10GHz:0.1MHz", "--phi", "0:90:0.01"),
    )
    blocks = "".join(f"#Parameters = {{phi={k / 1000}}}\nfreq_ghz,re,im\n9,1,0\n" for k in range(100_001))
    yield "RCS blocks", "100,000 blocks", ("rcs", "import", file("blocks.txt", blocks))
    vna = 'kind = "rcs"\nvna = { start = "8 GHz", stop = "9 GHz", points = 100002 }'
    yield "an analyser's sweep", "100001", ("run", file("rcs.toml", vna))
