"""Commands for radar cross-section."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labctl.cli import output as out
from labctl.cli.connection import connect
from labctl.cli.imports import Encoding, follow_import
from labctl.cli.output import Json
from labctl.cli.runs import RunId, see_through
from labctl.domain.choices import Method
from labctl.domain.errors import InputError
lazy from labctl.client import Client
lazy from labctl.domain.rcs import Processing, ReadOptions
lazy from labctl.domain.rcs_records import Centres, Extrapolated, RcsPoint
lazy from labctl.domain.tables import csv_text

app = typer.Typer(no_args_is_help=True, help="Import, solve, fit and extrapolate radar cross-section.")

Retrain = Annotated[bool, typer.Option(help="Train the scm-ann network afterwards.")]
Sweeps = Annotated[list[int] | None, typer.Option("--sweep", metavar="INDEX", help="By default, every sweep.")]
_CENTRES_SHOWN = 10


def _option(help_text: str, *names: str) -> Any:
    return typer.Option(*names, help=help_text)


@app.command("import")
def import_sweeps(
    file: Annotated[Path, typer.Argument(help="A file of sweeps, or a folder with a manifest.csv.")],
    trace: Annotated[str | None, _option('Such as S21, or "all".')] = None,
    background: Annotated[Path | None, _option("The empty range, to subtract.")] = None,
    band: Annotated[str | None, _option("The frequencies to keep, as in 2GHz:6GHz.")] = None,
    gate: Annotated[str | None, _option("The ranges to keep, in metres, as in 0.2:1.5.")] = None,
    sphere: Annotated[Path | None, _option("A conducting sphere's sweep, to calibrate against.")] = None,
    diameter: Annotated[str | None, _option("The sphere's, as in 150mm.", "--sphere-diameter", "--diameter")] = None,
    sphere_range: Annotated[str | None, _option("From the antenna to the sphere's centre.")] = None,
    target_range: Annotated[str | None, _option("From the antenna to the target.")] = None,
    sphere_background: Annotated[Path | None, _option("By default, the target's.")] = None,
    columns: Annotated[str | None, _option("For a table with no header, as in frequency_ghz,phi,real,imag.")] = None,
    variables: Annotated[str | None, _option("Of a MAT file, as in value=Es,frequency=F,phi=PHI.")] = None,
    sheet: Annotated[str | None, _option("Of a workbook.")] = None,
    encoding: Encoding = "utf-8",
    frequency_unit: Annotated[str | None, _option("Where the file states none.")] = None,
    angle_unit: Annotated[str | None, _option("deg or rad, where the file states none.")] = None,
    frequency: Annotated[str | None, _option("Of a cut that states none.")] = None,
    theta: Annotated[str | None, _option("In degrees, where the file states none.")] = None,
    phi: Annotated[str | None, _option("In degrees, where the file states none.")] = None,
    polarization: Annotated[str | None, _option("HH, HV, VH or VV.", "--polarization", "--pol")] = None,
    conjugate: Annotated[bool, _option("The file's phase has the opposite sign.", "--conjugate")] = False,
    gain: Annotated[str | None, _option("Decibels to add to every level.")] = None,
    calibrated: Annotated[bool | None, _option("Whether abs(value)^2 is in m2.", "--calibrated/--uncalibrated")] = None,
    manifest: Annotated[bool, _option("The file is a manifest, whatever its name.", "--manifest")] = False,
    name: Annotated[str | None, _option("By default, the file's.")] = None,
    retrain: Retrain = True,
    as_json: Json = False,
) -> None:
    """Bring in sweeps or angle cuts, as a run."""
    options = out.given(trace=trace, columns=columns, variables=variables, sheet=sheet, frequency=frequency)
    options |= out.given(frequency_unit=frequency_unit, angle_unit=angle_unit, theta=theta, phi=phi, gain=gain)
    options |= out.given(polarization=polarization, conjugate=conjugate, calibrated=calibrated, encoding=encoding)
    ball = out.given(diameter=diameter, range=sphere_range, target_range=target_range) or None
    fields = out.given(background=background, sphere=sphere, sphere_background=sphere_background, name=name)
    fields |= out.given(
        retrain=retrain, manifest=manifest or None, options=ReadOptions.parse(options, "options").model_dump()
    )
    fields["processing"] = Processing.parse(out.given(band=band, gate=gate, sphere=ball), "options").model_dump()
    with connect() as client:
        follow_import(client, client.rcs.import_sweeps(file, **fields), as_json)


@app.command()
def solve(
    mesh: Annotated[str, typer.Argument(help="An STL, OBJ or PLY file, or a built-in shape such as sphere or ship.")],
    frequency: Annotated[str, _option("One, a list, or START:STOP:STEP, as in 4GHz:4.6GHz:0.6MHz.")],
    theta: Annotated[str, _option("Degrees from +z: one, a list, or START:STOP:STEP.")] = "90",
    phi: Annotated[str, _option("Degrees from +x towards +y, likewise.")] = "0",
    polarization: Annotated[str, _option("HH, VV, HV or VH, or a list.", "--pol", "--polarization")] = "HH",
    unit: Annotated[str | None, _option("Of the file: m, cm, mm, in or ft. By default m, up to 50 m long.")] = None,
    size: Annotated[str | None, _option("A built-in shape's main dimension, as in 300mm.")] = None,
    name: Annotated[str | None, _option("By default, the mesh's.")] = None,
    retrain: Retrain = True,
    as_json: Json = False,
) -> None:
    """Compute the echoes of a conducting mesh, as a run."""
    axes = {key: _swept(key, text) for key, text in (("frequency", frequency), ("theta", theta), ("phi", phi))}
    fields = out.given(polarization=polarization, unit=unit and unit.lower(), size=size, name=name, retrain=retrain)
    with connect() as client:
        see_through(client, client.rcs.solve(mesh, **axes, **fields), as_json)


def _swept(name: str, text: str) -> list[object]:
    parts = [part.split(":") for part in text.split(",")]
    if any(len(ends) not in (1, 3) for ends in parts):
        raise InputError(f"--{name}: {text} is neither a value, a list, nor START:STOP:STEP")
    return [ends[0] if len(ends) == 1 else dict(zip(("start", "stop", "step"), ends, strict=True)) for ends in parts]


@app.command()
def fit(
    run_id: RunId,
    sweep: Sweeps = None,
    centre: Annotated[float | None, _option("Ranges repeat; give those about this one, in metres.")] = None,
    as_json: Json = False,
) -> None:
    """List each sweep's scattering centres."""
    with connect() as client:
        wanted = {point.index for point in _usable(client, run_id, sweep)}
        found = [one for one in client.rcs.centres(run_id, centre, min(wanted)) if one.index in wanted]
    out.show(as_json, {"id": run_id, "sweeps": found}, "\n\n".join(map(_describe_centres, found)))


