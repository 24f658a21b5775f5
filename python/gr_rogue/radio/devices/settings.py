"""What a radio is asked to do, and what it answers from the process that holds it."""

import math
import os
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.units import format_hz, parse_hz

DEFAULT_CENTER_HZ = 433.92e6
DEFAULT_SAMP_RATE = 2.048e6
DEFAULT_DWELL_S = 30.0

#: The size of one USB transfer of an RTL dongle, and of one block from ``rtl_tcp``.
RTL_BUFFER_SAMPLES = 131_072

_RFSPACE = ("rfspace", "netsdr", "sdr-iq", "sdr-ip", "cloudiq")
# Given none of these, osmosdr searches USB and the network, and opens whatever it finds first.
_DRIVERS = (
    *("rtl", "rtl_tcp", "hackrf", "airspy", "airspyhf", "bladerf", "uhd", "soapy", "sdrplay", "miri"),
    *("fcd", "freesrp", "redpitaya", "xtrx", "hydrasdr", "file"),
    *_RFSPACE,
)


def _arguments(device: str) -> dict[str, str]:
    return dict(argument.partition("=")[::2] for argument in re.split(r"[,\s]+", device.strip()))


def _driver(device: str) -> str | None:
    return next((key for key in _arguments(device) if key in _DRIVERS), None)


def is_device(source: str) -> bool:
    """Whether `source` is an osmosdr device string, such as ``rtl=0``, rather than the name of a file."""
    return _driver(source) is not None and not os.path.exists(source)  # noqa: PTH110 (never raises)


class Settings(Struct, kw_only=True, frozen=True):
    """How to open and run one radio. `checked` makes them from what a user gives."""

    device: str
    driver: str
    samp_rate: float
    bands_hz: tuple[float, ...]
    dwell_s: float
    #: ``None`` stands for two thirds of the radio's range.
    gain_db: float | None
    ppm: int

    @classmethod
    def checked(
        cls,
        device: str,
        *,
        samp_rate: float | None = None,
        center_hz: float | Sequence[float] | None = None,
        dwell_s: float = DEFAULT_DWELL_S,
        gain_db: float | None = None,
        ppm: int = 0,
    ) -> "Settings":
        """Fill in the defaults, and refuse what no radio of this kind can do."""
        driver = _driver(device)
        if driver is None:
            raise InputError(f"{device!r} names no kind of radio: write it like rtl=0 or rtl_tcp=HOST:1234")
        # A file that stands in for a radio may give its own rate and frequency.
        given = _arguments(device) if driver == "file" else {}
        if samp_rate is None:
            samp_rate = parse_hz(given["rate"]) if "rate" in given else DEFAULT_SAMP_RATE
        default_hz = parse_hz(given["freq"]) if "freq" in given else DEFAULT_CENTER_HZ
        require_positive(samp_rate=samp_rate, dwell_s=dwell_s)
        if gain_db is not None and not math.isfinite(gain_db):
            raise InputError(f"gain_db must be a number, got {gain_db}")
        # rtl_tcp answers no command, so a rate that it refuses cannot be read back.
        if driver in ("rtl", "rtl_tcp") and not (225e3 < samp_rate <= 300e3 or 900e3 < samp_rate <= 3.2e6):
            raise InputError(
                f"an RTL dongle cannot sample at {format_hz(samp_rate, unit='S/s')}: "
                "give a --rate above 225k and up to 300k, or above 900k and up to 3.2M"
            )
        return cls(
            device=device.strip(),
            driver=driver,
            samp_rate=float(samp_rate),
            bands_hz=(default_hz,),
            dwell_s=float(dwell_s),
            gain_db=None if gain_db is None else float(gain_db),
            ppm=int(ppm),
        ).with_bands(center_hz)

    def with_bands(self, center_hz: float | Sequence[float] | None) -> "Settings":
        """The same settings for one other band or several. With none, the bands stay."""
        given = center_hz if isinstance(center_hz, Iterable) else [] if center_hz is None else [center_hz]
        bands_hz = tuple(map(float, given)) or self.bands_hz
        for band_hz in bands_hz:
            require_positive(center_hz=band_hz)
        return replace(self, bands_hz=bands_hz)

    def require_driver(self, remarks: str) -> None:
        """Refuse a driver that osmosdr, by its own `remarks`, lacks. It would open some other radio."""
        listed = re.search(r"built-in source types: (.*)\n", remarks)
        if listed and ("rfspace" if self.driver in _RFSPACE else self.driver) not in listed[1].split():
            raise InputError(f"this gr-osmosdr has no {self.driver} driver, only: {listed[1].strip()}")

    @property
    def osmosdr_arguments(self) -> str:
        """The device string, with what some drivers need added."""
        given = _arguments(self.device)
        if self.driver == "file" and "rate" not in given:
            return f"{self.device},rate={self.samp_rate}"
        if self.driver != "rtl" or {"buflen", "buffers"} & given.keys():
            return self.device
        # osmosdr holds three transfers back, which by default is 1.6 s at 250 kS/s.
        transfer_bytes = 16_384 * max(1, round(2 * self.samp_rate * 0.025 / 16_384))
        return f"{self.device},buflen={transfer_bytes},buffers=32"


class Loaded(Struct, tag=True):
    """GNU Radio is loaded, and the radio is about to be opened."""


class Tuned(Struct, tag=True, kw_only=True):
    """What the radio says of itself, after opening or retuning."""

    samp_rate: float
    center_hz: float
    gain_db: float


class Failed(Struct, tag=True, kw_only=True):
    """The radio did not do as it was asked."""

    cause: str
    #: It never will with these settings.
    lasting: bool = False


Answer = Loaded | Tuned | Failed
