"""The drivers by the names that a bench file uses: ours, and those that a site installs."""

from collections.abc import Mapping
from importlib import metadata

from drivers.device import Device
from drivers.keysight_11713c import Keysight11713c
from drivers.keysight_m9384b import KeysightM9384b
from drivers.keysight_pna import KeysightPna
from drivers.roles import Combiner, EchoSource, PowerMeter, Radar, Source, Vna
from drivers.rs_nrp import Nrp
from drivers.rs_smw200a import Smw200a
from drivers.scpi_echo import ScpiEcho
from drivers.scpi_radar import ScpiRadar, ScpiRawRadar

ENTRY_POINT_GROUP = "labctl.drivers"
ROLES: dict[str, type] = {
    "source": Source,
    "echo": EchoSource,
    "combiner": Combiner,
    "radar": Radar,
    "power_meter": PowerMeter,
    "vna": Vna,
}
DRIVERS: dict[str, type[Device]] = {
    "rs-smw200a": Smw200a,
    "keysight-m9384b": KeysightM9384b,
    "scpi-echo": ScpiEcho,
    "keysight-11713c": Keysight11713c,
    "scpi-radar": ScpiRadar,
    "scpi-raw-radar": ScpiRawRadar,
    "rs-nrp": Nrp,
    "keysight-pna": KeysightPna,
}


def find_driver(role: str, name: str, built_in: Mapping[str, type[Device]] = DRIVERS) -> type[Device]:
    """Raises ValueError. Only the named entry point is loaded, so one broken package spoils no other."""
    found: object = built_in.get(name)
    if found is None and (entries := metadata.entry_points(group=ENTRY_POINT_GROUP, name=name)):
        try:
            found = entries[name].load()
        except Exception as error:
            raise ValueError(f"{name!r} is installed, but cannot be loaded: {error!r}") from error
    if isinstance(found, type) and issubclass(found, Device) and issubclass(found, ROLES[role]):
        return found
    names = [known for known, driver in built_in.items() if issubclass(driver, ROLES[role])]
    raise ValueError(f"{name!r} is not one of {', '.join(names)}, nor an installed driver for the {role}")
