"""A site's views as one file that needs neither a server nor the internet."""

import time
from collections.abc import Callable
from pathlib import Path

from gr_rogue.files import write_atomically
from gr_rogue.site.store import reading
from gr_rogue.web.catalog import whole_site_views
from gr_rogue.web.document import render_document
from gr_rogue.web.evidence import Evidence
from gr_rogue.web.population import emitter_rows

#: With more emitters than this, all but the suspects get a brief view, so the report can still be mailed.
MOST_IN_FULL = 500


def write_report(
    site: Path | str, path: Path | str, advance: Callable[[float], None] = lambda share: None
) -> None:
    """Write the report of `site` to `path`, telling `advance` the share done. A hub may be running."""
    evidence = Evidence()
    with reading(site) as store, store.reports.asking_of_many():
        store.protect(Path(path))
        # Like the site, a report tells who transmits when and where.
        with write_atomically(path, private=True) as file:
            views = {name: read(store) for name, read in whole_site_views(evidence).items()}
            views["server"] = {"now": time.time()}
            # Like the table, it leaves out the visitors of long ago, but not one whose alert it lists.
            listed = {row["emitter"] for row in views["emitters"]["rows"]}
            alerted = {alert["emitter"] for alert in views["alerts"]["closed"] if alert["emitter"]}
            views["emitters"]["rows"] += emitter_rows(store, store.emitters.some(alerted - listed))
            emitters = store.emitters.some(listed | alerted)
            suspects = [alert["emitter"] for alert in views["alerts"]["unresolved"] if alert["emitter"]]
            in_full = set(listed | alerted if len(emitters) <= MOST_IN_FULL else suspects[:MOST_IN_FULL])
            for done, emitter in enumerate(emitters):
                brief = emitter.emitter not in in_full
                views[f"emitter:{emitter.emitter}"] = evidence.details(store, emitter, brief=brief)
                advance(done / len(emitters))
            file.write(render_document(views).html)
