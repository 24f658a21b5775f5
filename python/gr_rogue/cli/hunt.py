"""``gr-rogue hunt``."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.radio_options import gain_option, ppm_option, rate_option
from gr_rogue.cli.wording import counted
from gr_rogue.formats.units import format_hz, format_seconds

if TYPE_CHECKING:
    from gr_rogue.hunting.meter import Meter, Reading

_SHOW_S = 1.0
#: A bar begins at this power, and has a character for each so many decibels.
_BAR_FROM_DB, _BAR_STEP_DB = -70.0, 2.5
_log = logging.getLogger(__name__)


@click.command()
@options.site_argument
@click.argument("emitter")
@click.argument("source")
@click.option(
    "--freq",
    "center_hz",
    type=options.FREQUENCY,
    help="The centre frequency.  [default: the recording's, or one beside the emitter]",
)
@rate_option
@gain_option
@ppm_option
@click.option("--start", "start_time", type=options.TIME, help="When a recording began. With no zone, UTC.")
@click.option("--format", "sample_format", metavar="TYPE", help="A recording's samples: cu8, cs16, cf32, ...")
def command(site: Path, emitter: str, source: str, **settings: Any) -> None:
    """Show the strength of one emitter's transmissions, to walk up to it.

    EMITTER is an id or a name. SOURCE is a radio such as rtl=0, or a recording. With no --gain, the gain
    falls as the emitter gets too strong, and the readings allow for that. `serve SITE` shows the same meter.
    In a pipe, the readings are JSON lines.
    """
    from gr_rogue.pipelines.hunting import Hunt
    from gr_rogue.pipelines.stopping import stopping_at_signals
    from gr_rogue.site.hunts import read_suspects
    from gr_rogue.site.store import reading

    with reading(site) as store:
        hunt = Hunt(*read_suspects(store, emitter))
    meter, feed, count = hunt.meter, hunt.open(source, **settings), 0
    habit = f", which sends every {format_seconds(meter.period_s)}" if meter.period_s else ""
    _log.info("hunting %s at %s%s", meter.emitter, format_hz(meter.carrier_hz), habit)
    with stopping_at_signals() as stop, _sharing(site, meter) as share, _showing(meter) as show:
        try:
            for readings in hunt.follow(feed):
                if stop:
                    feed.stop()
                show(readings)
                share(bool(readings))
                count += len(readings)
        finally:
            feed.stop()
    _log.info(
        "%s was heard %s, beside %s",
        meter.emitter,
        counted(count, "time"),
        counted(meter.others, "other burst"),
    )


@contextmanager
def _sharing(site: Path, meter: "Meter") -> Iterator[Callable[[bool], None]]:
    """Keep the page's copy of the meter up to date."""
    from gr_rogue.site.hunts import write_meter

    can_write = True

    def write() -> None:
        nonlocal can_write
        try:
            if can_write:
                write_meter(site, meter)
        except OSError as error:
            can_write = False
            _log.warning("cannot write in %s (%s), so the page has no meter", site, error.strerror)

    def share(is_news: bool) -> None:
        if is_news or abs(time.time() - (meter.alive or 0.0)) > _SHOW_S:
            meter.alive = time.time()
            write()

    try:
        yield share
    finally:
        meter.alive = None
        write()


@contextmanager
def _showing(meter: "Meter") -> Iterator[Callable[[list["Reading"]], None]]:
    if not sys.stdout.isatty():
        from gr_rogue.formats.logs import LogWriter

        with closing(LogWriter(None)) as log:
            yield log.write
        return
    from rich.live import Live
    from rich.text import Text

    def countdown() -> Text:
        due_s = meter.due_in_s(time.time())
        return Text("listening" if due_s is None else f"the next is due in {due_s:.0f} s", "dim")

    def show(readings: list["Reading"]) -> None:
        for reading in readings:
            live.console.print(Text(describe(reading), "red" if reading.clipped else ""))

    with Live(get_renderable=countdown, refresh_per_second=2, transient=True) as live:
        yield show


def describe(reading: "Reading") -> str:
    """One line with a bar."""
    bar = "#" * min(max(round((reading.power_db - _BAR_FROM_DB) / _BAR_STEP_DB), 1), 36)
    trend = f"{reading.change_db:+5.1f} {reading.trend}" if reading.trend else ""
    clock = time.strftime("%H:%M:%S", time.localtime(reading.time))
    return f"{clock} {reading.power_db:6.1f} dB {trend:14} {bar}{' CLIPPED' * reading.clipped}"