def _usable(client: Client, run_id: int, indices: list[int] | None) -> list[RcsPoint]:
    """Of those asked for, the sweeps that can be fitted."""
    run, points = client.run(run_id), client.rcs.points(run_id)
    if not points:
        raise InputError(f"run {run_id} is {run.status}, and has no sweeps" + f": {run.message}" * bool(run.message))
    if run.status != "finished":
        out.note(f"warning: run {run_id} is {run.status}, with {len(points)} of its {run.points_total} sweeps")
    if missing := set(indices or ()) - {point.index for point in points}:
        raise InputError(f"--sweep: run {run_id} has no sweep {min(missing)}")
    wanted = [point for point in points if not indices or point.index in indices]
    if unusable := [point for point in wanted if point.problem]:
        cause = f"run {run_id}, sweep {unusable[0].index} ({unusable[0].source}): {unusable[0].problem}"
        if len(unusable) == len(wanted):
            raise InputError(cause)
        out.note(f"warning: {len(unusable)} of {len(wanted)} sweeps are left out, such as {cause}")
    return [point for point in wanted if not point.problem]


def _describe_centres(sweep: Centres) -> str:
    angles = (
        f"{name} {deg:g}" for name, deg in (("theta", sweep.theta_deg), ("phi", sweep.phi_deg)) if deg is not None
    )
    title = ", ".join(filter(None, (f"Sweep {sweep.index}", *angles, sweep.polarization or sweep.trace)))
    rows = [(f"{c.range_m:z.4f}", f"{c.alpha:g}", f"{c.amplitude:.4g}", f"{c.level_db:.1f}") for c in sweep.centres]
    unit = "dBsm" if sweep.calibrated else "dB, uncalibrated"
    header = "RANGE (m)", "TYPE", "AMPLITUDE", f"MEAN LEVEL ({unit})"
    return (
        f"{title}: {len(rows)} centres, fit error {sweep.fit_error_db:.2f} dB, back-test error "
        f"{sweep.backtest_error_db:.2f} dB. Ranges repeat every {sweep.unambiguous_range_m:.4g} m.\n"
        + out.columns(header, rows[:_CENTRES_SHOWN])
        + "\nThose are the strongest; --json gives all." * (len(rows) > _CENTRES_SHOWN)
    )


