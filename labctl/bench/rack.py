"""The instruments of a bench file, which are all that turning RF off needs."""

import contextlib
import hashlib
import inspect
import itertools
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from drivers.catalogue import DRIVERS, find_driver
from drivers.device import Device, Driver
from drivers.session import canonical_resource
from drivers.transport import Observer, Transport
from labctl.bench.folder_radar import FolderRadar
from labctl.domain.documents import Document
from labctl.domain.errors import InputError
from labctl.domain.quantities import Dbm, Seconds, seconds_within

EMITTER_ROLES = ("source", "echo")
SWEEP_ROLES = (*EMITTER_ROLES, "combiner", "radar")
VNA_ROLES = ("vna",)
_HELD_ROLES = (*SWEEP_ROLES, *VNA_ROLES)
_BUILT_IN = DRIVERS | {"folder": FolderRadar}


class Instrument(Document):
    driver: str
    resource: str
    timeout_s: Annotated[Seconds, seconds_within(0.05, 3600)] = Field(10.0, alias="timeout")
    reverse_power_dbm: Dbm | None = Field(None, alias="reverse_power")
    options: dict[str, str] = Field(default_factory=dict)

    @field_validator("options", mode="before")
    @classmethod
    def _numbers_as_text(cls, options: object) -> object:
        if not isinstance(options, dict):
            return options
        return {name: str(value) if isinstance(value, int | float) else value for name, value in options.items()}


class Instruments(Document):
    source: Instrument | None = None
    echo: Instrument | None = None
    combiner: Instrument | None = None
    radar: Instrument | None = None
    power_meter: Instrument | None = None
    vna: Instrument | None = None

    @field_validator("*")
    @classmethod
    def _check_driver(cls, entry: Instrument | None, field: Any) -> Instrument | None:
        return cls.checked(field.field_name, entry) if entry else None

    @staticmethod
    def checked(role: str, entry: Instrument) -> Instrument:
        """The entry with its address in one spelling. Raises ValueError unless its driver suits the role."""
        try:
            driver = find_driver(role, entry.driver, _BUILT_IN)
        except ValueError as error:
            raise ValueError(f"driver: {error}") from None
        options = [p for p in inspect.signature(driver).parameters.values() if p.kind == p.KEYWORD_ONLY]
        if unknown := entry.options.keys() - {option.name for option in options}:
            raise ValueError(f"options: {entry.driver} has no option {min(unknown)!r}")
        if missing := {option.name for option in options if option.default is option.empty} - entry.options.keys():
            raise ValueError(f"options: {entry.driver} needs the option {min(missing)!r}")
        if driver is FolderRadar and not Path(entry.resource).is_absolute():
            raise ValueError("resource: give the folder's whole path")
        if not issubclass(driver, Driver):
            return entry
        try:
            return entry.model_copy(update={"resource": canonical_resource(entry.resource)})
        except ValueError as error:
            raise ValueError(f"resource: {error}") from None

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        if (missing := [role for role in SWEEP_ROLES if role not in self.by_role]) and self.by_role.keys() != {"vna"}:
            raise ValueError(f"{missing[0]}: this field is required, unless the bench has a vna and nothing else")
        if len({entry.resource for entry in self.by_role.values()}) < len(self.by_role):
            raise ValueError("two roles have the same resource")
        return self

    @property
    def by_role(self) -> dict[str, Instrument]:
        return {role: entry for role, entry in self if entry}


class Rack(Document):
    # A mistake elsewhere in the file must not stand in the way of an emergency stop.
    model_config = ConfigDict(extra="ignore")

    instruments: Instruments
    visa_library: str = "@py"

    @classmethod
    def salvaged(cls, *documents: dict[str, Any]) -> Rack | None:
        """For a stop: each instrument as the first of these has it in a usable form. None if that leaves no emitter."""
        entries: dict[str, Any] = {}
        for fields, role in itertools.product(reversed(documents), (*EMITTER_ROLES, *VNA_ROLES, "combiner")):
            with contextlib.suppress(ValueError, KeyError, TypeError):
                entries[role] = Instruments.checked(role, Instrument.model_validate(fields["instruments"][role]))
        library = next((fields["visa_library"] for fields in documents if "visa_library" in fields), "@py")
        rack = cls.model_construct(instruments=Instruments.model_construct(**entries), visa_library=str(library))
        return rack if rack.emitter_roles else None

    @property
    def emitter_roles(self) -> tuple[str, ...]:
        """Every instrument that can make RF."""
        return tuple(self.resources((*EMITTER_ROLES, *VNA_ROLES)))

    def require(self, roles: tuple[str, ...]) -> None:
        if missing := [role for role in roles if role not in self.instruments.by_role]:
            purpose = "an RCS sweep" if missing[0] in VNA_ROLES else "SAR work"
            raise InputError(f"the bench file has no instruments.{missing[0]}, which {purpose} needs")

    def resources(self, roles: tuple[str, ...] = _HELD_ROLES) -> dict[str, str]:
        """Of those that it has."""
        return {role: entry.resource for role in roles if (entry := self.instruments.by_role.get(role))}

    @property
    def address(self) -> str:
        """Equal for bench files that name the same instruments."""
        return self.address_of(_HELD_ROLES)

    def address_of(self, roles: tuple[str, ...]) -> str:
        return hashlib.sha256(repr(list(self.resources(roles).values())).encode()).hexdigest()[:16]

    def driver(self, role: str) -> Any:
        """The role's class, which validation has shown to have that role's interface."""
        return find_driver(role, self.instruments.by_role[role].driver, _BUILT_IN)

    def device(self, role: str, observer: Observer | None = None, max_timeout_s: float = 3600) -> Any:
        """It connects on first use."""
        entry, driver = self.instruments.by_role[role], self.driver(role)
        timeout_s = min(entry.timeout_s, max_timeout_s)
        try:
            if issubclass(driver, Driver):
                return driver(Transport(role, entry.resource, timeout_s, self.visa_library, observer), **entry.options)
            device: Device = driver(entry.resource, timeout_s, **entry.options)
            return device
        except ValueError as error:
            raise InputError(f"instruments.{role}.options: {error}") from None
