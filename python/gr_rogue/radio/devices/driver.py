"""What passes between a listener and the driver of one opened radio."""

from typing import Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices.gains import Amplifiers, Gain
from gr_rogue.radio.devices.kinds import RadioKind, Ranges
from gr_rogue.radio.devices.settings import EVERYTHING, Settings, format_ranges, holds, require_rate
from gr_rogue.radio.devices.usb import Placement


class Abilities(Struct, kw_only=True, frozen=True):
    """What an opened radio can do."""

    name: str
    kind: RadioKind
    samp_rate: float
    #: The rates that it could have, and where it tunes. Either is empty if it is not known.
    rates: Ranges
    bands_hz: Ranges
    #: The width around the centre that is flat and free of aliases.
    usable_hz: float
    #: As `Amplifiers` has them.
    stages: dict[str, list[float]]
    #: The samples in one transfer, and how many may come from before a setting.
    buffer_samples: int
    stale_samples: int

    @property
    def amplifiers(self) -> Amplifiers:
        return Amplifiers(self.kind, self.stages)

    @property
    def retune_s(self) -> float:
        """How long nothing is heard after the driver has taken a setting."""
        return self.kind.settle_s + self.stale_samples / self.samp_rate

    def require(self, settings: Settings) -> None:
        """Refuse settings that this radio cannot follow, and say what it offers."""
        if settings.given_rate:
            require_rate(settings.given_rate, self.rates)
        for band_hz in settings.bands_hz:
            if not holds(self.bands_hz, band_hz):
                offer = format_ranges(self.bands_hz)
                raise InputError(f"it tunes from {offer}, and --freq is {format_hz(band_hz)}")
        for low_hz, high_hz in settings.ranges_hz:
            if (low_hz, high_hz) == EVERYTHING:
                if not self.bands_hz:
                    raise InputError("it does not say where it tunes: give --freq a range, like 400M:470M")
            elif self.bands_hz and not any(low <= low_hz and high_hz <= high for low, high in self.bands_hz):
                offer, asked = format_ranges(self.bands_hz), format_ranges(((low_hz, high_hz),))
                raise InputError(f"it tunes from {offer}, and --freq is {asked}")
        if settings.gain:
            self.amplifiers.resolve(settings.gain)


class Setting(Struct, frozen=True):
    """A band and a gain that the radio has. The first starts its stream, and `Tuned` answers each."""

    center_hz: float
    gain: Gain


class Opened(Struct, tag=True):
    """The radio is open at its rate, and waits for a `Setting`."""

    abilities: Abilities
    #: Which radio it is, if it is one on USB that was asked for by number.
    placement: Placement | None = None


class Tuned(Struct, tag=True):
    """The driver has taken a `Setting`."""

    center_hz: float


class Driver(Protocol):
    """One opening of a radio."""

    def set(self, setting: Setting) -> None:
        """Ask for a band and a gain."""

    def poll(self, timeout_s: float) -> Opened | Tuned | NDArray[np.complex64] | None:
        """Return the next answer or samples, or ``None`` if nothing comes in time.

        Raises
        ------
        RogueError
            The radio has failed or gone. An `InputError` says that these settings can never work.
        """

    def close(self) -> None:
        """Let go of the radio."""
