"""What a command says of a site when it has worked on it."""

import logging
from pathlib import Path

from gr_rogue.cli.wording import counted
from gr_rogue.formats.units import format_seconds

_log = logging.getLogger(__name__)


def summarise(site: Path, duplicates: int = 0) -> None:
    """Give the site's totals, and say if anything has not been judged."""
    from gr_rogue.site.store import reading

    with reading(site) as store:
        state, model, emitters = store.state(), store.models.choice().model, store.emitters.count()
        unresolved = ", ".join(f"{count} {kind}" for kind, count in store.alerts.count_unresolved().items())
    totals = counted(state.observations, "observation"), counted(emitters, "emitter")
    _log.info("%s has %s and %s; open alerts: %s", site, *totals, unresolved or "none")
    if duplicates:
        _log.info("left out %s that repeated an earlier one", counted(duplicates, "report"))
    if state.unused:
        _log.warning(
            "stored but not judged, for want of a true time: %s", counted(state.unused, "observation")
        )
    if model is None:
        _log.warning(
            "still learning, after %s of %s, so nothing was judged: give it more, or a shorter --learn",
            format_seconds(state.learned_s),
            format_seconds(state.learn_s),
        )
