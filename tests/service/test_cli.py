import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from labctl.sar.profile import RadarProfile
from tests.rig import CW, ROOT, eventually, labctl, start, write_campaign
from tests.sar.direct_echo import direct_echo


def test_the_demo_does_the_main_job_in_its_own_home(tmp_path):
    result = labctl(tmp_path / "unused", "demo", "--out", tmp_path / "demo", LABCTL_URL="not even an address")
    assert result["points"] == 147
    assert result["model"]["r2"] > 0.95
    assert (tmp_path / "demo" / "report.html").read_text("utf-8").count('src="data:image/png') == 13
    assert result["report"] == str(tmp_path / "demo" / "report.html")
    assert not (tmp_path / "unused").exists()


def test_the_readmes_walk_from_campaign_to_predicted_table(tmp_path):
    run = labctl(tmp_path, "run", ROOT / "examples" / "quick.toml", "--sim")
    assert (run["id"], run["status"], run["model"]) == (1, "finished", 1)
    model = labctl(tmp_path, "train", "--run", 1, "--population", 3, "--iterations", 1)
    assert model["model"] == 2 and model["r2"] > 0.9
    assert [listed["model"] for listed in labctl(tmp_path, "models")] == [1, 2]
    labctl(tmp_path, "export", 1, "-o", tmp_path / "points.csv")
    labctl(tmp_path, "predict", "--table", tmp_path / "points.csv", "-o", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 70
    assert np.median([abs(float(row["qf"]) - float(row["qf_predicted"])) for row in rows]) < 0.01
    assert all(0 <= float(row["qf_low"]) <= float(row["qf_predicted"]) <= float(row["qf_high"]) <= 1 for row in rows)
    one = labctl(tmp_path, "predict", "--signal", "cw", "--frequency", "8.4 GHz", "--isr-db", -10)
    assert one["qf_predicted"] == float(rows[0]["qf_predicted"])
    labctl(tmp_path, "image", 1, "-o", tmp_path / "clean.npy")
    labctl(tmp_path, "image", 1, "--point", 18, "-o", tmp_path / "point.npy")
    assert labctl(tmp_path, "score", tmp_path / "clean.npy", tmp_path / "point.npy")["qf"] == float(rows[18]["qf"])


def test_another_computer_runs_a_campaign_on_a_daemon_with_a_separate_simulator(tmp_path):
    bench, home, elsewhere = tmp_path / "bench.toml", tmp_path / "daemon", tmp_path / "elsewhere"
    processes = [start(home, "sim", "--write-bench", bench)]
    try:
        eventually(bench.exists)
        processes.insert(0, start(home, "serve", "--bench", bench, "--port", 0))
        url, token = json.loads(processes[0].stdout.readline())["url"], labctl(home, "token")["token"]
        assert "token" in labctl(elsewhere, "runs", exits=1, LABCTL_URL=url)["error"]
        run = labctl(elsewhere, "run", write_campaign(tmp_path), "--bench", bench, LABCTL_URL=url, LABCTL_TOKEN=token)
        assert labctl(home, "show", run["id"])["status"] == "finished"
        assert not (elsewhere / "labctl.db").exists()
        assert os.name != "posix" or (home / "token").stat().st_mode & 0o077 == 0
    finally:
        for process in processes:
            process.terminate()
            process.communicate(timeout=60)


def test_focus_puts_a_target_where_it_is(tmp_path):
    radar = ROOT / "examples" / "small_radar.toml"
    np.save(tmp_path / "raw.npy", direct_echo(RadarProfile.read(radar), (301, 1501), [(20, -35, 1)]))
    labctl(tmp_path, "focus", tmp_path / "raw.npy", "--radar", radar, "-o", tmp_path / "image.npy")
    image = np.abs(np.load(tmp_path / "image.npy"))
    assert (image.shape, np.unravel_index(image.argmax(), image.shape)) == ((301, 1501), (170, 715))


def test_score_gives_one_answer_for_amplitude_and_decibels_and_uses_grey_as_it_is(tmp_path):
    clean, noise = np.random.default_rng(0).rayleigh(0.1, (2, 40, 40))
    for name, image in (("a", clean), ("b", clean + 10 * noise**2)):
        np.save(tmp_path / f"{name}.npy", image)
        np.save(tmp_path / f"{name}_db.npy", 20 * np.log10(image))
    amplitude, decibels = (
        labctl(tmp_path, "score", tmp_path / f"a{x}.npy", tmp_path / f"b{x}.npy") for x in ("", "_db")
    )
    assert decibels == pytest.approx(amplitude, abs=1e-3)
    grey = (clean * 200).astype(np.uint8)
    Image.fromarray(grey).save(tmp_path / "a.png")
    Image.fromarray(grey + 5).convert("RGB").save(tmp_path / "b.png")
    assert labctl(tmp_path, "score", tmp_path / "a.png", tmp_path / "b.png")["psnr_db"] == pytest.approx(
        20 * np.log10(51)
    )
    assert "cannot be compared" in labctl(tmp_path, "score", tmp_path / "a.png", tmp_path / "b.npy", exits=1)["error"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run campaign.toml --sim", "campaign.toml: sweep[1].frequency"),
        ("run campaign.toml", "give --sim or --bench"),
        ("run campaign.toml --bench absent.toml", "absent.toml: No such file"),
        ("export 7 -o points.csv", "no run 7"),
        ("export 7 -o points.doc", "must end in .csv"),
        ("train", "no points"),
        ("predict --signal cw --frequency 9e9 --isr-db 0", "no model yet"),
        ("predict --signal cw --delta-f 600 --isr-db 0", "give its unit"),
        ("run absent.toml --sim", "absent.toml: No such file"),
        ("score campaign.toml campaign.toml", "not a PNG"),
        ("focus campaign.toml -o image.npy", "NPY"),
        ("sim --write-bench campaign.toml", "will not be overwritten"),
    ],
)
def test_bad_input_gives_a_message_and_touches_no_file(tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    write_campaign(tmp_path, CW | {"frequency": "9 GHs"})
    (tmp_path / "points.csv").write_text("precious")
    assert words in labctl(tmp_path / "home", *arguments.split(), exits=1)["error"]
    assert (tmp_path / "points.csv").read_text() == "precious"


def test_wrong_arguments_give_one_json_value_that_names_the_cause(tmp_path):
    assert "'ID'" in labctl(tmp_path, "export", "first", exits=2)["error"]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = (
        "import sys, labctl.cli.main; print(*{'numpy', 'fastapi', 'sqlalchemy', 'httpx', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.skipif(sys.platform == "win32", reason="TZ is a POSIX setting")
def test_a_schedule_is_not_put_in_utc_when_the_computers_zone_has_no_name(tmp_path):
    given = "schedule", "add", write_campaign(tmp_path), "--sim", "--at", "2999-03-11 02:30"
    assert "--timezone" in labctl(tmp_path, *given, exits=1, TZ="JST-9")["error"]
