"""Whether a run was measured on a calibration that had expired."""

from labctl.domain.losses import LossTable, describe_expired
from labctl.domain.records import RunDetail


def expired_calibration(run: RunDetail) -> str | None:
    """The reason in words, or None.

    It rests only on what the run recorded as it started and each time that it was resumed, so neither the passing of
    time nor a later calibration changes it.
    """
    first = run.provenance or {}
    for record in (first, *first.get("resumed", [])):
        if expired := [LossTable(**table) for table in record.get("losses", []) if table.get("expired")]:
            reason = describe_expired(expired, record["bench"]["limits"]["calibration_days"])
            return f"when the run {'began' if record is first else 'was resumed'} on {record['at'][:10]}, {reason}"
    return None
