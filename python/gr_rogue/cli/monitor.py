"""``gr-rogue monitor``."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from gr_rogue.cli.hub import run_hub, site_options
from gr_rogue.cli.listen import listener_options
from gr_rogue.cli.output_options import output_options, take_outputs


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@site_options
@listener_options
@output_options
def command(sources: tuple[str, ...], site: Path, **settings: Any) -> None:
    """Turn samples into alerts, on one machine.

    Each SOURCE is a recording, - for standard input, or an osmosdr device string, and gets a listener.
    Give --name, --position and --freq once for all, or once for each. Alerts go to stdout as JSON lines.
    """
    from gr_rogue.pipelines.clips import find_worth
    from gr_rogue.pipelines.listeners import open_listeners
    from gr_rogue.site.hub import Hub
    from gr_rogue.site.store import Store

    outputs = take_outputs(settings)
    spans = {key: settings.pop(key) for key in ("learn_s", "window_s", "retention_s")}
    with closing(open_listeners(sources, **settings)) as listeners:
        hub = Hub(site, **spans)
        if listeners.clips:
            with Store(site) as store:
                store.note_clips_folder(Path(settings["clips"]))
            listeners.clips.worth = partial(find_worth, site)
        share_done = None if listeners.live else listeners.share_done
        run_hub(hub, listeners.ready_sources(), site=site, share_done=share_done, outputs=outputs)
