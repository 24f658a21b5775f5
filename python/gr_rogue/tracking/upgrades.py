"""Bringing the snapshots of earlier versions up to date.

A field or a trait that is new or gone needs nothing here. A step is for one that moves or changes its
meaning: append it to `_STEPS`, which raises `SNAPSHOT_VERSION`. A step knows only the two versions that
it lies between, so it takes no layout from the rest of the tracker.
"""

from collections.abc import Callable, Mapping

import msgspec
import numpy as np

from gr_rogue.errors import InputError
from gr_rogue.tracking.tables import Table, per, record_type, save

Snapshot = dict[str, Table]

_FIRST_MEASURED = "duration_s carrier_hz bandwidth_hz symbol_rate bitrate length_bits power_db snr_db"


def _fields(**names_by_kind: str) -> dict[str, str]:
    """Return the kind of each of some names, in their order."""
    return {name: kind for kind, names in names_by_kind.items() for name in names.split()}


def _name_fields(old: Snapshot) -> Snapshot:
    """Release 0.1.0 kept the raw bytes of its tables, which had these layouts."""
    traits = ("carrier_hz", "symbol_rate", "bandwidth_hz", "duration_s")
    static, windowed = ("carrier_hz", "bandwidth_hz", "bitrate"), ("duration_s", "length_bits", "gap_s")
    observation = record_type(
        turn="f8",
        key="i8",
        **_fields(
            f8=f"time {_FIRST_MEASURED}", i4="listener identity modulation", b1="continuous cut_short matched"
        ),
    )
    listener = record_type(
        **_fields(f8="clock_error_s frequency_error", i8="group shared"),
        **_fields(f8="shared_share", i8="unshared_run"),
        **_fields(f8="last_shared first_heard", b1="introduced"),
        **_fields(f8="last_heard spacing_s", i8="observations"),
        **_fields(f8="last_status", b1="wild"),
        **_fields(f8="wild_at", i8="circle"),
        **_fields(f8="lost_at last_landmark"),
    )
    track = record_type(
        **_fields(i8="number", i4="identity", b1="confirmed hopping continuous offered unaligned"),
        **_fields(i4="blends", f8="first_seen last_seen last_end", i8="transmissions trains review_at"),
        **dict.fromkeys(("means", "variances", "counts"), per(traits, "f8")),
        **_fields(f8="unit_hz roughness weakness"),
        strayed=per(traits, "u1"),
        **_fields(f8="drift lowest_hz highest_hz snr_db", i4="modulation modulation_votes"),
        **_fields(f8="power_variance power_count audience", i4="link_count"),
        links=(record_type(**_fields(i4="listener band", f8="on_air_s", f4="power_db heard chances")), 12),
        **_fields(f8="period_s jitter_s beat on_time_share missed_share mean_gap_s", i4="remembered"),
        history=(record_type(**_fields(f8="time carrier_hz", f4="level_db gap_s")), 24),
    )
    column = record_type(
        listener="i4", heard="i4", power_db="f4", counts=per(windowed, "i4"), sums=per(windowed, "f8")
    )
    layouts = {
        "observations": observation,
        "landmarks": observation,
        "listeners": listener,
        "tracks": track,
        "pages": record_type(
            **_fields(i8="track window"),
            sums=per(static, "f8"),
            counts=per(static, "i4"),
            column_count="i4",
            columns=(column, 6),
        ),
        "tallies": record_type(**_fields(i8="slots tracks statuses", f8="hops_sought_at")),
        "coverages": record_type(
            **_fields(i4="band_count current", b1="has_statuses is_unaligned", f8="pause_s"),
            bands=(record_type(**_fields(f8="low_hz high_hz end on_air_s")), 64),
        ),
        "noise": record_type(of=per((*traits, "power_db"), record_type(sigma="f8", count="f8"))),
    }
    return old | save(**{name: np.frombuffer(old[name].tobytes(), kind) for name, kind in layouts.items()})


