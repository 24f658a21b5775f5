"""What a site tells a hunt, and the file through which the hunt's meter reaches the page."""

from collections import Counter
from pathlib import Path

import msgspec

from gr_rogue.files import write_atomically
from gr_rogue.hunting.meter import Meter
from gr_rogue.hunting.recognition import MOST_PPM, Suspect
from gr_rogue.records import Emitter, Observation
from gr_rogue.site.store import Store

_METER_FILE = "hunt.json"
_RECENT, _MOST_OTHERS, _MOST_SOUGHT = 200, 48, 2000
#: Emitters further off cannot be mistaken for the quarry, but still show the difference of the crystals.
_AROUND_HZ = 500e3


def read_suspects(store: Store, spelled: str) -> tuple[Suspect, list[Suspect]]:
    """Return the emitter with this id or name, and those around it that have been heard the most."""
    quarry = store.emitters.get(store.emitters.find(spelled))
    reach_hz = _AROUND_HZ + 1e-6 * MOST_PPM * abs(quarry.carrier_hz)
    band = quarry.carrier_hz - reach_hz, quarry.carrier_hz + reach_hz
    others = store.emitters.latest(_MOST_SOUGHT, but=[quarry.emitter], carrier_hz=band)
    others.sort(key=lambda it: -it.transmissions)
    return _describe(store, quarry), [_describe(store, it) for it in others[:_MOST_OTHERS]]


def _describe(store: Store, emitter: Emitter) -> Suspect:
    # An emitter's record is brought up to date once a window, so its last bursts may be later than it says.
    recent = store.reports.latest_of(emitter.track, emitter.last_seen + store.state().window_s, _RECENT)
    [(best, _)] = Counter(it.listener for it in recent).most_common(1) or [("", 0)]
    names = "listener", "time", "duration_s", "carrier_hz", "bandwidth_hz", "power_db"
    own = [Observation(**{name: getattr(it, name) for name in names}) for it in recent if it.listener == best]
    return Suspect.of(emitter, own)


def write_meter(site: Path, meter: Meter) -> None:
    with write_atomically(site / _METER_FILE, "wb") as file:
        file.write(msgspec.json.encode(meter))


def read_meter(site: Path) -> Meter | None:
    """Return the meter of the site's latest hunt, if it has had one."""
    try:
        return msgspec.json.decode((site / _METER_FILE).read_bytes(), type=Meter)
    except (OSError, msgspec.DecodeError):
        return None
