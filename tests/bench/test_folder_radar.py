import io
import json
import os
import threading
import time

import numpy as np
import pytest
from PIL import Image

from drivers.errors import InstrumentError, SignalError
from labctl.bench.folder_radar import REQUEST_FILE, FolderRadar
from tests.rig import eventually

TAG = 1234567


def png(value):
    Image.fromarray(np.random.default_rng(0).integers(value, value + 9, (40, 40), np.uint8)).save(
        f := io.BytesIO(), "PNG"
    )
    return f.getvalue()


def capture(folder, *steps, radar=None, wait_s=5, tag=TAG, **options):
    """Returns the darkest pixel. Once the request is there, each step writes a file."""
    radar = radar or FolderRadar(str(folder), 0, **{"serial": "1", "quiet": "10 ms", "skip": "0"} | options)
    (request := folder / REQUEST_FILE).unlink(missing_ok=True)

    def software():
        assert int(json.loads(eventually(lambda: request.exists() and request.read_text()))["tag"]) == tag
        for name, content, *times in steps:
            (folder / name).write_bytes(content)
            if times:
                os.utime(folder / name, (times[0], times[0]))
            time.sleep(0.06)

    (thread := threading.Thread(target=software)).start()
    try:
        return radar.fetch().min() if radar.acquire(tag, wait_s) else None
    finally:
        thread.join()


def test_a_file_from_before_the_request_is_never_taken_however_it_arrives(tmp_path):
    (tmp_path / "old.png").write_bytes(png(10))
    (tmp_path / "slow.png").write_bytes(png(20)[:300])
    steps = ("slow.png", png(20)), ("copied.png", png(30), time.time() - 60), ("new.png", png(40))
    assert capture(tmp_path, *steps) == 40


def test_a_half_written_file_is_waited_for_and_other_files_are_ignored(tmp_path):
    others = [(name, png(10)) for name in ("a.png.tmp", ".a.png", "thumb.png")]
    assert capture(tmp_path, *others, ("s1.PNG", png(50)[:300]), ("s1.PNG", png(50)), pattern="s*") == 50


def test_one_name_may_be_overwritten(tmp_path):
    assert [capture(tmp_path, ("latest.png", png(value))) for value in (10, 20)] == [10, 20]


def test_a_free_running_radars_first_image_is_skipped_unless_it_bears_the_tag(tmp_path):
    assert capture(tmp_path, ("1.png", png(10)), ("2.png", png(20)), skip="1") == 20
    assert capture(tmp_path, (f"{TAG:019d}.png", png(30)), skip="1") == 30
    with pytest.raises(SignalError, match="skip = 0"):
        capture(tmp_path, ("3.png", png(10)), skip="1", wait_s=0.5)


def test_nothing_is_no_image_and_its_late_file_is_not_the_next_ones(tmp_path):
    radar = FolderRadar(str(tmp_path), 0, serial="1", quiet="10 ms", skip="0")
    assert capture(tmp_path, radar=radar, wait_s=0.1) is None
    assert capture(tmp_path, (f"{TAG:019d}.png", png(10)), ("b.png", png(20)), radar=radar, tag=5) == 20


def test_a_file_that_never_becomes_an_image_and_a_missing_folder_are_bench_faults(tmp_path):
    with pytest.raises(SignalError, match=r"cut\.png, which was never finished"):
        capture(tmp_path, ("cut.png", png(10)[:300]), wait_s=1)
    with pytest.raises(InstrumentError, match="cannot be used"):
        FolderRadar(str(tmp_path / "unmounted"), 0, serial="1").acquire(TAG, 1)


def test_the_first_image_decides_that_all_are_in_decibels(tmp_path):
    radar, amplitudes = FolderRadar(str(tmp_path), 0, serial="1", quiet="10 ms", skip="0"), []
    for level_db in (-20, 20):
        np.save(file := io.BytesIO(), np.full((20, 20), level_db, np.float32))
        amplitudes.append(capture(tmp_path, (f"{level_db}.npy", file.getvalue()), radar=radar))
    assert amplitudes == pytest.approx([0.1, 10])


def test_two_files_to_a_capture_are_refused_until_a_pattern_picks_one(tmp_path):
    steps = [(f"{kind}{number}.png", png(10 * number)) for number in (1, 2) for kind in ("image", "quicklook")]
    with pytest.raises(SignalError, match="set the option pattern"):
        capture(tmp_path, *steps[:2], skip="1", quiet="1 s")
    assert capture(tmp_path, *steps, skip="1", pattern="image*") == 20
