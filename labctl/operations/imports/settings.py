"""What imports of images and of results share: the setting of each row of a table."""

import statistics
from collections import Counter
from typing import Any

from labctl.domain.errors import InputError
from labctl.domain.interference import MAX_ISR_DB, Interference
from labctl.domain.quantities import format_hz
from labctl.domain.requests import Note, Query, TableImport, TableUpload
from labctl.domain.tables import Fields, Layout
from labctl.operations.signal_queries import RadarBand, signal_of
from labctl.operations.signal_table import SignalTable, read_signal_table
from labctl.operations.uploads import upload_content
from labctl.sar.profile import RadarProfile
from labctl.store.store import Store

_SLIP = 100  # a wrong unit is a factor of 1000, and no sweep spans this much each way
_NOTES: Fields = {f"{name}s?": (name, None) for name in ("note", "comment", "remark")}


def read_upload(store: Store, request: TableUpload, further: Fields, max_rows: int) -> SignalTable:
    content = upload_content(store, request.table, request.source)
    layout = Layout(request.sheet, request.columns, request.encoding)
    table = read_signal_table(content, request.source, {**further, **_NOTES}, layout, max_rows)
    columns = [table.further.get(name, [""] * len(table.rows)) for name, _ in _NOTES.values()]
    table.further["note"] = ["; ".join(filter(None, texts)) for texts in zip(*columns, strict=True)]
    for line, note in zip(table.line_names, table.further["note"], strict=True):
        if note:
            Note.parse({"note": note}, line)
    return table


def settings_of(table: SignalTable, request: TableImport) -> list[dict[str, Any]]:
    """As points store them. A bandwidth that the table does not state is None."""
    radar = RadarProfile.parse(request.radar, "radar")
    band, earlier, rows = RadarBand.of(radar), Counter[tuple[object, ...]](), []
    for line, query in zip(table.line_names, table.queries, strict=True):
        try:
            setting = _setting(query, band)
        except ValueError as error:
            raise InputError(f"{line}: {error}") from None
        rows.append(setting | {"repeat": earlier[key := tuple(setting.values())]})
        earlier[key] += 1
    if not request.radar and min(abs(row["delta_f_hz"]) for row in rows) > radar.carrier_hz / 4:
        raise InputError(
            f"{request.source}: no row is near the default radar's {format_hz(radar.carrier_hz)}; "
            "give a radar profile with your carrier and working_band"
        )
    usual_hz = statistics.median_low(row["frequency_hz"] for row in rows)
    for line, row in zip(table.line_names, rows, strict=True):
        if not usual_hz / _SLIP < row["frequency_hz"] < usual_hz * _SLIP:
            raise InputError(f"{line}: frequency: is far from the rest, about {format_hz(usual_hz)}; check its unit")
    return rows


def warnings_of(table: SignalTable, settings: list[dict[str, Any]]) -> list[str]:
    assumed = any(row["period_s"] and not query.period_s for row, query in zip(settings, table.queries, strict=True))
    unread = [f"these columns were not read: {', '.join(table.unread)[:500]}"] * bool(table.unread)
    return unread + ["an LFM with no period was taken to have the default of 20 us"] * assumed


def _setting(query: Query, band: RadarBand) -> dict[str, Any]:
    delta_f_hz, overlap_hz = band.place(signal := signal_of(query), query)
    if abs(query.isr_db) > MAX_ISR_DB:
        raise ValueError(f"isr_db: must be within {MAX_ISR_DB} dB of 0")
    if (frequency_hz := band.carrier_hz + delta_f_hz) <= 0:
        raise ValueError(f"delta_f: {format_hz(delta_f_hz)} from the carrier is below 0 Hz; check its unit")
    if (query.bandwidth_hz or 0) > 2 * frequency_hz:
        raise ValueError("bandwidth: reaches below 0 Hz; check its unit")
    period_s = (query.period_s or signal.default_period_s) if signal.default_period_s else 0.0
    setting = vars(Interference(signal.name, frequency_hz, query.isr_db, period_s=period_s))
    width_hz = query.bandwidth_hz if signal.has_bandwidth else 0.0
    return setting | {"bandwidth_hz": width_hz, "delta_f_hz": delta_f_hz, "overlap_hz": overlap_hz}
