"""The swept ranges as a spectrum."""

import math

from gr_rogue.site.channels import read_channels
from gr_rogue.site.export import standings
from gr_rogue.site.store import Store
from gr_rogue.web.views import View, swept_ranges

#: Levels are powers within this width, so that narrow signals, wide ones and the noise share an axis.
_RESOLUTION_HZ = 10e3


def spectrum(store: Store) -> View:
    """Each range with its noise, and each channel with its usual and its greatest level."""
    records, names = read_channels(store), store.decisions.names()
    emitters = store.emitters.some(records)
    standing = standings(store, {it.emitter: it.carrier_hz for it in emitters})
    ranges = [
        {
            "listener": it.listener,
            "low_hz": it.center_hz - it.samp_rate / 2,
            "high_hz": it.center_hz + it.samp_rate / 2,
            "sweep_s": it.sweep_s,
            "noise_db": None if it.noise_db is None else _level(it.noise_db, it.hop_rate or it.samp_rate),
        }
        for it in swept_ranges(store)
    ]
    channels = [
        {
            "emitter": it.emitter,
            "name": names.get(it.emitter),
            "standing": standing[it.emitter],
            "carrier_hz": it.carrier_hz,
            "bandwidth_hz": it.bandwidth_hz or 0.0,
            "modulation": it.modulation,
            "first_seen": it.first_seen,
            "last_seen": it.last_seen,
            "usual_db": _level(max(it.power_db.values()), it.bandwidth_hz),
            "peak_db": _level(max(records[it.emitter].latest.peak_db.values()), it.bandwidth_hz),
        }
        for it in emitters
    ]
    return {"ranges": ranges, "channels": channels, "resolution_hz": _RESOLUTION_HZ}


def _level(power_db: float, width_hz: float | None) -> float:
    return round(power_db - 10 * math.log10(max((width_hz or 0.0) / _RESOLUTION_HZ, 1.0)), 1)
