"""Getting results out, and images in, through the pytest fixture and the notebook client that users have."""

from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from scipy.io import loadmat

from labctl.domain.errors import ConflictError, InputError, NotFoundError
from labctl.domain.requests import Rescoring, TrainingRequest
from tests.rig import CW, NOISE, SMALL_RADAR, fields, labctl, remote, write_campaign

GRID = {"frequency": np.array([8.8e9, 9e9, 9.2e9]), "isr_db": range(-5, 20, 5)}
NOTES = ['=HYPERLINK("x")', "{=1+1}", "+49 30 é☃", "mailto:nobody"]


@pytest.fixture(scope="module")
def run(lab):
    run = lab.sweep(fields(CW | GRID, NOISE | GRID))
    for index, note in enumerate(NOTES):
        lab.annotate(run.id, index, note)
    return run


def test_a_notebook_gets_a_dataframe_and_images(lab, run):
    frame = lab.dataframe(run)
    assert frame.qf.tolist() == [point.qf for point in lab.points(run.id)]
    assert (frame.shape[0], str(frame.captured_at.dt.tz)) == (30, "UTC")
    assert lab.image(run, frame.qf.idxmin()).mean() > 1.5 * lab.image(run).mean()
    assert lab.picture(run, 0).size == (64, 64)


def test_points_are_filtered_and_paged(lab, run):
    frame, wanted = lab.dataframe(run), {"signal": "noise", "min_frequency_hz": 9e9, "max_isr_db": 10, "max_qf": 0.8}
    expected = frame.query("signal == 'noise' and frequency_hz >= 9e9 and isr_db <= 10 and qf <= 0.8").index.tolist()
    assert 2 < len(expected) < 10
    assert (
        [point.index for point in lab.points(run.id, **wanted)]
        == lab.dataframe(run, **wanted).index.tolist()
        == expected
    )
    page = lab._http.get(f"/runs/{run.id}/points", first=expected[0] + 1, limit=2, **wanted)
    assert [point["index"] for point in page] == expected[1:3]


def test_every_export_has_the_same_numbers_and_keeps_text_as_text(lab, run, tmp_path):
    for form in ("csv", "parquet", "xlsx", "mat"):
        lab.save_export(run.id, tmp_path / f"points.{form}")
    header, *rows = openpyxl.load_workbook(tmp_path / "points.xlsx").active.rows
    cells = {title.value: [row[k] for row in rows] for k, title in enumerate(header)}
    matlab = loadmat(tmp_path / "points.mat", simplify_cells=True)["points"]
    parquet, text = pd.read_parquet(tmp_path / "points.parquet"), pd.read_csv(tmp_path / "points.csv")
    assert list(cells) == list(matlab) == list(parquet) == list(text)
    for qf in ([cell.value for cell in cells["qf"]], matlab["qf"], parquet.qf, text.qf):
        assert list(qf) == pytest.approx([point.qf for point in lab.points(run.id)], abs=1e-14)
    assert [cell.value for cell in cells["note"][:4]] == list(matlab["note"][:4]) == list(parquet.note[:4]) == NOTES
    assert {(cell.data_type, cell.hyperlink) for cell in cells["note"][:4]} == {("s", None)}
    assert text.note[0] == "'" + NOTES[0]


def test_rescoring_adds_scores_and_changes_none(lab, run):
    before = lab.points(run.id)
    with pytest.raises(NotFoundError, match="rescore it first"):
        lab.points(run.id, profile="psnr")
    for _ in range(2):
        lab.rescore(run.id, Rescoring(name="psnr", bounds={"psnr_db": (0, 100)}))
    lab.rescore(run.id, Rescoring(name="as-paper"))
    assert [p.qf for p in lab.points(run.id, profile="psnr")] == pytest.approx([p.psnr_db / 100 for p in before])
    assert lab.dataframe(run, profile="as-paper").qf.equals(lab.dataframe(run, profile="paper").qf)
    assert lab.points(run.id) == before
    with pytest.raises(InputError, match="never above 1"):
        lab.rescore(run.id, Rescoring(name="percent", bounds={"ssim": (50, 100)}))
    with pytest.raises(ConflictError, match="other bounds"):
        lab.rescore(run.id, Rescoring(name="psnr", bounds={"psnr_db": (0, 50)}))


