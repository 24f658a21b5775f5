"""Which new track is which old emitter, when a stretch has been worked out again: the one with its bursts."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gr_rogue.records import Emitter, Merge, Progress
from gr_rogue.site.store import Store

#: Keys come in runs, so pages of so many hold a track for each of millions in four bytes apiece.
_PAGE = 1024


class Estate(NamedTuple):
    """What becomes of the old emitters that were heard in the stretch."""

    #: The ids that new tracks take.
    labels: dict[int, str]
    #: Old emitters that are now part of another, with its id.
    merged: dict[str, str]
    #: New emitters that were part of an old one, with its id.
    parted: dict[str, str]
    #: The new emitters, by their ids.
    emitters: dict[str, Emitter]
    #: The old emitters that had observations in the stretch.
    heard: set[str]


def find_heirs(store: Store, trial: Iterable[Progress], settled: Mapping[int, str]) -> Estate:
    """Compare a `trial` run with the store. The `settled` emitters were there before the stretch."""
    old_ids = store.emitters.ids()
    emitters, shared = _count_shared(store, trial, old_ids)
    ids = {track: it.emitter for track, it in emitters.items() if track in settled or not _is_made_up(it)}
    taken = {*ids.values(), *settled.values()}
    labels = {}
    for (track, old_id), _ in shared.most_common():
        if track in emitters and track not in ids and old_id not in taken:
            labels[track] = ids[track] = old_id
            taken.add(old_id)
    for track, emitter in emitters.items():
        if track not in ids:
            labels[track] = ids[track] = emitter.emitter + "'" * (emitter.emitter in taken)
    of_old = _majorities((old, track, count) for (track, old), count in shared.items())
    of_new = _majorities((track, old, count) for (track, old), count in shared.items())
    return Estate(
        labels=labels,
        merged={old: ids[track] for old, track in of_old.items() if old not in taken and track in ids},
        parted={ids[track]: old for track, old in of_new.items() if ids.get(track, old) != old},
        emitters={ids[track]: it for track, it in emitters.items()},
        heard={old for _, old in shared},
    )


def _is_made_up(emitter: Emitter) -> bool:
    return emitter.emitter.rstrip("'") == f"E{emitter.track}"


def _count_shared(
    store: Store, trial: Iterable[Progress], old_ids: Mapping[int, str]
) -> tuple[dict[int, Emitter], Counter[tuple[int, str]]]:
    """Return the trial's emitters by track, and how many observations each track has of each old emitter."""
    emitters: dict[int, Emitter] = {}
    survivors: dict[int, int] = {}
    counts: Counter[tuple[int, int]] = Counter()
    pages: dict[int, array[int]] = defaultdict(lambda: array("I", [0]) * _PAGE)
    for progress in trial:
        keys = progress.keys.tolist()
        old_tracks = store.emitters.tracks_of(keys)
        for key, track in zip(keys, progress.tracks.tolist(), strict=True):
            if (old_track := old_tracks.get(key, 0)) in old_ids:
                page, place = pages[key // _PAGE], key % _PAGE
                # A regrouping gives an observation to another track, and only the last counts.
                if page[place]:
                    counts[page[place], old_track] -= 1
                counts[track, old_track] += 1
                page[place] = track
        emitters |= {emitter.track: emitter for emitter in progress.emitters}
        survivors |= {it.absorbed: it.survivor for it in progress.events if isinstance(it, Merge)}
    shared: Counter[tuple[int, str]] = Counter()
    for (track, old_track), count in (+counts).items():
        while track in survivors:
            track = survivors[track]
        shared[track, old_ids[old_track]] += count
    return {track: it for track, it in emitters.items() if track not in survivors}, shared


def _majorities(shares: Iterable[tuple]) -> dict:
    """From rows of an owner, a partner and a count, return the partner with most of each owner's count."""
    rows, totals = list(shares), Counter[object]()
    for owner, _, count in rows:
        totals[owner] += count
    return {owner: partner for owner, partner, count in rows if 2 * count > totals[owner]}
