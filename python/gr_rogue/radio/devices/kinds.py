"""Each kind of radio, as the sources of its driver describe it."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

#: Pairs of a least and a greatest value. A single value is a pair of equals.
Ranges = tuple[tuple[float, float], ...]


class RadioKind(Struct, kw_only=True, frozen=True):
    """What osmosdr cannot be asked about a kind of radio. The defaults suit one that is unknown.

    Every driver scales its samples to a full scale of 1.
    """

    name: str
    #: Its USB vendors and products.
    usb_ids: tuple[str, ...] = ()
    #: Its driver can open one of several, by number or by serial.
    is_selectable: bool = True

    #: If the radio has not this rate, the nearest that it has is the default.
    default_rate: float = 2.048e6
    #: The default for a sweep, if it dependably gives more.
    sweep_rate: float = 0.0
    #: The rates that it can have. If none are given, only the radio knows.
    rates: Ranges = ()
    #: Below this rate, signals from outside the band fold into it.
    least_sound_rate: float = 0.0
    #: It takes no rate but those that it lists.
    has_fixed_rates: bool = False
    #: Where it tunes, if its driver claims more.
    bands_hz: Ranges = ()
    #: The share of the sampled band that is flat and free of aliases.
    usable_share: float = 0.8
    #: Its analogue filter does not follow the rate by itself.
    needs_filter: bool = False
    #: Its driver takes a fast crystal's error as positive, and reports the true frequency. For any other
    #: radio the frequency is corrected here.
    corrects_ppm: bool = False

    #: Where in its range the gain starts.
    default_gain_share: float = 2 / 3
    #: The decibels in one unit of its gain, roughly.
    gain_unit_db: float = 1.0
    #: A stage that strong signals can destroy. It stays off unless it is named.
    fragile_stage: str | None = None

    #: The samples in one transfer, and how many transfers may be on their way at a retune.
    buffer_samples: int = 131_072
    stale_buffers: int = 4
    #: How long the tuner may need once the driver has taken a setting.
    settle_s: float = 0.1
    #: It keeps what cannot be delivered at once, so that late samples are not lost ones.
    queued_buffers: int = 0


_RTL_PRODUCTS = {
    "0bda": "2832 2838",
    "0413": "6680 6f0f",
    "0458": "707f",
    "0ccd": "00a9 00b3 00b4 00b5 00b7 00b8 00b9 00c0 00c6 00d3 00d7 00e0",
    "1554": "5020",
    "15f4": "0131 0133",
    "185b": "0620 0650 0680",
    "1b80": "d393 d394 d395 d397 d398 d39d d3a4 d3a8 d3af d3b0",
    "1d19": "1101 1102 1103 1104",
    "1f4d": "a803 b803 c803 d286 d803",
}

RTL = RadioKind(
    name="RTL-SDR",
    usb_ids=tuple(f"{maker}:{product}" for maker, row in _RTL_PRODUCTS.items() for product in row.split()),
    rates=((225_001, 300e3), (900_001, 3.2e6)),
    sweep_rate=2.4e6,
    corrects_ppm=True,
    # osmosdr hands nothing on until it holds three transfers.
    stale_buffers=3,
    settle_s=0.01,
)
# One transfer is on the wire, one waits for the sender to wake, and one is being filled. The server
# answers no command, so its time to tune counts as settling.
RTL_TCP = replace(RTL, name="rtl_tcp", usb_ids=(), settle_s=0.05, queued_buffers=500)
_AIRSPY = RadioKind(
    name="Airspy",
    usb_ids=("1d50:60a1",),
    is_selectable=False,
    default_rate=2.5e6,
    has_fixed_rates=True,
    gain_unit_db=3.0,
    buffer_samples=65_536,
    stale_buffers=2,
    settle_s=0.01,
)

#: By the name of the driver in a device string.
KINDS = {
    "rtl": RTL,
    "rtl_tcp": RTL_TCP,
    "hackrf": RadioKind(
        name="HackRF",
        usb_ids=("1d50:6089", "1d50:604b", "1d50:cc15"),
        default_rate=8e6,
        rates=((2e6, 20e6),),
        least_sound_rate=8e6,
        usable_share=0.75,
        needs_filter=True,
        default_gain_share=0.35,
        fragile_stage="RF",
        stale_buffers=3,
        settle_s=0.01,
    ),
    "airspy": _AIRSPY,
    "airspyhf": replace(
        _AIRSPY,
        name="Airspy HF+",
        usb_ids=("03eb:800c",),
        default_rate=768e3,
        bands_hz=((9e3, 31e6), (60e6, 260e6)),
        buffer_samples=2048,
        settle_s=0.05,
    ),
    "bladerf": RadioKind(
        name="bladeRF",
        usb_ids=("2cf0:5246", "2cf0:5250", "1d50:6066"),
        usable_share=0.75,
        needs_filter=True,
        buffer_samples=4096,
        stale_buffers=32,
        settle_s=0.01,
    ),
    "uhd": RadioKind(name="USRP", default_gain_share=0.5, buffer_samples=4096, stale_buffers=32),
    "soapy": RadioKind(name="Soapy radio", usable_share=0.75, needs_filter=True, fragile_stage="AMP"),
    "file": RadioKind(name="file", usable_share=1.0, stale_buffers=0, settle_s=0.0),
}
RFSPACE = ("rfspace", "netsdr", "sdr-iq", "sdr-ip", "cloudiq", "cloudsdr")
KINDS |= {
    driver: RadioKind(name=f"{driver} radio")
    for driver in ("sdrplay", "miri", "fcd", "freesrp", "redpitaya", "xtrx", "hydrasdr", *RFSPACE)
}


class Tuner(NamedTuple):
    """The tuner in an RTL dongle, which ``rtl_tcp`` tells only by its number."""

    name: str
    bands_hz: Ranges
    gains_tenths_db: tuple[int, ...]


_R82XX_GAINS = (
    *(0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254),
    *(280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496),
)
_E4000_GAINS = (-10, 15, 40, 65, 90, 115, 140, 165, 190, 215, 240, 290, 340, 420)
_FC0013_GAINS = (
    *(-99, -73, -65, -63, -60, -58, -54, 58, 61, 63, 65, 67, 68, 70, 71),
    *(179, 181, 182, 184, 186, 188, 191, 197),
)
#: The RTL-SDR Blog V4 has a converter for what lies below its tuner's range.
BLOG_V4_BANDS_HZ = ((500e3, 1766e6),)
DIRECT_SAMPLING_BANDS_HZ = ((0.0, 28.8e6),)

TUNERS = {
    0: Tuner("unknown", DIRECT_SAMPLING_BANDS_HZ, ()),
    1: Tuner("E4000", ((52e6, 1100e6), (1250e6, 2200e6)), _E4000_GAINS),
    2: Tuner("FC0012", ((22e6, 948e6),), (-99, -40, 71, 179, 192)),
    3: Tuner("FC0013", ((22e6, 1100e6),), _FC0013_GAINS),
    4: Tuner("FC2580", ((146e6, 308e6), (438e6, 924e6)), ()),
    5: Tuner("R820T", ((24e6, 1766e6),), _R82XX_GAINS),
    6: Tuner("R828D", BLOG_V4_BANDS_HZ, _R82XX_GAINS),
}
