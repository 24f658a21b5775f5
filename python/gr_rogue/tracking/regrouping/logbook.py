"""The last hours' nameless transmissions that only moving listeners heard, and the track that has each."""

from collections.abc import Iterable, Mapping

import numpy as np

from gr_rogue.formats.ground import Position, to_place
from gr_rogue.records import Merge
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.layout import BANDWIDTH, CARRIER, DURATION, POWER, SIGNATURE_TRAITS, TRAIT_COUNT
from gr_rogue.tracking.regrouping.likelihood import TRAIN
from gr_rogue.tracking.tables import Table, blank, load, per, record_type, save

#: One observation's transmission. Those of one transmission are adjacent, and only the first `leads`.
_ENTRY = record_type(
    key="i8",
    leads="?",
    track="i8",
    is_fresh="?",
    time="f8",
    end="f8",
    traits=per(SIGNATURE_TRAITS, "f8"),
    latitude="f8",
    longitude="f8",
    # Its strongest listener, how that heard it, and what was then known of that one's errors.
    listener="i4",
    power_db="f4",
    snr_db="f4",
    group="i8",
    clock_error_s="f8",
    frequency_error="f8",
)
_ERRORS = "group", "clock_error_s", "frequency_error"
#: Over longer than this, a carrier's drift is no straight line.
_KEPT_S, _MOST_ENTRIES = 4 * 3600.0, 2**15
#: However well it is measured, a carrier wavers by this share.
_WAVERING = 3e-7


class Logbook:
    """It costs nothing until a listener moves."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._parts = [blank(_ENTRY, 0)]

    def __bool__(self) -> bool:
        return bool(len(self._parts[-1]))

    @property
    def entries(self) -> Table:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def add(self, transmissions: Table, owners: Table) -> None:
        """Take transmissions that have been given their tracks, with the keys of their observations."""
        is_wanted = (transmissions["movers"] == transmissions["heard"]) & (transmissions["identity"] < 0)
        is_wanted &= (transmissions["whence"]["variance_m2"] > 0) & (transmissions["track"] > 0)
        owners = owners[is_wanted[owners["transmission"]]]
        if not len(owners):
            return
        sent, entries = transmissions[owners["transmission"]], np.empty(len(owners), _ENTRY)
        strongest = sent["receptions"][:, 0]
        entries["key"], entries["leads"] = owners["key"], np.diff(owners["transmission"], prepend=-1) > 0
        entries["is_fresh"], entries["end"] = (
            True,
            sent["time"] + np.nan_to_num(sent["measured"][:, DURATION]),
        )
        entries["listener"], entries["power_db"] = strongest["listener"], strongest["measured"][:, POWER]
        for name in ("track", "time", "traits", "snr_db"):
            entries[name] = sent[name]
        for name in ("latitude", "longitude"):
            entries[name] = sent["whence"][name]
        for name in _ERRORS:
            entries[name] = self._context.listeners[name][entries["listener"]]
        self._parts.append(entries)

    def follow(self, events: Iterable[object]) -> None:
        """Follow the merges among some events. It does no harm if it has seen them before."""
        for event in events if self else ():
            if isinstance(event, Merge):
                tracks = self.entries["track"]
                tracks[tracks == event.absorbed] = event.survivor

    def forget(self, time: float) -> None:
        """Drop what is too old at `time`, or too much."""
        entries = self.entries[-_MOST_ENTRIES:]
        entries = entries[entries["time"] > time - _KEPT_S]
        self._parts = [entries[np.cumsum(entries["leads"]) > 0]]

    def realign(self) -> None:
        """Correct the entries of listeners that have since been aligned with others."""
        entries = self.entries
        places = np.flatnonzero(self._context.listeners["group"][entries["listener"]] != entries["group"])
        then, now = entries[places], self._context.listeners[entries["listener"][places]]
        for name in ("time", "end"):
            entries[name][places] -= now["clock_error_s"] - then["clock_error_s"]
        entries["traits"][places, CARRIER] *= (1 + then["frequency_error"]) / (1 + now["frequency_error"])
        for name in _ERRORS:
            entries[name][places] = now[name]

    def describe(self, entries: Table) -> tuple[Table, Position]:
        """Return some entries as `TRAIN`, and the origin of their places."""
        context, trains = self._context, np.empty(len(entries), TRAIN)
        tuned, traits = context.tuned, entries["traits"]
        origin = float(entries["latitude"][0]), float(entries["longitude"][0])
        place = to_place(origin, entries["latitude"], entries["longitude"])
        trains["time"], trains["traits"] = entries["time"], traits
        trains["east"], trains["north"] = place.real, place.imag
        loss_db = context.places["metre_db"][entries["listener"]] - entries["power_db"]
        trains["place_m2"] = 10 ** (2 * loss_db / tuned.motion.decade_db) + tuned.motion.lag_m**2
        snr_db = np.maximum(np.nan_to_num(entries["snr_db"], nan=np.inf), tuned.signature.weakest_snr_db)
        weakness = 1 + tuned.signature.weakness * 10 ** (-snr_db / 10)
        variances = trains["variances"]
        variances[...] = np.outer(weakness, context.site["noise"]["sigma"][:TRAIT_COUNT] ** 2)
        matching = tuned.matching
        unit_hz = np.maximum(matching.unit_share * abs(traits[:, CARRIER]), matching.least_unit_hz)
        unit_hz = np.fmax(unit_hz, matching.unit_of_bandwidth * np.exp(traits[:, BANDWIDTH]))
        variances[:, CARRIER] = variances[:, CARRIER] * unit_hz**2 + (_WAVERING * traits[:, CARRIER]) ** 2
        return trains, origin

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        return save(logbook=self.entries)

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        if "logbook" in snapshot:
            self._parts = [load(snapshot, "logbook", _ENTRY)]
