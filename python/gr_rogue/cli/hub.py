"""``gr-rogue hub``, and the site's options that ``monitor`` shares."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.broker_options import alert_couriers, hub_broker_options, mqtt_sources
from gr_rogue.cli.progress import progress
from gr_rogue.formats.units import format_seconds

if TYPE_CHECKING:
    from gr_rogue.flowgraphs.hub import HubGraph

_log = logging.getLogger(__name__)

site_options = options.stack(
    click.option("--site", type=options.PATH, metavar="DIR", required=True, help="The site's folder."),
    click.option(
        "--learn", "learn_s", type=options.DURATION, help="How long to learn.  [default: the site's, or 24h]"
    ),
    click.option(
        "--window",
        "window_s",
        type=options.DURATION,
        help="Habits are averaged over twelve of these.  [default: the site's, or 5m]",
    ),
    click.option(
        "--retention",
        "retention_s",
        type=options.DURATION,
        help="Delete observations once they are this old.  [default: never]",
    ),
)


@click.command()
@click.argument("logs", nargs=-1, metavar="[LOG]...", type=options.PATH)
@site_options
@hub_broker_options
def command(
    logs: tuple[Path, ...],
    band: tuple[float, float] | None,
    webhook: str | None,
    broker: str | None,
    password_file: Path | None,
    ca_file: Path | None,
    **settings: Any,
) -> None:
    """Turn observations into alerts.

    Learns for --learn, trains a model, and then judges by it. A LOG is from listen, simulate or
    rtl_433, or is - for standard input. Logs are read first; a broker is then served until SIGTERM.
    Alerts go to stdout as JSON lines.
    """
    if not logs and not broker:
        raise click.UsageError("give a LOG to read, or --broker")
    from gr_rogue import blocks
    from gr_rogue.flowgraphs.hub import HubGraph

    access: dict[str, Any] = {"broker": broker, "password_file": password_file, "ca_file": ca_file}
    receivers = mqtt_sources(band=band, **access)
    if logs:
        reader = blocks.log_source(paths=logs)
        is_piped = not all(log.is_file() for log in logs)
        graph = HubGraph([reader], live=is_piped, flush_on_stop=is_piped, **settings)
        share_done = None if is_piped else lambda: reader.share_done
        if not run_hub(graph, settings["site"], share_done, webhook=webhook, **access):
            return
    if receivers:
        graph = HubGraph(receivers, live=True, flush_on_stop=True, **settings)
        graph.confirm_commits_to(receivers[0])
        run_hub(graph, settings["site"], None, webhook=webhook, **access)


def run_hub(graph: "HubGraph", site: Path, share_done: Callable[[], float] | None, **outputs: Any) -> bool:
    """Run a hub with its alerts going to stdout and `outputs`. Return whether its sources ended."""
    from gr_rogue.formats.logs import LogWriter
    from gr_rogue.site.outbox import Outbox

    with alert_couriers(partial(Outbox, site), **outputs):
        if share_done is None:
            _log.info("%s: %s", site, "learning" if graph.hub.is_learning else "judging")
            ended = graph.run(LogWriter(None).write)
        else:
            with progress("Working") as advance:
                ended = graph.run(LogWriter(None).write, tick=lambda: advance(share_done()))
    _summarise(site, graph.hub.duplicates)
    return ended


def _summarise(site: Path, duplicates: int) -> None:
    from gr_rogue.site.policy import read_choice
    from gr_rogue.site.state import SiteState
    from gr_rogue.site.store import Store

    with Store(site) as store:
        state, model = SiteState.of(store), read_choice(store).model
        emitters = store.scalar("SELECT count(*) FROM emitters")
        alerts = store.execute("SELECT count(*), kind FROM alerts WHERE state != 'closed' GROUP BY kind")
        unresolved = ", ".join(f"{count} {kind}" for count, kind in alerts) or "none"
    _log.info(
        "%s: %s observations, %s emitters; open alerts: %s",
        site,
        f"{state.observations:,}",
        emitters,
        unresolved,
    )
    if duplicates:
        _log.info("%s reports were in the site already", f"{duplicates:,}")
    if state.unused:
        _log.warning(
            "%s observations are stored but unused: too late, or from a bad clock", f"{state.unused:,}"
        )
    if model is None:
        _log.warning(
            "still learning, after %s of %s, so nothing was judged: give it more, or a shorter --learn",
            format_seconds(state.learned_s),
            format_seconds(state.learn_s),
        )
