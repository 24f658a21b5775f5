"""``gr-rogue demo``: a simulated street, from samples to alerts."""

import logging
import shlex
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress
from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_seconds

if TYPE_CHECKING:
    from gr_rogue.records import Observation, Report
    from gr_rogue.simulation import Town

_WINDOW_S = 15.0
_REPORT = "report.html"
#: Marks a site as the demo's, and holds the number of its last report.
_MARK = "demo.txt"
_log = logging.getLogger(__name__)


@click.command()
@click.option(
    "--site", type=options.PATH, default="demo-site", metavar="DIR", help="Where to leave the site."
)
@options.seed_option
def command(site: Path, seed: int | None) -> None:
    """Catch rogues in a simulated street, with no radio.

    Three listeners' samples pass through the same stages as a radio's would. The hub learns the street's
    families, lets its cars pass, and flags the rogues. Only an earlier demo's site is ever replaced.
    """
    from gr_rogue.cli.demo_results import describe_results
    from gr_rogue.cli.precompile import precompiling
    from gr_rogue.radio.rehearsal import rehearse
    from gr_rogue.simulation import load_scenario
    from gr_rogue.simulation.avenue import Avenue
    from gr_rogue.web.report import write_report

    _require_replaceable(site)
    town = Avenue(load_scenario("avenue", **({} if seed is None else {"seed": seed})))
    scenario = town.scenario
    with ExitStack() as stack:
        # SIGTERM ends the run as Ctrl-C does, so that nothing is left behind.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        made = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gr-rogue-")), "site")
        _log.info(
            "listening to %s of a simulated street with %d receivers, and learning from the first %s",
            format_seconds(scenario.duration_s),
            scenario.listeners,
            format_seconds(scenario.arrival_s),
        )
        with progress("Listening") as advance, precompiling("hub"):
            rehearse()
            reports, drawn = _listen(town, advance)
        _judge(reports, made, learn_s=scenario.arrival_s)
        _move(made, site)
    write_report(site, site / _REPORT)
    # A pipe has no width, and gets the whole of each line.
    click.echo("\n".join(describe_results(town, drawn, site, shutil.get_terminal_size((200, 0)).columns)))
    click.echo(f"Report: {site / _REPORT}\nLive page: gr-rogue serve {shlex.quote(str(site))}")


def _listen(town: "Town", advance: Callable[[float], None]) -> tuple[list["Report"], list["Observation"]]:
    """Return what the listeners report of the town's samples, and the bursts that were really drawn."""
    from concurrent.futures import ThreadPoolExecutor

    from msgspec.structs import replace

    from gr_rogue.radio.listener import Listener
    from gr_rogue.records import Status
    from gr_rogue.simulation.samples import render

    reports: list[Report] = []
    drawn: list[Observation] = []

    def hear(number: int) -> Iterator[list["Report"]]:
        listener = Listener(
            name=town.listeners[number].name,
            samp_rate=town.scenario.samp_rate,
            center_hz=town.scenario.center_hz,
            start_time=float(town.clock_time(number, 0)),
        )
        for part in render(town, number):
            drawn.extend(part.bursts)
            yield listener.push(part.samples)
            if number == 0:
                advance(part.share_done)
        yield listener.flush()

    hearings = [hear(number) for number in range(len(town.listeners))]
    with ThreadPoolExecutor() as pool:
        # Each takes one step at a time, so that the reports come in one order and Ctrl-C is soon obeyed.
        while (steps := list(pool.map(lambda it: next(it, None), hearings)))[0] is not None:
            for receiver, step in zip(town.listeners, steps, strict=True):
                place = {"latitude": receiver.latitude, "longitude": receiver.longitude}
                reports += [replace(it, **place) if isinstance(it, Status) else it for it in step or ()]
    return reports, drawn


def _judge(reports: list["Report"], site: Path, *, learn_s: float) -> None:
    from gr_rogue.site.hub import Hub

    # What the hub would say of its model is among the results.
    remarks = logging.getLogger("gr_rogue.site")
    with ExitStack() as stack:
        stack.callback(remarks.setLevel, remarks.level)
        remarks.setLevel(logging.ERROR)
        hub = stack.enter_context(closing(Hub(site, learn_s=learn_s, window_s=_WINDOW_S)))
        hub.push(reports)
        hub.flush()


def _last_report(site: Path) -> str:
    from gr_rogue.site.store import Store

    with Store(site) as store:
        last_id = store.state().last_id
    return f"Made by gr-rogue demo, which may replace this site while its last report is {last_id}.\n"


def _require_replaceable(site: Path) -> None:
    """Refuse any folder but an empty one, or a demo's site to which no hub has added since."""
    mark = site / _MARK
    if (
        site.exists()
        and any(site.iterdir())
        and not (mark.is_file() and mark.read_text() == _last_report(site))
    ):
        raise InputError(f"{site} holds more than an earlier demo: name another folder with --site")


def _move(made: Path, site: Path) -> None:
    """Put the finished site in place of an earlier demo's, and leave the user's other files there."""
    from gr_rogue.site.store import DATABASE

    (made / _MARK).write_text(_last_report(made))
    _require_replaceable(site)
    for stale in (*site.glob(f"{DATABASE}*"), *site.glob("models/*")):
        stale.unlink()
    shutil.copytree(made, site, dirs_exist_ok=True)
