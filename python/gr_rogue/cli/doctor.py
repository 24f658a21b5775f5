"""``gr-rogue doctor``: what is wrong with this machine's set-up, and the remedy."""

import ctypes
import shutil
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal

import click

from gr_rogue.cli import options
from gr_rogue.cli.findings import Finding, probe, show
from gr_rogue.formats.units import format_time
from gr_rogue.requirements import library_fault

_OLDEST_GNU_RADIO = (3, 10)
#: The start of 2025. A small computer with no battery wakes up long before it.
_EARLIEST_PLAUSIBLE_TIME = 1_735_689_600


@click.command()
@click.argument("device", required=False)
@click.option("--fix", is_flag=True, help="Make GNU Radio Companion find the blocks, for this user.")
@click.option("--freq", "center_hz", type=options.FREQUENCY, help="Where DEVICE listens.  [default: 433.92M]")
@click.option("--rate", "samp_rate", type=options.RATE, help="Samples a second.  [default: the radio's]")
@click.option("--gain", "gain_db", metavar="GAIN", help="A gain to judge.  [default: a sound one is found]")
@click.option("--ppm", type=int, metavar="N", help="How fast the radio's crystal runs.")
def command(device: str | None, fix: bool, **tuning: Any) -> int:
    """Check this machine's set-up, and give the remedy for what is wrong.

    With a DEVICE such as rtl=0, listen to it for a few seconds instead: whether it hears anything, its
    noise floor, clipping and lost samples, and which gain to use.
    """
    given = {name: value for name, value in tuning.items() if value is not None}
    if device is None:
        if given:
            raise click.UsageError("--freq, --rate, --gain and --ppm need a DEVICE, such as rtl=0")
        return int(show(_examine(fix=fix)))
    if fix:
        raise click.UsageError("--fix takes no DEVICE")
    from gr_rogue.cli.doctor_radios import hearing

    return int(show(hearing(device, **given)))


def _examine(*, fix: bool) -> Iterator[Finding]:
    if missing := library_fault():
        # The other checks need some of them.
        yield Finding("FAIL", "Libraries", *missing)
        return
    from gr_rogue.cli.doctor_radios import plugged_in

    gnu_radio, numpy = _gnu_radio_and_numpy()
    yield from (
        Finding("ok", "Libraries", "installed"),
        gnu_radio,
        numpy,
        _osmosdr(),
        *plugged_in(),
        _clock(),
    )
    if gnu_radio.level == numpy.level == "ok":
        yield from _companion(fix=fix)


def _gnu_radio_and_numpy() -> tuple[Finding, Finding]:
    from numpy import __version__ as numpy_version

    numpy = Finding("ok", "NumPy", numpy_version)
    loaded = probe("from gnuradio import gr; print(gr.version())")
    version = loaded.stdout.strip().lstrip("v")
    if "numpy" in loaded.stderr.lower() and numpy_version.partition(".")[0] != "1":
        remedy = f"Run: {sys.executable} -m pip install 'numpy<2'"
        numpy = Finding("FAIL", "NumPy", f"{numpy_version}, but GNU Radio was built for NumPy 1", remedy)
        return Finding("note", "GNU Radio", "cannot be checked until NumPy suits it"), numpy
    if loaded.returncode:
        cause = "".join(loaded.stderr.strip().splitlines()[-1:])
        remedy = (
            "Install it (apt install gnuradio), and make the virtual environment with "
            "/usr/bin/python3 -m venv --system-site-packages. Only radios and the blocks need it."
        )
        return Finding("FAIL", "GNU Radio", f"{sys.executable} cannot import it: {cause}", remedy), numpy
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_GNU_RADIO:
        return Finding("FAIL", "GNU Radio", f"{version} is too old", "Install 3.10 or later."), numpy
    return Finding("ok", "GNU Radio", version), numpy


def _osmosdr() -> Finding:
    if probe("import osmosdr").returncode:
        remedy = "Run: apt install gr-osmosdr, or conda install gnuradio-osmosdr"
        return Finding(
            "note", "osmosdr", "missing, so recordings and rtl_tcp work, and other radios do not", remedy
        )
    return Finding("ok", "osmosdr", "installed")


def _clock() -> Finding:
    now = time.time()
    remedy = "Listeners must agree within a second. Run: sudo timedatectl set-ntp true"
    if now < _EARLIEST_PLAUSIBLE_TIME:
        return Finding("FAIL", "Clock", f"{format_time(now)} is in the past", remedy)
    # A request of all zeros only asks. The answer is 5, TIME_ERROR, while nothing steers the clock.
    ask = getattr(ctypes.CDLL(None), "adjtimex", None)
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
    if probe("import gi; gi.require_version('Gtk', '3.0')").returncode:
        yield Finding(
            "note", "GRC", "has no GTK 3 to open its window with", "Run: apt install gir1.2-gtk-3.0"
        )
    if companion.can_import():
        yield Finding("ok", "GRC", "can import the blocks")
    else:
        start = f"Start it with this Python: {sys.executable} {program}"
        yield Finding(trouble, "GRC", "cannot import the blocks", start if fix else remedy)
