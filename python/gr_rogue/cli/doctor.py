"""``gr-rogue doctor``: what is wrong with this machine's set-up, and the remedy."""

import ctypes
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

import click

from gr_rogue.formats.units import format_time
from gr_rogue.radio.devices.usb import attached_radios

_OLDEST_GNU_RADIO = (3, 10)
#: The start of 2025. A small computer with no battery wakes up long before it.
_EARLIEST_PLAUSIBLE_TIME = 1_735_689_600
_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


class Finding(NamedTuple):
    """The result of one check. A note matters only to some uses."""

    level: Literal["ok", "note", "FAIL"]
    subject: str
    text: str
    remedy: str = ""


@click.command()
@click.option("--fix", is_flag=True, help="Make GNU Radio Companion find the blocks, for this user.")
def command(fix: bool) -> int:
    """Check this machine's set-up, and give the remedy for what is wrong."""
    failed = False
    for finding in _examine(fix=fix):
        level = click.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
        click.echo(f"{level}  {finding.subject:10} {finding.text}")
        if finding.remedy:
            click.echo(f"{'':17}{finding.remedy}")
        failed |= finding.level == "FAIL"
    return int(failed)


def _examine(*, fix: bool) -> Iterator[Finding]:
    gnu_radio, numpy = _gnu_radio_and_numpy()
    yield from (gnu_radio, numpy, _osmosdr(), *_radios(), _clock())
    if gnu_radio.level == numpy.level == "ok":
        yield from _companion(fix=fix)


def _probe(code: str) -> subprocess.CompletedProcess[str]:
    """Run `code` apart, because a library that was built for another NumPy may crash."""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def _gnu_radio_and_numpy() -> tuple[Finding, Finding]:
    from numpy import __version__ as numpy_version

    numpy = Finding("ok", "NumPy", numpy_version)
    probe = _probe("from gnuradio import gr; print(gr.version())")
    version = probe.stdout.strip().lstrip("v")
    if "numpy" in probe.stderr.lower() and numpy_version.partition(".")[0] != "1":
        remedy = f"Run: {sys.executable} -m pip install 'numpy<2'"
        numpy = Finding("FAIL", "NumPy", f"{numpy_version}, but GNU Radio was built for NumPy 1", remedy)
        return Finding("note", "GNU Radio", "cannot be checked until NumPy suits it"), numpy
    if probe.returncode:
        cause = "".join(probe.stderr.strip().splitlines()[-1:])
        remedy = (
            "Install it (apt install gnuradio), and make the virtual environment with "
            "/usr/bin/python3 -m venv --system-site-packages. Only radios and the blocks need it."
        )
        return Finding("FAIL", "GNU Radio", f"{sys.executable} cannot import it: {cause}", remedy), numpy
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_GNU_RADIO:
        return Finding("FAIL", "GNU Radio", f"{version} is too old", "Install 3.10 or later."), numpy
    return Finding("ok", "GNU Radio", version), numpy


def _osmosdr() -> Finding:
    if _probe("import osmosdr").returncode:
        remedy = "Run: apt install gr-osmosdr, or conda install gnuradio-osmosdr"
        return Finding("note", "osmosdr", "missing, so recordings work and radios do not", remedy)
    return Finding("ok", "osmosdr", "installed")


def _radios() -> Iterator[Finding]:
    radios = attached_radios()
    if not radios:
        remedy = "Plug one in, or listen to a recording or to rtl_tcp=HOST:1234."
        yield Finding("note", "Radio", "no RTL-SDR, HackRF, Airspy or bladeRF on USB", remedy)
    for radio in radios:
        if not radio.permitted:
            remedy = "Run: sudo usermod -aG plugdev $USER. Then log in again, and plug the radio in again."
            yield Finding("FAIL", "Radio", f"{radio.name}, which this user may not open", remedy)
        elif radio.claimed:
            remedy = "If it will not open, put `blacklist dvb_usb_rtl28xxu` in /etc/modprobe.d/rtl.conf."
            yield Finding("note", "Radio", f"{radio.name}, claimed by the television driver", remedy)
        else:
            yield Finding("ok", "Radio", f"{radio.name}: gr-rogue listen {radio.device}")


def _clock() -> Finding:
    now = time.time()
    remedy = "Listeners must agree within a second. Run: sudo timedatectl set-ntp true"
    if now < _EARLIEST_PLAUSIBLE_TIME:
        return Finding("FAIL", "Clock", f"{format_time(now)} is in the past", remedy)
    # A request of all zeros only asks. The answer is 5, TIME_ERROR, while nothing steers the clock.
    ask = getattr(ctypes.CDLL(None), "adjtimex", None) if sys.platform == "linux" else None
    if ask and 0 <= ask(ctypes.create_string_buffer(512)) < 5:
        return Finding("ok", "Clock", f"{format_time(now)}, synchronised")
    return Finding("note", "Clock", f"{format_time(now)}, not known to be synchronised", remedy)


def _companion(*, fix: bool) -> Iterator[Finding]:
    trouble: Literal["note", "FAIL"] = "FAIL" if fix else "note"
    program = shutil.which("gnuradio-companion")
    if not program or not find_spec("gnuradio.grc"):
        remedy = "Only editing flowgraphs needs it: apt install gnuradio, or conda install gnuradio-grc"
        yield Finding(trouble, "GRC", "not installed with this GNU Radio", remedy)
        return
    from gr_rogue.flowgraphs import companion

    if fix:
        yield Finding("ok", "GRC", f"put the blocks' definitions in {companion.install()}")
    remedy = "Run: gr-rogue doctor --fix"
    if unseen := companion.unseen_blocks():
        stale = "Delete the older rogue_*.block.yml from GRC's block path."
        yield Finding(trouble, "GRC", f"does not see {len(unseen)} of the blocks", stale if fix else remedy)
    else:
        yield Finding("ok", "GRC", "sees the blocks")
    if _probe("import gi; gi.require_version('Gtk', '3.0')").returncode:
        yield Finding(
            "note", "GRC", "has no GTK 3 to open its window with", "Run: apt install gir1.2-gtk-3.0"
        )
    if companion.can_import():
        yield Finding("ok", "GRC", "can import the blocks")
    else:
        start = f"Start it with this Python: {sys.executable} {program}"
        yield Finding(trouble, "GRC", "cannot import the blocks", start if fix else remedy)
