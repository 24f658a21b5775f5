"""What drivers tell only on their standard error, and the remedy for each."""

import re
from pathlib import Path

from gr_rogue.errors import InputError, RogueError
from gr_rogue.radio.devices.kinds import RFSPACE

PERMISSION_REMEDY = "run `sudo usermod -aG plugdev $USER`, log in again, and plug the radio in again"
TELEVISION_REMEDY = "put `blacklist dvb_usb_rtl28xxu` in /etc/modprobe.d/rtl.conf, and reboot"
BLOG_V4 = "Blog V4"
BLOG_V4_FAULT = "this librtlsdr is too old for the RTL-SDR Blog V4, which would be deaf or mistuned"
BLOG_V4_REMEDY = "use Debian 13's librtlsdr, or build github.com/rtlsdrblog/rtl-sdr-blog"
_BUSY = "another program is using it: stop that (rtl_433, rtl_tcp, Gqrx or another listener)"

#: The first pattern that matches gives the cause. Some are gone by the next try, and others never.
_CAUSES: tuple[tuple[str, type[RogueError], str], ...] = (
    (
        r"usb_open error -3|Access denied|[Ii]nsufficient permissions",
        InputError,
        f"this user may not open it: {PERMISSION_REMEDY}",
    ),
    ("Detaching kernel driver failed", RogueError, f"the television driver holds it: {TELEVISION_REMEDY}"),
    (
        "Kernel driver is active",
        RogueError,
        f"the television driver or another program holds it: stop that program, or {TELEVISION_REMEDY}",
    ),
    (r"usb_claim_interface error -6|Resource busy|_ERROR_BUSY", RogueError, _BUSY),
    (
        "Wrong rtlsdr device index|as index|not enough devices|No device found|No devices? (found|available)"
        r"|No device\(s\) available|_NOT_FOUND|make\(\) no match|Failed to open Airspy HF",
        RogueError,
        "no such radio is plugged in and free: `gr-rogue doctor` lists those that are",
    ),
)
_CHATTER = re.compile(r"gr-osmosdr |built-in source types|CPU Features|Using \w+ for xtrx|[OD]*$")
_REMARK_LENGTH = 200


def diagnose(remarks: str, failure: RogueError) -> RogueError:
    """Return the cause of a failure and its remedy, with the driver's own words."""
    lines = [" ".join(line.split())[-_REMARK_LENGTH:] for line in remarks.splitlines()]
    for pattern, error, cause in _CAUSES:
        if said := next((line for line in (*lines, str(failure)) if re.search(pattern, line)), None):
            return error(f"{cause} (the driver said {said!r})")
    said = next((line for line in reversed(lines) if not _CHATTER.match(line)), None)
    if said and not isinstance(failure, InputError):
        return RogueError(f"{str(failure).rstrip('.')}, after the driver said {said!r}")
    return failure


def require_driver(driver: str, remarks: str) -> None:
    """Refuse a driver that osmosdr, by its own `remarks`, lacks. It would open some other radio."""
    listed = re.search(r"built-in source types: (.*)\n", remarks)
    if listed and ("rfspace" if driver in RFSPACE else driver) not in listed[1].split():
        raise InputError(f"this gr-osmosdr has no {driver} driver, only: {listed[1].strip()}")


def knows_blog_v4() -> bool:
    """Whether the librtlsdr in this process supports the Blog V4. One that does holds its name."""
    libraries = re.findall(r"/\S*/librtlsdr[^/\s]*$", Path("/proc/self/maps").read_text(), re.MULTILINE)
    return any(BLOG_V4.encode() in Path(library).read_bytes() for library in set(libraries))
