"""The drivers by the names that a bench file uses."""

from drivers.keysight_11713c import Keysight11713c
from drivers.roles import Combiner, Driver, EchoSource, Radar, Source
from drivers.rs_smw200a import Smw200a
from drivers.scpi_echo import ScpiEcho
from drivers.scpi_radar import ScpiRadar

ROLES: dict[str, type] = {"source": Source, "echo": EchoSource, "combiner": Combiner, "radar": Radar}
DRIVERS: dict[str, type[Driver]] = {
    "rs-smw200a": Smw200a,
    "scpi-echo": ScpiEcho,
    "keysight-11713c": Keysight11713c,
    "scpi-radar": ScpiRadar,
}
