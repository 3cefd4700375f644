"""Tables of results, as runs."""

import openpyxl
import pytest

from labctl.api.server import daemon
from labctl.client import Client
from labctl.domain.errors import InputError
from labctl.domain.requests import TableImport, TrainingRequest
from labctl.home import Home
from labctl.operations.imports import results
from labctl.operations.imports.replacement import check_replaced, settle_replacement
from labctl.operations.large_uploads import read_table_upload
from tests.service.result_tables import HEADER, imported, rows, table


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with daemon(home := Home.at(tmp_path_factory.mktemp("imports")), None, "127.0.0.1", 0), Client.find(home) as client:
        yield client


def test_the_same_rows_are_one_run_however_they_were_saved(client, tmp_path):
    run = imported(client, table(tmp_path, lines := rows([0, 7.5])))
    points = client.points(run.id)
    assert [(p.delta_f_hz / 1e6, p.overlap_hz / 1e6, p.isr_db, p.qf) for p in points] == [line[1:] for line in lines]
    assert (points[0].signal, points[-1].signal, points[0].frequency_hz) == ("cw", "noise", 8.6e9)
    german = ["Messung 3", "", "Signal;Δf [GHz];Overlap [MHz];ISR [dB];Qf (%)"]
    german += [f"{['CW', 'Noise'][c]};{f / 1e3};{o};{i};{q * 100:.2f}".replace(".", ",") for c, f, o, i, q in lines]
    (tmp_path / "german.csv").write_text("\r\n".join(german), "utf-8-sig")
    book = openpyxl.Workbook()
    for line in [["Results"], [], HEADER.split(","), *lines[::-1]]:
        book.active.append(line)
    book.save(tmp_path / "book.xlsx")
    client.save_export(run.id, tmp_path / "export.csv")
    headless = table(tmp_path, lines, "", "bare.csv")
    again = [imported(client, tmp_path / name) for name in ("german.csv", "book.xlsx", "export.csv")]
    again.append(imported(client, headless, columns=HEADER.split(",")))
    assert [other.id for other in again] == [run.id] * 4
    assert len(client.points(run.id)) == len(lines)


def test_the_three_metrics_give_qf(client, tmp_path):
    path = table(
        tmp_path,
        [("cw", "9 GHz", 3, 0.9, 0.6, 22.5, "a", "b")],
        "signal,frequency,isr_db,PCC,SSIM,PSNR (dB),Note,Remarks",
    )
    [point] = client.points((run := imported(client, path)).id)
    assert (point.qf, run.scoring_profile, point.note) == (pytest.approx((0.9 + 0.6 + 0.5) / 3), "default", "a; b")
    failed = client.wait(client.train(TrainingRequest(runs=[run.id])))
    assert "at least 20 different settings" in failed.message
    assert client.run(run.id).status == "finished"


