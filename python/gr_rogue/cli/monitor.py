"""``gr-rogue monitor``."""

from pathlib import Path
from typing import Any

import click

from gr_rogue.cli.broker_options import alert_options
from gr_rogue.cli.hub import run_hub, site_options
from gr_rogue.cli.listen import listener_options


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@site_options
@listener_options
@alert_options
def command(sources: tuple[str, ...], site: Path, **settings: Any) -> None:
    """Turn samples into alerts, on one machine.

    Each SOURCE is a recording, - for standard input, or an osmosdr device string, and gets a listener.
    Give --name, --position and --freq once for all, or once for each. Alerts go to stdout as JSON lines.
    """
    from gr_rogue.flowgraphs.monitor import monitor_graph

    outputs = {key: settings.pop(key) for key in ("broker", "password_file", "ca_file", "webhook")}
    with monitor_graph(sources, site=site, **settings) as (listeners, graph):
        run_hub(graph, site, None if listeners.live else listeners.share_done, **outputs)