@app.command()
def extrapolate(
    run_id: RunId,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The CSV file to write.")],
    fraction: Annotated[float, _option("How far to go, as a fraction of the measured band.")] = 0.5,
    method: Method = "auto",
    model: Annotated[int | None, _option("For scm-ann; by default, the run's active network.")] = None,
    sweep: Sweeps = None,
    as_json: Json = False,
) -> None:
    """Predict the RCS above each sweep's band."""
    out.check_output(output, ".csv", ".txt")
    found, options = [], out.given(fraction=fraction, method=method, model=model)
    with connect() as client:
        points = _usable(client, run_id, sweep)
        with out.progress_bar("Sweeps") as advance:
            for one in client.rcs.extrapolations(run_id, [point.index for point in points if sweep], **options):
                found.append(one)
                advance(len(found), len(points))
    rows = [row for one in found for row in _rows(one)]
    output.write_text(csv_text([rows[0].keys(), *(row.values() for row in rows)]), "utf-8", newline="")
    if unskilled := [one for one in found if not one.skilful]:
        out.note(
            f"warning: for {len(unskilled)} of {len(found)} sweeps, such as sweep {unskilled[0].point.index}, the "
            "back-test shows no skill: guessing the median level does about as well. See the column skilful."
        )
    if not all(point.calibrated for point in points):
        out.note("warning: the levels are not calibrated, so the columns ending in _dbsm are not in dBsm")
    verdict = {"skilful", "backtest_error_db", "no_skill_error_db", "model"}
    sweeps = [{"index": one.point.index} | one.model_dump(include=verdict) for one in found]
    mean_db = sum(one.backtest_error_db for one in found) / len(found)
    text = f"Wrote {len(rows)} rows to {output}. The mean back-test error is {mean_db:.2f} dB."
    out.show(as_json, {"id": run_id, "method": method, "output": output.resolve(), "sweeps": sweeps}, text)


def _rows(found: Extrapolated) -> list[dict[str, object]]:
    point = found.point
    before = {"theta_deg": point.theta_deg, "phi_deg": point.phi_deg, "polarization": point.polarization}
    after = {"calibrated": point.calibrated, "skilful": found.skilful, "method": found.method, "index": point.index}
    return [
        {"frequency_hz": hz, **before, "rcs_dbsm": db, "rcs_low_dbsm": low, "rcs_high_dbsm": high, **after}
        | {"trace": point.trace, "origin": point.origin}
        for hz, db, low, high in zip(
            found.frequency_hz, found.rcs_dbsm, found.rcs_low_dbsm, found.rcs_high_dbsm, strict=True
        )
    ]
