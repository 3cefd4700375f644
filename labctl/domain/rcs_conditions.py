"""The choices on which an RCS run's numbers depend, in words for its report, its page and `labctl show`."""

from typing import Any

from labctl.domain.quantities import format_hz


def conditions_of(campaign: dict[str, Any]) -> dict[str, str]:
    """Only those that were made, so a SAR run has none."""
    steps, options, found = campaign.get("processing", campaign), campaign.get("options", {}), {}
    if campaign.get("upload"):
        found["Unit of the mesh"] = campaign["unit"]
    elif "mesh" in campaign:
        found["Size"] = f"{campaign['size']:g} m" if campaign["size"] else "The shape's default"
    if options.get("gain"):
        found["Gain"] = f"{options['gain']:+g} dB"
    if options.get("conjugate"):
        found["Phase"] = "Conjugated"
    if band := steps.get("band"):
        found["Band kept"] = " to ".join(map(format_hz, band))
    if sphere := steps.get("sphere"):
        ranges = " at {range:g} m, with the target at {target_range:g} m".format(**sphere) if sphere["range"] else ""
        found["Calibration sphere"] = f"{sphere['diameter'] * 1000:g} mm{ranges}"
    if gate := steps.get("gate"):
        found["Gate"] = f"{gate[0]:g} to {gate[1]:g} m"
    return found
