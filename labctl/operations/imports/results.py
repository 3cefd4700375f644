"""A table of results that were scored elsewhere: Qf, or the three metrics that make it."""

import json
import math
from typing import Any

from labctl.domain.errors import InputError
from labctl.domain.quantities import RATIO, SHARE
from labctl.domain.records import RunDetail
from labctl.domain.requests import TableImport
from labctl.domain.states import Outcome
from labctl.domain.tables import SETTING_DIGITS, Fields, as_saved
from labctl.domain.values import MAX_POINTS
from labctl.operations.imports.record import describe
from labctl.operations.imports.settings import read_upload, settings_of, warnings_of
from labctl.operations.signal_table import SignalTable
from labctl.sar.profile import RadarProfile
from labctl.scoring.quality import AS_GIVEN, DEFAULT_PROFILE
from labctl.store.points import NewPoint, Score
from labctl.store.runs import NewRun
from labctl.store.store import Store

_FIELDS: Fields = {
    "qf|qualityfactor": ("qf", SHARE),
    "pcc": ("pcc", SHARE),
    "ssim": ("ssim", SHARE),
    "ssimglobal": ("ssim_global", SHARE),
    "psnr": ("psnr_db", RATIO),
    "outcome": ("outcome", None),
    "confirmed": ("confirmed", None),
    "origin": ("origin", None),
    "autoscaled": ("autoscaled", None),
    "scoringprofile": ("profile", None),
}
_BOUNDS = {"qf": (0, 1), "pcc": (-1, 1), "ssim": (-1, 1), "ssim_global": (-1, 1), "psnr_db": (0, 1000)}
_METRICS = DEFAULT_PROFILE.bounds.keys()
_ROUNDING = 0.002  # of figures that were saved with three decimals
_AUTOSCALED = "the table marks images as autoscaled, so its Qf is not that of a fixed gain"
# An export has these, and they say nothing that the other columns do not.
_DERIVED = {"index", "repeat", "clean_qf", "clean_qf_spread", "shift_rows", "shift_columns"}
_DERIVED |= {"input_dbm", "source_level_dbm", "read_back_dbm", "attenuation_db", "captured_at"}


def plan(store: Store, request: TableImport) -> NewRun:
    """Checks every row. The same rows make the same run, in any order and however they were saved."""
    table = read_upload(store, request, _FIELDS, MAX_POINTS)
    if not ("qf" in table.further or table.further.keys() >= _METRICS):
        images = "; for a table of images, give --reference"
        raise InputError(f"{request.source}: has no column qf, nor all of pcc, ssim and psnr_db{images}")
    settings, results = settings_of(table, request), [_result(table, k) for k in range(len(table.rows))]
    if all(qf is None for _, _, qf in results):
        raise InputError(f"{request.source}: no row has a Qf")
    rows = [[*row, note] for *row, note in zip(settings, results, table.further["note"], strict=True)]
    inputs = {"table": request.table, "rows": store.artefacts.put([json.dumps(rows).encode()], ".json")}
    table.unread[:] = [heading for heading in table.unread if heading not in _DERIVED]
    autoscaled = "true" in map(str.lower, table.further.get("autoscaled", ()))
    fields = request.model_dump() | {
        "kind": "sar",
        "import": "results",
        "name": request.name or request.source,
        "radar": RadarProfile.parse(request.radar, "radar").model_dump(),
        "stated_origins": sorted({origin.lower() for origin in table.further.get("origin", ())} - {"", "imported"}),
        "warnings": warnings_of(table, settings) + [_AUTOSCALED] * autoscaled,
    }
    unordered = sorted(
        (as_saved((setting | {"repeat": 0}).values(), SETTING_DIGITS), as_saved([outcome, qf, *metrics.values(), note]))
        for setting, (outcome, metrics, qf), note in zip(settings, results, table.further["note"], strict=True)
    )
    identity = [fields["radar"], request.serial, unordered]
    return NewRun.imported(fields, inputs, len(rows), identity, _profile(table, results, request.source))


def commit(store: Store, run: RunDetail) -> None:
    if run.points_done:
        return
    fields, profile = run.campaign, run.scoring_profile
    describe(store, run.id, [fields["radar"], fields["serial"], fields["stated_origins"], profile], fields["warnings"])
    rows = enumerate(json.loads(store.artefacts.path(run.inputs["rows"]).read_bytes()))
    scored = [
        (NewPoint(index, setting, outcome, note=note), None if qf is None else Score(profile, metrics, qf))
        for index, (setting, (outcome, metrics, qf), note) in rows
    ]
    store.points.commit_all(run.id, scored)


def _result(table: SignalTable, row: int) -> tuple[Outcome, dict[str, float], float | None]:
    line, cells = table.line_names[row], {name: column[row] for name, column in table.further.items()}
    stated = (cells.get("outcome") or "").lower().replace(" ", "_")
    if (cells.get("confirmed") or "").lower() in ("false", "0"):  # an export must not be a way to make it count
        stated = Outcome.NOT_TESTED
    # A lab's own column of that name may say anything, such as "pass".
    if stated in (Outcome.NO_IMAGE, Outcome.BENCH_FAULT, Outcome.NOT_TESTED):
        return Outcome(stated), {}, 0.0 if stated == Outcome.NO_IMAGE else None
    metrics = {name: cells[name] for name in _BOUNDS if cells.get(name) is not None}
    for name, value in metrics.items():
        low, high = _BOUNDS[name]
        if not low - _ROUNDING <= value <= high + _ROUNDING:
            hint = f'; if it is a percentage, head it "{name} (%)"' * (high == 1 < value <= 100)
            raise InputError(f"{line}: {name}: {value:g} is not within {low} to {high}{hint}")
    if (qf := metrics.pop("qf", None)) is not None:
        return Outcome.SCORED, metrics, min(1.0, max(0.0, qf))
    if "qf" in cells or _METRICS - metrics.keys():
        missing = "qf" if "qf" in cells else min(_METRICS - metrics.keys())
        raise InputError(f"{line}: {missing}: is empty; fill it in, or remove the row")
    return Outcome.SCORED, metrics, DEFAULT_PROFILE.qf(metrics)


def _profile(table: SignalTable, results: list[tuple[Outcome, dict[str, float], Any]], source: str) -> str:
    """A Qf that labctl's formula cannot be seen to give must not be pooled with those that it does."""
    if len(named := set(table.further.get("profile", ())) - {""}) > 1:
        raise InputError(f"{source}: mixes the scoring profiles {' and '.join(sorted(named)[:2])}; import each alone")
    scored = [(metrics, qf) for outcome, metrics, qf in results if outcome == Outcome.SCORED]
    if all(m.keys() >= _METRICS and math.isclose(DEFAULT_PROFILE.qf(m), qf, abs_tol=_ROUNDING) for m, qf in scored):
        return DEFAULT_PROFILE.name
    return f"{AS_GIVEN} ({named.pop()[:150]})" if named else AS_GIVEN
