"""Which clips matter to a site, and fetching those from its listeners."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from gr_rogue.radio.evidence.clips import FLAGGED, RAISING, ClipStore, Key
from gr_rogue.site.store import CLIPS, Store

if TYPE_CHECKING:
    from gr_rogue.network.broker import Broker

#: So many of an emitter's clips are wanted from before its alert, and from before each update of that.
_CLIPS_EACH_TIME = 12
_SOUGHT_S = 6 * 3600.0
#: Listeners date one transmission no further apart.
_SAME_TRANSMISSION_S = 2.5


def find_clips_before(store: Store, emitter: str, time: float) -> dict[Key, bool]:
    """Return an emitter's latest clips up to a time, and whether each is of the very last transmission."""
    start = max(
        [time - _SOUGHT_S, *(it.first_seen - _SAME_TRANSMISSION_S for it in store.emitters.some([emitter]))]
    )
    heard = store.reports.latest_between(emitter, start, time + _SAME_TRANSMISSION_S, 4 * _CLIPS_EACH_TIME)
    last = next((it.time for it in heard if it.time <= time), time)
    return {
        (it.listener, it.given_time, it.carrier_hz): it.time > last - _SAME_TRANSMISSION_S
        for it in heard[:_CLIPS_EACH_TIME]
    }


def find_worth(site: Path, listener: str, time: float, carrier_hz: float) -> int:
    """Return the worth of an observation's clip."""
    with Store(site) as store, store.reading():
        if (emitter := store.reports.suspect_behind(listener, time, carrier_hz)) is None:
            return 0
        raised = [find_clips_before(store, emitter, it.time) for it in store.alerts.of(emitter)]
        return RAISING if any(clips.get((listener, time, carrier_hz)) for clips in raised) else FLAGGED


class Wanted:
    """Gives the worth of each clip that a site's unresolved alerts rest on, those that raised one first."""

    def __init__(self, site: Path) -> None:
        self._site = site
        self._found: dict[tuple[str, float], dict[Key, bool]] = {}

    def __call__(self) -> dict[Key, int]:
        with Store(self._site) as store, store.reading():
            alerts = [it for it in store.alerts.unresolved() if it.kind != "notice"]
            alerts.sort(key=lambda it: it.kind != "rogue")
            raised = [(it.emitter, it.time) for it in alerts if it.emitter]
            updated = [(it.emitter, it.updated) for it in alerts if it.emitter]
            self._found = {
                moment: self._found.get(moment) or find_clips_before(store, *moment)
                for moment in (*raised, *updated)
            }
        raising = {key: RAISING for it in raised for key, is_last in self._found[it].items() if is_last}
        return raising | {
            key: FLAGGED for clips in self._found.values() for key in clips if key not in raising
        }


@contextmanager
def fetching_clips(broker: "Broker", site: Path, quota_bytes: int) -> Iterator[None]:
    """Meanwhile, ask the listeners on a broker for the site's evidence."""
    from gr_rogue.network.clips import ClipFetcher

    with Store(site) as store:
        folder = store.clips_folder() or site / CLIPS
    with (
        closing(ClipStore(folder, quota_bytes=quota_bytes)) as clips,
        closing(ClipFetcher(broker, clips, Wanted(site))),
    ):
        yield
