"""RCS on the same path as any run: files, the analyser and the solver."""

import csv
import datetime
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from labctl.api.server import daemon
from labctl.campaigns.rcs.points import assess_sweep, commit_sweep, model_of
from labctl.cluster import ClusterError
from labctl.domain.errors import ConflictError, InputError, LabctlError, NotFoundError
from labctl.domain.quantities import LIGHT_M_S
from labctl.domain.rcs import Processing
from labctl.domain.requests import TrainingRequest
from labctl.home import Home
from labctl.notebook import Lab
from labctl.operations.rcs import extrapolating
from labctl.rcs import extrapolation
from labctl.rcs.sweep import Sweep
from labctl.store.runs import NewRun
from tests.rig import eventually, fields, labctl, remote

HZ = np.linspace(8e9, 10e9, 101)
VNA = {"start": "8 GHz", "stop": "12 GHz", "points": 301}


def echo(hz, phi_deg=0.0):
    """Equation 3, for a flat face at -1 m and a corner that turns with the target."""
    centres = [(2.0, 1, -1.0), (0.7, 0, 1.5 * np.cos(np.radians(phi_deg)))]
    return sum(a * (1j * hz / HZ[0]) ** alpha * np.exp(-4j * np.pi * hz * r / LIGHT_M_S) for a, alpha, r in centres)


def save(path, value, hz=HZ):
    np.savetxt(path, np.c_[hz, value.real, value.imag], delimiter=",", header="frequency_hz,real,imag", comments="")
    return path


@pytest.fixture
def command(lab, tmp_path):
    return lambda *arguments, **options: labctl(tmp_path / "another computer", *arguments, **options, **remote(lab))


@pytest.fixture
def served(tmp_path):
    """Unlike `lab`, it fires schedules."""
    with daemon(home := Home.at(tmp_path), "sim", "127.0.0.1", 0), Lab.find(home) as lab:
        yield lab