def test_images_from_elsewhere_score_as_they_did_on_the_bench_and_import_once(lab, run, tmp_path):
    (tmp_path / "shots").mkdir()
    lines, points = ["Trial 4", "File;Signal;Δf (MHz);Overlap (MHz);ISR (dB);Comment"], lab.points(run.id)
    for p in points:
        np.save(tmp_path / "shots" / f"{p.index}.npy", lab.image(run, p.index))
        lines.append(f"shots\\{p.index}.npy;{p.signal.upper()};{p.delta_f_hz / 1e6};{p.overlap_hz / 1e6};{p.isr_db};x")
    np.save(tmp_path / "clean.npy", lab.image(run))
    (table := tmp_path / "settings.csv").write_text("\r\n".join(lines), "utf-8-sig")
    command = "import", table, "--reference", tmp_path / "clean.npy", "--no-retrain"
    imported = labctl(tmp_path / "another computer", *command, **remote(lab))
    shared = {"signal", "frequency_hz", "overlap_hz", "isr_db", "qf"}
    assert [p.model_dump(include=shared) for p in lab.points(imported["id"])] == [
        p.model_dump(include=shared) for p in points
    ]
    assert (imported["origin"], lab.import_images(table, tmp_path / "clean.npy").id) == ("imported", imported["id"])
    model = lab.wait(lab.train(TrainingRequest(runs=[imported["id"]], population=3, iterations=1))).model
    assert lab.model(model).origins == ["imported"]
    lab.save_report(imported["id"], tmp_path / "report.html")
    assert "The worst" in (tmp_path / "report.html").read_text("utf-8")


def test_one_bad_image_imports_nothing_and_is_named_by_its_line(lab, tmp_path):
    for name, size in (("clean", 32), ("a", 32), ("b", 40)):
        Image.fromarray(np.random.default_rng(size).integers(256, size=(size, size), dtype="u1")).save(
            tmp_path / f"{name}.png"
        )
    (table := tmp_path / "t.csv").write_text("image,signal,frequency_hz,isr_db\na.png,cw,9e9,0\nb.png,cw,9e9,1\n")
    failed = lab.wait(lab.import_images(table, tmp_path / "clean.png"))
    assert (failed.status, failed.points_done, failed.message[:14]) == ("failed", 0, "t.csv, line 3:")
    for row, words in (("cw,5.4e9,0", "near the default radar"), ("cw,9e9,1e9", "within 150 dB")):
        (other := tmp_path / "other.csv").write_text(f"image,signal,frequency_hz,isr_db\na.png,{row}")
        with pytest.raises(InputError, match=words):
            lab.import_images(other, tmp_path / "clean.png")
    other.write_text("image,signal,frequency_hz,bandwidth_hz,isr_db,Ramp (us)\na.png,lfm,9e9,1e8,0,5")
    warnings = lab.wait(lab.import_images(other, tmp_path / "clean.png", retrain=False)).warnings
    assert "Ramp (us)" in warnings[0] and "no period" in warnings[1]
    (tmp_path / "b.png").unlink()
    with pytest.raises(InputError, match=r"line 3: image: there is no file 'b\.png'"):
        lab.import_images(table, tmp_path / "clean.png")


@pytest.mark.parametrize(("min_qf", "code", "tag"), [(0.2, 0, "system-out"), (0.95, 3, "failure"), (1, 4, "error")])
def test_a_verdict_has_its_own_exit_code_and_junit_file(lab, tmp_path, min_qf, code, tag):
    campaign = write_campaign(tmp_path, limit=[{"min_qf": min_qf}])
    result = labctl(tmp_path, "run", campaign, "--junit", tmp_path / "junit.xml", exits=code, **remote(lab))
    assert ElementTree.parse(tmp_path / "junit.xml").getroot()[0][1][0].tag == tag
    assert result["verdict"] == lab.run(result["id"]).verdict
    lab.save_report(result["id"], tmp_path / "report.html")
    assert f'class="badge {result["verdict"]}"' in (tmp_path / "report.html").read_text("utf-8")


def test_a_campaign_can_be_sent_as_text_or_saved_with_its_files(lab, tmp_path):
    (tmp_path / "radar.toml").write_text("".join(f"{key} = {value!r}\n" for key, value in SMALL_RADAR.items()))
    saved = lab.save_campaign(write_campaign(tmp_path, radar="radar.toml"))
    as_text = lab._http.post("/runs", {"campaign": write_campaign(tmp_path).read_text()})
    by_id = lab.wait(lab.submit(saved.id))
    assert lab.points(by_id.id)[0].qf == lab.points(as_text["id"])[0].qf