@pytest.mark.parametrize(
    ("header", "last", "message"),
    [
        (HEADER, (0, 0, 0, 5, 45), r"line 3: qf: 45 is not within 0 to 1; if it is a percentage"),
        (HEADER, (0, 0, 0, 5, ""), "line 3: qf: is empty"),
        (HEADER, (7, 0, 0, 5, 0.5), "line 3: signal"),
        (HEADER, (1, 0, 5000, 5, 0.5), "line 3: overlap"),
        ("I,delta_f (GHz),overlap (MHz),ISR,Qf", (0, 9100, 0, 5, 0.5), "line 3: frequency: is far from the rest"),
        ("I,delta_f (MHz),bandwidth (GHz),ISR,Qf", (1, 0, 100, 5, 0.5), "line 3: bandwidth: reaches below"),
        ("I,delta_f,overlap (MHz),ISR,Qf", (0, 100, 0, 5, 0.5), "delta_f: 100 has no unit"),
        ("I,delta_f (MHz),overlap (MHz),ISR,score", (0, 0, 0, 5, 0.5), "has no column qf"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(client, tmp_path, header, last, message):
    before = len(client.runs())
    with pytest.raises(InputError, match=message):
        client.import_results(table(tmp_path, [(0, 0, 0, 0, 0.9), last], header))
    assert len(client.runs()) == before


def test_a_table_is_the_same_with_a_spreadsheets_digits_and_another_with_notes(client, tmp_path):
    lines = [(*line[:4], line[4] / 3) for line in rows([0, 7.5])]
    first, rounded = (
        table(tmp_path, [(*line[:4], f"{line[4]:.{n}g}") for line in lines], name=f"{n}.csv") for n in (17, 15)
    )
    assert (run := imported(client, first)).id == imported(client, rounded).id
    noted = imported(client, table(tmp_path, [(*line, "fan on") for line in lines], HEADER + ",note"))
    assert noted.id != run.id and client.points(noted.id)[0].note == "fan on"


def test_an_export_of_autoscaled_images_is_still_known_for_one(client, tmp_path):
    run = imported(client, table(tmp_path, [(0, 0, 0, 1, 0.4, "TRUE")], HEADER + ",autoscaled"))
    assert ["autoscaled, so" in warning for warning in run.warnings] == [True]


def uploaded(store, text, encoded_as="utf-8", **fields):
    return TableImport(table=store.artefacts.put([text.encode(encoded_as)]), source="a.csv", **fields)


def test_a_table_in_another_encoding_is_refused_until_that_is_stated(store):
    text = f"{HEADER},note\n0,0,0,1,0.4,暗室测试\n"
    with pytest.raises(InputError, match=r"a.csv: is not UTF-8 text.*--encoding"):
        results.plan(store, uploaded(store, text, "gbk"))
    with pytest.raises(ValueError, match="'ansi' is not known"):
        uploaded(store, text, encoding="ansi")
    requests = uploaded(store, text), uploaded(store, text, "gbk", encoding="GBK"), uploaded(store, text, "utf-16")
    assert len({results.plan(store, request).inputs["rows"] for request in requests}) == 1


def test_an_import_replaces_another_only_when_it_says_so(store, tmp_path):
    def version(qf, **fields):
        lines = rows([0])
        text = table(tmp_path, [(*lines[0][:4], qf), *lines[1:]]).read_text()
        check_replaced(store, new := results.plan(store, uploaded(store, text, **fields)))
        results.commit(store, run := store.runs.detail(store.runs.add(new)))
        settle_replacement(store, run)
        return store.runs.get(run.id)

    first, second = version(0.1), version(0.2)
    assert store.runs.like(second.id) == [first.id, second.id]
    assert [f"--replaces {first.id}" in warning for warning in second.warnings] == [True]
    third = version(0.3, replaces=[first.id, second.id])
    assert store.runs.like(third.id) == [third.id] and not third.warnings
    for run_id, cause in ((third.id, "these very rows"), (9999, "replaces: there is no run 9999")):
        with pytest.raises(InputError, match=cause):
            version(0.3, replaces=[run_id])


def test_rows_that_were_imported_before_can_replace_a_run_too(client, tmp_path):
    wrong = imported(client, table(tmp_path, [(0, 0, 0, 1, 0.4, "TRUE")], HEADER + ",autoscaled"))
    right = imported(client, path := table(tmp_path, rows([0, 7.5])))
    assert imported(client, path, replaces=[wrong.id]).id == right.id
    assert client.run(wrong.id).excluded and not client.run(right.id).excluded


def test_a_large_table_is_read_outside_the_service_to_the_same_run_or_refusal(store, monkeypatch):
    run = results.plan(store, request := uploaded(store, f"{HEADER}\n0,0,0,5,0.45\n"))
    monkeypatch.setattr("labctl.operations.large_uploads.LARGE_TABLE_BYTES", 0)
    monkeypatch.delattr(results, "read_upload")  # so this process cannot read it
    sent = read_table_upload(store, results.plan, request)
    assert (sent.submission, sent.inputs, sent.points_total, sent.origin) == (run.submission, run.inputs, 1, run.origin)
    with pytest.raises(InputError, match="line 2: qf: 45 is not within"):
        read_table_upload(store, results.plan, uploaded(store, f"{HEADER}\n0,0,0,5,45\n"))