def _divide_into_parts(old: Snapshot) -> Snapshot:
    """Tracks got parts, measurements a field that holds them all, and the matcher three heirs."""
    parts = {
        "life": "number identity confirmed offered unaligned blends first_seen last_seen last_end"
        " transmissions trains review_at",
        "signature": "means variances counts strayed hopping continuous unit_hz roughness weakness drift"
        " lowest_hz highest_hz snr_db modulation modulation_votes",
        "pattern": "audience link_count links",
        "schedule": "period_s jitter_s beat on_time_share missed_share mean_gap_s remembered history",
    }
    moves = {
        "tracks.power_variance": "tracks.pattern.variance",
        "tracks.power_count": "tracks.pattern.count",
        "noise.of": "site.noise",
    }
    moves |= {f"tracks.{name}": f"tracks.{part}.{name}" for name, part in _fields(**parts).items()}
    moves |= {
        f"tallies.{name}": f"site.tally.{name}" for name in ("slots", "tracks", "statuses", "hops_sought_at")
    }
    for table in ("observations", "landmarks"):
        moves |= {f"{table}.{name}": f"{table}.measured.{name}" for name in _FIRST_MEASURED.split()}
    new = {}
    for path, column in old.items():
        head = ".".join(path.split(".")[:2])
        new[moves.get(head, head) + path.removeprefix(head)] = column
    new["site"] = new.pop("tallies")
    # There were spare coverages.
    new["coverages"] = new["listeners"]
    for path, column in new.items():
        if path.startswith("coverages.") and column.ndim:
            new[path] = column[: int(new["listeners"])]
    new["lows_hz"], new["highs_hz"] = new.pop("spans")
    new["site.scatter.time_s"], new["site.scatter.carrier_units"] = new.pop("scatter")[:, None]
    new["buffer"] = new["aligner"] = matcher = new.pop("matcher")
    wild_clocks = {
        "landmarks": msgspec.msgpack.decode(matcher.data)["landmarks"],
        "wild": msgspec.msgpack.decode(new["state"].data)["wild"],
    }
    new["wild_clocks"] = np.frombuffer(msgspec.msgpack.encode(wild_clocks), np.uint8)
    del new["noise"]
    return new


def _leave_leaps_to_clocks(old: Snapshot) -> Snapshot:
    """The sequencer held the reports that leapt ahead of the site's time. They now count as late."""
    state = msgspec.msgpack.decode(old["state"].data)
    sources = state["sequencer"]["_sources"].values()
    state["sequencer"]["late"] = [report for source in sources for _, _, report in source["leaps"]]
    return old | {"state": np.frombuffer(msgspec.msgpack.encode(state), np.uint8)}


def _part_dating(old: Snapshot) -> Snapshot:
    """What only an aggregator keeps was in the tracker's state. Each passes over the other's fields."""
    return old | {"dating": old["state"]}


_STEPS: list[Callable[[Snapshot], Snapshot]] = [
    _name_fields,
    _divide_into_parts,
    _leave_leaps_to_clocks,
    _part_dating,
]
SNAPSHOT_VERSION = 1 + len(_STEPS)

#: What reading a snapshot that is cut short or garbled may raise.
DAMAGE = (KeyError, ValueError, IndexError, TypeError, msgspec.DecodeError)


def upgrade(snapshot: Mapping[str, Table]) -> Snapshot:
    """Return a snapshot of any earlier version as one of `SNAPSHOT_VERSION`. The original is left alone."""
    upgraded = dict(snapshot)
    try:
        version = int(upgraded["version"])
        if version < 1:
            raise ValueError(f"there is no version {version}")
        for step in _STEPS[version - 1 :]:
            upgraded = step(upgraded)
    except DAMAGE as error:
        raise damaged(error) from None
    if version > SNAPSHOT_VERSION:
        raise InputError(
            f"the saved tracks have version {version}, and this gr-rogue reads up to {SNAPSHOT_VERSION}:"
            " use a newer one"
        )
    return upgraded | {"version": np.array(SNAPSHOT_VERSION)}


def damaged(error: Exception) -> InputError:
    """Put one of `DAMAGE` into words."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"the saved tracks are damaged: {cause}")
