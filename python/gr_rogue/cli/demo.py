"""``gr-rogue demo``: a simulated street, from samples to alerts."""

import logging
import shlex
import shutil
import signal
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gr_rogue.cli import options
from gr_rogue.cli.progress import progress, showing_progress
from gr_rogue.errors import InputError
from gr_rogue.formats import units

if TYPE_CHECKING:
    from gr_rogue.simulation import Town

_WINDOW_S = 5.0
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

    Three listeners' samples pass through the same stages as a radio's would. The hub learns the street
    and flags the rogues that arrive. Only an earlier demo's site is ever replaced.
    """
    from gr_rogue.cli.precompile import precompiling
    from gr_rogue.simulation import Town, load_scenario
    from gr_rogue.simulation.output import write_recordings
    from gr_rogue.web.report import write_report

    _require_replaceable(site)
    town = Town(load_scenario("demo", **({} if seed is None else {"seed": seed})))
    scenario = town.scenario
    with ExitStack() as stack:
        # SIGTERM ends the run as Ctrl-C does, so that the samples are removed.
        stack.callback(
            signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler)
        )
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gr-rogue-")))
        _log.info(
            "Simulating %s of a street: %d civilians, %d listeners, and %d rogues that arrive after %s.",
            units.format_seconds(scenario.duration_s),
            scenario.civilians,
            scenario.listeners,
            scenario.late_rogues,
            units.format_seconds(scenario.arrival_s),
        )
        with progress("simulating") as advance, precompiling():
            recordings = write_recordings(town, scratch, advance)
            _log.info("Loading compiled code. After an installation, compiling it takes a minute or two.")
        _monitor(recordings, scratch / "site", learn_s=scenario.arrival_s)
        _move(scratch / "site", site)
        _show(town, scratch, site)
    write_report(site, site / _REPORT)
    click.echo(f"Report: {site / _REPORT}\nLive page: gr-rogue serve {shlex.quote(str(site))}")


def _monitor(recordings: list[Path], site: Path, *, learn_s: float) -> None:
    from gr_rogue.pipelines.hub import feed_hub
    from gr_rogue.pipelines.listeners import open_listeners
    from gr_rogue.pipelines.stopping import stopping_at_signals
    from gr_rogue.site.hub import Hub

    _log.info("Listening, and learning for %s.", units.format_seconds(learn_s))
    with (
        stopping_at_signals() as stop,
        closing(open_listeners(recordings)) as listeners,
        closing(Hub(site, learn_s=learn_s, window_s=_WINDOW_S)) as hub,
        showing_progress("listening", listeners.share_done) as tick,
    ):
        feed_hub(hub, listeners.sources, site=site, live=False, stop=stop, tick=tick)
    if stop:
        raise click.Abort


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


def _show(town: "Town", truth: Path, site: Path) -> None:
    """Print each alert beside the truth, which nothing has read until now."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from gr_rogue.simulation.truth import identify
    from gr_rogue.site.store import Store

    with Store(site) as store:
        observations, alerts = store.reports.sightings(), store.alerts.all()
    true_names = identify(
        truth, ((it.listener, it.time, it.carrier_hz, it.emitter) for it in observations if it.emitter)
    )
    emitters = {emitter.name: emitter for emitter in town.emitters}
    start = town.scenario.start_time

    def truth_of(name: str | None) -> str:
        if name is None:
            return "no real emitter"
        emitter = emitters[name]
        if not emitter.rogue:
            return f"civilian: {emitter.kind}"
        radio = f"borrowed {emitter.kind} radio" if emitter.borrowed else emitter.kind
        return f"rogue since {emitter.arrival_time - start:.0f} s: {radio}"

    table = Table("At", "Alert", "Why", "Truth", box=box.SIMPLE_HEAD, show_lines=True, show_edge=False)
    for alert in alerts:
        truly = truth_of(true_names.get(alert.emitter)) if alert.emitter else ""
        who = f"{alert.kind} {alert.emitter or alert.family or alert.listener}"
        table.add_row(f"{alert.time - start:.0f} s", who, alert.reason, truly)
    flagged = {true_names.get(alert.emitter or "") for alert in alerts if alert.kind == "rogue"}
    rogues = {name for name, emitter in emitters.items() if emitter.rogue}
    for name in sorted(rogues - flagged):
        table.add_row("", "missed", "", truth_of(name))
    Console(markup=False, highlight=False).print(table)
    click.echo(
        f"{len(observations):,} observations showed {len(true_names)} emitters; there are {len(emitters)}.\n"
        f"Flagged {len(rogues & flagged)} of {len(rogues)} rogues, "
        f"and {len(flagged & emitters.keys() - rogues)} of {len(emitters) - len(rogues)} civilians."
    )