def test_a_folder_is_imported_fitted_extrapolated_exported_and_reported(lab, command, tmp_path):
    (folder := tmp_path / "range").mkdir()
    (folder / "cuts").mkdir()
    room, angles = 5 * np.exp(-4j * np.pi * HZ * 3 / LIGHT_M_S), [0, 20, 40, 60]
    for phi in angles:
        save(folder / "cuts" / f"{phi}.csv", echo(HZ, phi) + room)
    (folder / "manifest.csv").write_text(
        "File;Azimuth;Pol\n" + "".join(f"cuts\\{phi}.csv;{phi};vv\n" for phi in angles)
    )
    options = "--background", save(tmp_path / "empty.csv", room), "--calibrated"
    run = command("rcs", "import", folder, *options)
    assert (run["origin"], run["kind"], run["points_done"]) == ("imported", "rcs", 4)
    assert command("rcs", "import", folder / "manifest.csv", *options)["id"] == run["id"]
    assert (network := lab.model(run["model"])).kind == "rcs" and network.active

    for phi, sweep in zip(angles, command("rcs", "fit", run["id"])["sweeps"], strict=True):
        found = [(centre["range_m"], centre["alpha"], centre["amplitude"]) for centre in sweep["centres"]]
        assert np.allclose(found, [(-1, 1, 2), (1.5 * np.cos(np.radians(phi)), 0, 0.7)], atol=1e-4)
        assert (sweep["phi_deg"], sweep["polarization"]) == (phi, "VV")
        assert sweep["unambiguous_range_m"] == pytest.approx(LIGHT_M_S / 4e7)
    assert lab.rcs.centres(run["id"], centre_m=5)[0].centres[0].range_m == pytest.approx(LIGHT_M_S / 4e7 - 1)
    profile = lab.rcs.range_profile(run["id"], 0)
    assert profile.range_m[np.argmax(profile.level_db)] == pytest.approx(-1, abs=0.01)

    for method in ("auto", "gtd", "scm-ann"):
        result = command("rcs", "extrapolate", run["id"], "--method", method, "-o", tmp_path / "beyond.csv")
        assert result["sweeps"][0]["model"] == (network.model if method == "scm-ann" else None)
        beyond = pd.read_csv(tmp_path / "beyond.csv").query("phi_deg == 40")
        assert beyond.frequency_hz.tolist() == pytest.approx(np.linspace(10.02e9, 11e9, 50))
        assert np.allclose(beyond.rcs_dbsm, 20 * np.log10(abs(echo(beyond.frequency_hz.to_numpy(), 40))), atol=0.1)
        assert (beyond.rcs_low_dbsm <= beyond.rcs_high_dbsm).all() and beyond.skilful.all()

    frame = lab.dataframe(run["id"]).loc[2]
    assert np.allclose(frame.real + 1j * frame.imag, echo(HZ, 40)) and frame.calibrated.all()
    lab.save_export(run["id"], tmp_path / "export.csv")
    again = lab.wait(lab.rcs.import_sweeps(tmp_path / "export.csv", retrain=False))
    assert lab.dataframe(again).equals(lab.dataframe(run["id"]))
    lab.annotate(run["id"], 1, "<b>tape</b>")
    lab.save_report(run["id"], tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 1 + 3 * 5 and "&lt;b&gt;tape" in page


def test_what_cannot_be_read_or_fitted_names_its_cause(lab, command, tmp_path):
    (cut := tmp_path / "cut.csv").write_text("frequency (GHz),phi (deg),RCS (dBsm)\n10,0,3\n10,10,-4\n10,20,-9\n")
    run = command("rcs", "import", cut)
    assert run["model"] is None
    assert "needs phase" in command("rcs", "fit", run["id"], exits=1)["error"]
    with pytest.raises(InputError, match=r"sweep 0 \(cut\.csv\).*needs phase"):
        lab.rcs.extrapolate(run["id"], 0)
    assert [(s.rcs_dbsm, s.real) for s in lab.rcs.samples(run["id"], 0)] == [
        (pytest.approx(db), None) for db in (3, -4, -9)
    ]
    assert lab._http.content(f"/runs/{run['id']}/points/0/level.svg").count(b"<svg") == 1
    with pytest.raises(ConflictError, match="is for SAR runs"):
        lab.points(run["id"])

    short = save(tmp_path / "short.csv", echo(HZ[:50]), HZ[:50])
    (junk := tmp_path / "junk.s2p").write_text("no numbers")
    with pytest.raises(InputError, match=r"target\.csv: the background has 50"):
        lab.rcs.import_sweeps(save(tmp_path / "target.csv", echo(HZ)), background=short)
    with pytest.raises(InputError, match=r"junk\.s2p: has no option line"):
        lab.rcs.import_sweeps(junk)
    with pytest.raises(InputError, match="100,002 frequencies, and the limit is 100,001"):
        lab.rcs.solve("plate", frequency={"start": 9e9, "stop": 9e9 + 100_001, "step": 1})
    assert lab.runs()[-1].id == run["id"]
    junk.write_bytes(b"no numbers" * 2**20)  # too large to be read before it is queued
    failed = lab.wait(lab.rcs.import_sweeps(junk))
    assert (failed.status, failed.points_done) == ("failed", 0) and "junk.s2p: has no option line" in failed.message
    with pytest.raises(InputError, match=r"needs a manifest\.csv"):
        lab.rcs.import_sweeps(tmp_path)
    (tmp_path / "manifest.csv").write_text("file,phi\nlost.csv,0")
    with pytest.raises(InputError, match=r"there is no file 'lost\.csv'"):
        lab.rcs.import_sweeps(tmp_path)


def test_a_run_is_extrapolated_in_one_request_as_each_sweep_is_alone(lab, tmp_path):
    tables = [
        np.c_[hz, 0 * hz + phi, echo(hz, phi).real, echo(hz, phi).imag] for phi, hz in enumerate([HZ, HZ[:9]] * 3)
    ]
    np.savetxt(tmp_path / "a.csv", np.vstack(tables), header="frequency_hz phi_deg real imag", comments="")
    run = lab.wait(lab.rcs.import_sweeps(tmp_path / "a.csv", retrain=False))
    alone = [lab.rcs.extrapolate(run, point.index, fraction=0.2) for point in lab.rcs.points(run) if not point.problem]
    assert len(alone) == 3 and list(lab.rcs.extrapolations(run, fraction=0.2)) == alone
    assert list(lab.rcs.extrapolations(run, [4, 2], fraction=0.2)) == alone[1:]
    with pytest.raises(InputError, match=r"sweep 1 \(a\.csv\).*at least 12"):
        next(lab.rcs.extrapolations(run, [0, 1]))
    with pytest.raises(NotFoundError, match="no sweep 6"):
        next(lab.rcs.extrapolations(run, [6]))
    assert lab.rcs.centres(run) == lab.rcs.centres(run.id) and len(lab.rcs.samples(run, 1)) == 9
    assert lab.rcs.range_profile(run, 0) == lab.rcs.range_profile(run.id, 0)


def test_the_figures_and_the_plot_of_an_extrapolation_share_the_work(lab, monkeypatch):
    run = lab.sweep({"kind": "rcs", "vna": VNA | {"points": 21}, "retrain": False})
    monkeypatch.setattr(extrapolation, "blend", blend := Mock(wraps=extrapolation.blend))
    lab.rcs.extrapolate(run, 0)
    assert b"<svg" in lab._http.content(f"/runs/{run.id}/points/0/extrapolation.svg")
    assert blend.call_count == 1


def test_a_failure_among_the_extrapolations_reaches_the_client_after_those_before_it(lab, monkeypatch):
    def failing(work, items):
        yield work(next(iter(items)))
        raise ClusterError("the workers have gone")

    run = lab.sweep({"kind": "rcs", "vna": VNA | {"points": 21}, "repeats": 3, "retrain": False})
    monkeypatch.setattr(extrapolating, "on_cores", failing)
    found = lab.rcs.extrapolations(run)
    assert [next(found).point.index for _ in range(2)] == [0, 1]
    with pytest.raises(LabctlError, match="the workers have gone"):
        next(found)


def test_an_export_is_imported_with_its_origin_and_is_not_mixed_with_another(lab, tmp_path):
    campaign = {"kind": "rcs", "vna": VNA | {"points": 31}, "retrain": False}
    lab.save_export(lab.sweep(campaign).id, export := tmp_path / "simulated.csv")
    (other := tmp_path / "measured.csv").write_text(export.read_text().replace("simulated", "measured"))
    simulated, measured = (lab.wait(lab.rcs.import_sweeps(path, retrain=False)) for path in (export, other))
    assert simulated.origin == "imported" and "1 of its sweeps were simulated" in simulated.warnings
    assert lab.rcs.points(simulated)[0].origin == lab.rcs.samples(simulated, 0)[0].origin == "simulated"
    with pytest.raises(InputError, match="give --mix"):
        lab.train(TrainingRequest(runs=[simulated.id, measured.id]))
    with pytest.raises(LabctlError, match=f"run {measured.id} is measured, and this bench's sweeps are simulated"):
        lab.sweep(campaign | {"background": measured.id})


def test_clutter_is_said_to_have_no_skill_and_is_not_called_dbsm(lab, command, tmp_path):
    run = command("rcs", "import", save(tmp_path / "c.csv", np.random.default_rng(0).normal(size=202).view(complex)))
    assert "not in dBsm" in run["warnings"][0]
    assert not command("rcs", "extrapolate", run["id"], "-o", tmp_path / "out.csv")["sweeps"][0]["skilful"]
    with (tmp_path / "out.csv").open() as file:
        assert {(row["calibrated"], row["skilful"]) for row in csv.DictReader(file)} == {("False", "False")}


def test_a_scheduled_campaign_recovers_table_2_through_a_background_and_a_sphere(served):
    lab, base = served, {"kind": "rcs", "vna": VNA, "repeats": 2, "retrain": False}
    empty = lab.sweep(base | {"target": {"name": "empty"}})
    sphere = lab.sweep(base | {"target": {"name": "sphere", "diameter": 0.3}, "background": empty.id})
    campaign = base | {"target": {"name": "table-2"}, "repeats": 1, "background": empty.id, "gate": [-3.5, 3.5]}
    campaign |= {"name": "six", "sphere": {"run": sphere.id, "diameter": "300 mm"}}
    assert lab.dry_run(campaign).points == 1 and lab.bench.check(campaign).passed
    soon = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=1)
    lab.schedules.add(campaign, at=soon, timezone="UTC")
    run = lab.wait(eventually(lambda: next((run for run in lab.runs() if run.name == "six"), None)))
    [sweep] = lab.rcs.centres(run.id)
    found = sorted((c.range_m, c.alpha, c.amplitude * (10 / 8) ** c.alpha) for c in sweep.centres[:6])
    table_2 = [(-2.5, 0, 5.6), (-1.5, 0.5, 7.5), (0, -1, 4.2), (1.8, 1, 6.3), (1.93, -0.5, 3.8), (2.4, 1, 7.0)]
    assert np.allclose(found, table_2, rtol=0.01, atol=0.001)
    assert (run.origin, sweep.calibrated, lab.bench.state().rf) == ("simulated", True, "off")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"vna": VNA | {"power": "40 dBm"}}, "above the bench's"),
        ({"phi": [0, 10]}, "drives no turntable"),
        ({"background": 9999}, "background: there is no run 9999"),
        ({"gate": [0, 500]}, "unambiguous range"),
        ({"kind": "isar"}, 'must be "sar" or "rcs"'),
    ],
)
def test_a_campaign_that_cannot_work_is_refused_before_it_is_queued(lab, change, message):
    with pytest.raises(InputError, match=message):
        lab.submit({"kind": "rcs", "vna": VNA} | change)


