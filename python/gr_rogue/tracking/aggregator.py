"""From any number of listeners' reports to emitters and their feature rows."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.errors import require_positive
from gr_rogue.records import WINDOWS, Calibration, Progress, Report, Rollcall
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.features.windows import book
from gr_rogue.tracking.identity.association import follow
from gr_rogue.tracking.identity.review import MOST_EMITTERS, Reviewer
from gr_rogue.tracking.identity.tracks import TrackTable
from gr_rogue.tracking.layout import CARRIER, CLOCK_REACH_S, Table
from gr_rogue.tracking.listeners.transmissions import Matcher
from gr_rogue.tracking.timeline.ordering import Entry, Sequencer
from gr_rogue.tracking.upgrades import DAMAGE, SNAPSHOT_VERSION, damaged, upgrade
from gr_rogue.tracking.vocabulary import Names, Vocabulary

# Listeners are realigned this often, and tracks tidied every third time.
_CHORES_S = 100.0
_TIDYING_S = 3 * _CHORES_S
_MOST_NAMES = 10 * MOST_EMITTERS


class _State(Struct):
    """All that is not in the tables."""

    window_s: float
    sequencer: Sequencer
    names: Names
    #: The latest window, and its end while it is open.
    window: int = 0
    closes_at: float = math.inf
    chores_at: float = math.inf
    tidied_at: float = -math.inf
    flushed_at: float = -math.inf
    wild: dict[str, bool] = {}
    reports: int = 0


class Aggregator:
    """Infers the emitters behind observations, and sums up each one's habits in feature rows.

    It goes by the time in the reports. The same reports in the same order give the same events and
    assignments, however they are cut into pushes and whether or not it is restored in between.
    ``docs/tracking.md`` describes the method and its limits.

    Parameters
    ----------
    window_s : float
        The length of a window. A row covers twelve.
    first_track : int
        The number of the first track.
    """

    def __init__(self, *, window_s: float = 300.0, first_track: int = 1) -> None:
        require_positive(window_s=window_s)
        self._assemble(_State(float(window_s), Sequencer(), Names(Vocabulary(), Vocabulary(), Vocabulary())))
        self.number_from(first_track)

    def _assemble(self, state: _State) -> None:
        self._state = state
        self._matcher = Matcher(state.names)
        self._table = TrackTable()
        self._reporter = Reporter(self._table, state.names, state.window_s)
        self._reviewer = Reviewer(self._table, self._reporter)

    @property
    def window_s(self) -> float:
        """The length of a window."""
        return self._state.window_s

    def number_from(self, first_track: int) -> None:
        """Number new tracks from `first_track` upward, unless they are past it already."""
        require_positive(first_track=first_track)
        self._table.tallies["tracks"] = max(self._table.tallies["tracks"][0], first_track - 1)

    def label(self, labels: Mapping[int, str]) -> None:
        """Give tracks, present or future, the ids that their rows and descriptions bear from now on.

        A label takes the place of a made-up name or a given identity, and changes nothing else: in a merge
        the same track survives as without it, and keeps its own id.
        """
        self._reporter.label(labels)

    def push(
        self, reports: Sequence[Report], keys: Sequence[int] | NDArray[np.int64] | None = None
    ) -> Progress:
        """Take reports in the order of their arrival.

        Parameters
        ----------
        keys : sequence of int, optional
            One for each report, by which the progress refers to it. By default, its place among all
            the reports ever pushed, from zero.
        """
        state = self._state
        if keys is None:
            keys = range(state.reports, state.reports + len(reports))
        state.reports += len(reports)
        watermark = state.sequencer.watermark
        entries = state.sequencer.push(reports, keys.tolist() if isinstance(keys, np.ndarray) else keys)
        if state.sequencer.watermark > watermark:
            self._advance(entries, is_final=False)
        return self._progress()

    def flush(self) -> Progress:
        """Process whatever is waiting, and make rows and a rollcall of the open window, which stays open."""
        state = self._state
        self._advance(state.sequencer.flush(), is_final=True)
        if state.closes_at < math.inf and state.sequencer.clock > state.flushed_at:
            self._sum_up(state.sequencer.clock, heard_after=state.flushed_at - CLOCK_REACH_S)
            state.flushed_at = state.sequencer.clock
        used = self._table.used
        is_emitter = used["confirmed"] | ((used["identity"] >= 0) & (used["number"] > 0))
        self._reporter.mention(np.flatnonzero(is_emitter).tolist())
        return self._progress()

    def snapshot(self) -> dict[str, NDArray[np.generic]]:
        """Return the whole state as plain arrays, each field of each table under its name."""
        return {
            "version": np.array(SNAPSHOT_VERSION),
            "state": np.frombuffer(msgspec.msgpack.encode(self._state), np.uint8),
            **self._matcher.snapshot(),
            **self._table.snapshot(self._state.window),
        }

    @classmethod
    def restore(cls, snapshot: Mapping[str, Table]) -> "Aggregator":
        """Return an aggregator that goes on exactly as the one that made `snapshot` would.

        The snapshot may be of any earlier version. A field or a trait that it lacks starts blank.
        """
        snapshot = upgrade(snapshot)
        aggregator = cls.__new__(cls)
        try:
            aggregator._assemble(msgspec.msgpack.decode(snapshot["state"].data, type=_State))
            aggregator._matcher.restore(snapshot)
            aggregator._table.restore(snapshot)
        except DAMAGE as error:
            raise damaged(error) from None
        return aggregator

    def _progress(self) -> Progress:
        sequencer, matcher = self._state.sequencer, self._matcher
        unused, sequencer.unused, matcher.unused = sequencer.unused + matcher.unused, 0, 0
        return self._reporter.take(unused)

    def _advance(self, entries: list[Entry], *, is_final: bool) -> None:
        """Work up to the watermark, stopping for whatever falls due on the way."""
        state, matcher = self._state, self._matcher
        if entries:
            self._forget_names()
            matcher.add(entries)
            self._table.make_room(len(matcher.listeners), len(state.names.identities.names))
        watermark = state.sequencer.watermark
        # Matching looks ahead, for listeners whose clocks are late.
        limit = watermark if is_final else watermark - CLOCK_REACH_S
        while True:
            due, turn = min(state.closes_at, state.chores_at, matcher.newcomer_at), matcher.next_turn()
            if turn < min(due, limit):
                self._open(turn)
                self._process(min(due, limit, state.closes_at, state.chores_at))
            elif due > limit:
                return
            elif due == state.closes_at:
                self._sum_up(due, heard_after=-math.inf)
                state.closes_at, matcher.listeners["observations"] = math.inf, 0
            elif due == state.chores_at:
                self._do_chores(due)
            elif is_final or matcher.can_introduce(watermark):
                self._table.recalibrate(matcher.introduce())
                if not self._table.slots and matcher.carrier_error:
                    self._table.noise["sigma"][CARRIER] = matcher.carrier_error
            else:
                return

    def _open(self, turn: float) -> None:
        """Start a window and a round of chores only when there is a report, so that idle time is free."""
        state = self._state
        if state.closes_at == math.inf:
            state.window = math.floor(turn / state.window_s)
            state.closes_at = max((state.window + 1) * state.window_s, math.nextafter(turn, math.inf))
        if state.chores_at == math.inf:
            state.chores_at = (turn // _CHORES_S + 1) * _CHORES_S
            if turn >= state.tidied_at + _TIDYING_S:
                self._table.age(turn)

    def _process(self, before: float) -> None:
        table, reporter, window = self._table, self._reporter, self._state.window
        statuses, covered = self._matcher.take_statuses(before)
        transmissions, owners = self._matcher.take_transmissions(before)
        turns, slots, applied = transmissions["turn"], transmissions["slot"], table.tallies["statuses"]
        start = announced = applied[0] = 0
        while start <= len(transmissions):
            table.make_room()
            end = follow(
                transmissions, start, covered, table.tracks, table.spans, table.named, table.tallies,
                table.coverages, table.noise,
            )  # fmt: skip
            book(transmissions, start, min(end, len(transmissions)), window, table.pages)
            reporter.events += [status for _, status in statuses[announced : applied[0]]]
            start, announced = end, applied[0]
            if end <= len(transmissions):
                self._reviewer.review(int(slots[end - 1]), float(turns[end - 1]), window)
        reporter.assign(owners[:, 0].copy(), transmissions["track"][owners[:, 1]])

    def _do_chores(self, time: float) -> None:
        state = self._state
        state.chores_at = math.inf
        rewinds = state.sequencer.rewinds
        rewinds[:] = [rewind for rewind in rewinds if rewind[0] > time - _TIDYING_S]
        changes = self._matcher.realign([name for at, name in rewinds if at <= time])
        if changes is not None:
            self._table.recalibrate(changes)
            self._table.drop_unconfirmed(self._matcher.listeners["wild"])
        if time >= state.tidied_at + _TIDYING_S:
            state.tidied_at = time
            self._table.age(time)
            self._reviewer.tidy(time, state.window)

    def _sum_up(self, time: float, *, heard_after: float) -> None:
        state, used = self._state, self._table.used
        pages = self._table.pages[: len(used), state.window % WINDOWS]
        slots = np.flatnonzero(used["confirmed"])
        is_heard = (pages["window"][slots] == state.window) & (pages["track"][slots] == used["number"][slots])
        self._reporter.add_rows(
            slots[is_heard & (used["last_seen"][slots] > heard_after)], time, state.window
        )
        self._reporter.events.append(Rollcall(time=time, listeners=self._call_roll(time)))

    def _call_roll(self, time: float) -> list[Calibration]:
        state = self._state
        findings = state.sequencer.findings
        while findings and findings[0][0] <= time + CLOCK_REACH_S / 2:
            _, name, wild = findings.pop(0)
            state.wild[name] = wild
        fields = ["last_heard", "last_status", "observations", "clock_error_s", "frequency_error"]
        roll = {
            name: Calibration(
                listener=name,
                last_heard=max(heard, status),
                observations=count,
                clock_error_s=clock_error_s,
                frequency_error_ppm=1e6 * frequency_error,
            )
            for name, (heard, status, count, clock_error_s, frequency_error) in zip(
                state.names.listeners.names, self._matcher.listeners[fields].tolist(), strict=True
            )
            if name and (count or heard or status)
        }
        set_aside = filter(None, compress(state.names.listeners.names, self._matcher.listeners["wild"]))
        for name in [*compress(state.wild, state.wild.values()), *set_aside]:
            known = roll.setdefault(name, Calibration(listener=name, last_heard=time))
            # It is talking, although at no time that can be believed.
            known.wild_clock, known.last_heard = True, time
        return list(roll.values())

    def _forget_names(self) -> None:
        names = self._state.names
        for vocabulary, field in ((names.identities, "identity"), (names.modulations, "modulation")):
            if vocabulary.is_crowded(_MOST_NAMES):
                vocabulary.keep_only(
                    np.union1d(self._table.used[field], self._matcher.observations[field]).tolist()
                )
