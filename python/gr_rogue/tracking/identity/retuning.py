"""Undoing what a listener's step did to the tracks, before it was noticed."""

import numpy as np

from gr_rogue.tracking.features.windows import PAGE
from gr_rogue.tracking.identity.pattern import set_power
from gr_rogue.tracking.identity.schedule import retune_schedule
from gr_rogue.tracking.identity.signature import restate_carrier
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.tables import Record, Table

_DECLARED: Record = PAGE["sums"].metadata
_BOOKED_CARRIER = _DECLARED["names"].index("carrier_hz")


def find_readings(tracks: Table, listener: int) -> tuple[Table, Table]:
    """Return the slots of the tracks that a listener has heard, and its place among the readings of each."""
    readings = tracks["readings"]
    is_used = np.arange(readings["at"].shape[1]) < readings["count"][:, None]
    slots, places = np.nonzero((readings["at"]["listener"] == listener) & is_used)
    return slots, places


def retune_young(track: Record, pages: Table, reading: Record, error: float, step: float) -> None:
    """Correct a track that began after a `step` of tuning, which left its listener with this `error`."""
    signature = track["signature"]
    reading["true_hz"] = reading["carrier"]["usual"] / (1 + error)
    excess = step if signature["hopping"] else signature["means"][CARRIER] / reading["true_hz"] - 1
    retune_schedule(track["schedule"], excess)
    restate_carrier(track, signature["means"][CARRIER] / (1 + excess))
    pages["sums"][:, _BOOKED_CARRIER] /= 1 + excess


def retune_old(track: Record, pages: Table, reading: Record, since: float, window: int) -> None:
    """Give a track back the carrier that it had at a time, which lies in `window`."""
    true_hz = reading["true_hz"]
    retune_schedule(track["schedule"], track["schedule"]["history"]["carrier_hz"] / true_hz - 1, since)
    restate_carrier(track, true_hz)
    is_spoilt = pages["window"] >= window
    pages["sums"][is_spoilt, _BOOKED_CARRIER] = true_hz * pages["counts"][is_spoilt, _BOOKED_CARRIER]


def relevel(track: Record, reading: Record, step_db: float, since: float) -> None:
    """Take a step of gain out of what a track has learned from that listener since a time."""
    gauge = reading["power"]
    if reading["first"] > since:
        gauge["usual"] -= step_db
    if reading["last"] > since:
        set_power(track["pattern"], reading["listener"], gauge["usual"])
        track["schedule"]["history"]["level_db"][track["schedule"]["history"]["time"] > since] = 0