def test_a_paused_campaign_resumes_to_the_same_sweeps_and_the_bench_still_sweeps_sar(lab):
    campaign = {"kind": "rcs", "vna": VNA | {"points": 51}, "repeats": 5, "interval": 0.2, "retrain": False}
    run = lab.submit(campaign)
    eventually(lambda: lab.run(run.id).points_done)
    assert (paused := lab.pause(run.id)).status == "paused" and paused.points_done < 5
    resumed = lab.dataframe(lab.wait(lab.resume(run.id)))
    assert resumed.equals(lab.dataframe(lab.sweep(campaign | {"interval": 0}))) and resumed.real.is_unique
    assert lab.sweep(fields()).points_done


def test_the_solver_makes_an_ordinary_run_from_a_shape_or_a_file(lab, command, tmp_path):
    (mesh := tmp_path / "plate.obj").write_text("v 0 -150 -150\nv 0 150 -150\nv 0 150 150\nv 0 -150 150\nf 1 2 3 4\n")
    peak_db = 10 * np.log10(4 * np.pi * 0.3**4 * (10e9 / LIGHT_M_S) ** 2)
    for target in (("plate", "--size", "300mm"), (mesh, "--unit", "mm")):
        run = command(
            "rcs", "solve", *target, "--frequency", "10GHz", "--theta", 90, "--phi", "-2:2:1", "--pol", "HH,vv"
        )
        frame = lab.dataframe(run["id"])
        assert (run["origin"], run["points_total"], len(frame)) == ("simulated", 2, 10)
        assert frame.query("phi_deg == 0").rcs_dbsm.tolist() == pytest.approx([peak_db] * 2, abs=0.5)
    assert "too small for ray methods" in command("rcs", "solve", "sphere", "--frequency", "1MHz", exits=1)["message"]


def test_a_solution_can_be_cancelled_and_resumed(lab):
    job = {"frequency": [9e9, 10e9], "phi": {"start": 0, "stop": 79, "step": 1}}
    run = lab.rcs.solve("dihedral", **job)
    eventually(lambda: lab.run(run.id).points_done)
    assert (cancelled := lab.cancel(run.id)).status == "cancelled" and cancelled.points_done < 80
    assert lab.dataframe(lab.wait(lab.resume(run.id))).equals(lab.dataframe(lab.wait(lab.rcs.solve("dihedral", **job))))


def test_a_points_stored_centres_give_back_its_sweep(store):
    sweep = Sweep.at_aspect(HZ, echo(HZ) * np.exp(0.7j))
    run_id = store.runs.add(NewRun({"kind": "rcs", "name": "n"}, {}, 1, "sim"))
    commit_sweep(store, run_id, 0, "a.csv", sweep, sweep, assess_sweep(sweep, Processing()))
    assert np.allclose(model_of(store.points.get(run_id, 0))(HZ), sweep.value, atol=1e-4)
