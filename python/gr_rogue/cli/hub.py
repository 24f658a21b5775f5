"""``gr-rogue hub``, and the site's options that ``monitor`` shares."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gr_rogue.cli import options
from gr_rogue.cli.broker_options import band_option, open_receiver
from gr_rogue.cli.output_options import output_options, take_outputs
from gr_rogue.cli.progress import showing_progress
from gr_rogue.cli.summary import summarise

if TYPE_CHECKING:
    from gr_rogue.notifying.outputs import Outputs
    from gr_rogue.pipelines.inbox import Source
    from gr_rogue.site.hub import Hub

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
@output_options
@band_option
@click.option(
    "--clips-quota",
    type=options.SIZE,
    default="1G",
    help="The room for the clips that listeners share through the broker.",
)
def command(
    logs: tuple[Path, ...], band: tuple[float, float] | None, clips_quota: int, **settings: Any
) -> None:
    """Turn observations into alerts.

    Learns for --learn, trains a model, and then judges by it. A LOG is from listen, simulate,
    rtl_433, ChirpStack or The Things Stack, or is - for standard input. Logs are read first; a broker
    is then served until SIGTERM. Alerts go to stdout as JSON lines.
    """
    if not logs and not settings["broker"]:
        raise click.UsageError("give a LOG to read, or --broker")
    from gr_rogue.pipelines.hub import received
    from gr_rogue.pipelines.inbox import Delivery, source_of
    from gr_rogue.pipelines.logs import LogReader
    from gr_rogue.site.hub import Hub

    outputs = take_outputs(settings)

    def run(hub: Hub, source: "Source", **manner: Any) -> bool:
        return run_hub(hub, [source], site=settings["site"], outputs=outputs, **manner)

    with ExitStack() as stack:
        receiver = open_receiver(stack, outputs.broker, band)
        if logs:
            reader = LogReader(logs)
            is_piped = not all(log.is_file() for log in logs)
            source = source_of(map(Delivery, reader), is_piped=is_piped)
            if not run(Hub(**settings), source, share_done=None if is_piped else lambda: reader.share_done):
                return
        if receiver and outputs.broker:
            from gr_rogue.pipelines.clips import fetching_clips

            hub = stack.enter_context(closing(Hub(**settings)))
            stack.enter_context(fetching_clips(outputs.broker, settings["site"], clips_quota))
            run(hub, source_of(received(receiver)), confirm=receiver.acknowledge)


def run_hub(
    hub: "Hub",
    sources: Sequence["Source"],
    *,
    site: Path,
    outputs: "Outputs",
    share_done: Callable[[], float] | None = None,
    confirm: Callable[[bytes], object] = lambda receipt: None,
) -> bool:
    """Run `hub` and close it, with its alerts going to stdout and `outputs`.

    Return whether its sources ended. Those that have no `share_done` are live.
    """
    from gr_rogue.formats.logs import LogWriter
    from gr_rogue.pipelines.hub import feed_hub
    from gr_rogue.pipelines.stopping import stopping_at_signals

    live, announce = share_done is None, LogWriter(None).write
    with (
        stopping_at_signals() as stop,
        closing(hub),
        outputs.delivering(site, lambda: bool(stop)),
        showing_progress("Working", share_done) as tick,
    ):
        if live:
            _log.info("%s: %s", site, "learning" if hub.is_learning else "judging")
        feed_hub(hub, sources, site=site, live=live, stop=stop, announce=announce, confirm=confirm, tick=tick)
    summarise(site, hub.duplicates)
    return not stop
