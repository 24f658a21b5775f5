"""From reports that bear their true times to emitters and their feature rows."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from gr_rogue.errors import require_positive
from gr_rogue.records import WINDOWS, Calibration, Emitter, Lag, Progress, Rollcall
from gr_rogue.tracking.context import Context
from gr_rogue.tracking.features.reporting import Reporter
from gr_rogue.tracking.features.windows import book
from gr_rogue.tracking.identity.association import follow
from gr_rogue.tracking.identity.review import Reviewer
from gr_rogue.tracking.identity.table import TrackTable
from gr_rogue.tracking.layout import CARRIER, CLOCK_REACH_S
from gr_rogue.tracking.listeners.alignment import Aligner
from gr_rogue.tracking.listeners.buffer import Buffer
from gr_rogue.tracking.listeners.changes import Changes
from gr_rogue.tracking.occupancy import Occupancy, OccupancyState
from gr_rogue.tracking.parameters import check
from gr_rogue.tracking.regrouping.logbook import Logbook
from gr_rogue.tracking.regrouping.regrouper import EVERY_S, Regrouper
from gr_rogue.tracking.tables import Table, pack, unpack
from gr_rogue.tracking.timeline.ordering import Entry, Sequencer
from gr_rogue.tracking.timeline.revisions import Dated
from gr_rogue.tracking.timeline.wild import WildClocks
from gr_rogue.tracking.upgrades import DAMAGE, SNAPSHOT_VERSION, damaged, upgrade
from gr_rogue.tracking.vocabulary import Names, Vocabulary

_Self = TypeVar("_Self", bound="Tracker")


class _State(Struct):
    """All that is not in the tables."""

    window_s: float
    sequencer: Sequencer
    names: Names
    #: Those that differ from their defaults.
    parameters: dict[str, float] = {}
    #: The latest window, and its end while it is open.
    window: int = 0
    closes_at: float = math.inf
    chores_at: float = math.inf
    tidied_at: float = -math.inf
    regrouped_at: float = -math.inf
    flushed_at: float = -math.inf
    occupancy: OccupancyState = field(default_factory=OccupancyState)


class Tracker:
    """Infers the emitters behind observations, and sums up each one's habits in feature rows.

    It goes by the time in the reports. The same reports in the same order give the same events and
    assignments, however they are cut into pushes and whether or not it is restored in between.
    ``docs/tracking.md`` describes the method and its limits. Its caller sees to the listeners' clocks: a hub
    by going back over its store, and an `Aggregator` as well as can be done without.

    Parameters
    ----------
    window_s : float
        The length of a window. A row covers twelve.
    parameters : mapping, optional
        Tuned numbers to vary, by their names in ``parameters.DEFAULTS``. Snapshots keep them.
    first_track : int
        The number of the first track.

    Attributes
    ----------
    halts_at_lags : bool
        Work stops where a wrong clock is found, until `take_lags`. This is for a caller that will go back.
    """

    halts_at_lags = False

    def __init__(
        self, *, window_s: float = 300.0, parameters: Mapping[str, float] | None = None, first_track: int = 1
    ) -> None:
        require_positive(window_s=window_s)
        names = Names(Vocabulary(), Vocabulary(), Vocabulary())
        self._assemble(_State(float(window_s), Sequencer(), names, check(parameters or {})))
        self.number_from(first_track)

    def _assemble(self, state: _State) -> None:
        self._state = state
        context = self._context = Context(state.parameters)
        self._tuned, self._tally = context.tuned.chores, context.site["tally"]
        self._buffer = Buffer(context, state.names)
        self._wild = WildClocks(context, state.names.listeners)
        self._aligner = Aligner(context, self._buffer, self._wild)
        self._table = TrackTable(context)
        self._changes = Changes(context, self._table)
        self._reporter = Reporter(context, self._table, state.names, state.window_s)
        self._reviewer = Reviewer(context, self._table, self._reporter)
        self._logbook = Logbook(context)
        self._occupancy = Occupancy(state.occupancy, self._tally, lambda it: self._reporter.choose_name(it))

    @property
    def window_s(self) -> float:
        """The length of a window."""
        return self._state.window_s

    @property
    def watermark(self) -> float:
        """Every report before this time has been taken, and any more of them would be late."""
        return self._state.sequencer.watermark

    def emitters(self) -> list[Emitter]:
        """Describe every emitter as it is now."""
        self._mention_emitters()
        return self._reporter.take(0).emitters + self._occupancy.take_emitters()

    def rewind(self, *, window_s: float) -> None:
        """Let go of the reports from the `watermark` on, so that they can be given anew.

        With another `window_s`, the sums of the past windows go too.
        """
        state = self._state
        state.sequencer.rewind()
        emitters = {emitter.track for emitter in self.emitters()}
        state.names.labels = {
            track: label for track, label in state.names.labels.items() if track in emitters
        }
        if window_s != state.window_s:
            state.window_s, state.closes_at = window_s, math.inf
            self._table.pages["track"] = 0
        self._reporter = Reporter(self._context, self._table, state.names, window_s)
        self._reviewer = Reviewer(self._context, self._table, self._reporter)

    def number_from(self, first_track: int) -> None:
        """Number new tracks from `first_track` upward, unless they are past it already."""
        require_positive(first_track=first_track)
        self._tally["tracks"] = max(self._tally["tracks"], first_track - 1)

    def label(self, labels: Mapping[int, str]) -> None:
        """Give tracks, present or future, the ids that their rows and descriptions bear from now on.

        A label takes the place of a made-up name or a given identity, and changes nothing else: in a merge
        the same track survives as without it, and keeps its own id.
        """
        self._reporter.label(labels)

    def push_dated(self, dated: Dated) -> Progress:
        """Take reports from `Clocks`, which must in turn be given the lags."""
        self._take(dated)
        return self._progress()

    @property
    def has_lags(self) -> bool:
        return self._wild.has_lags

    def take_lags(self) -> list[Lag]:
        """Return the errors of clocks that shared bursts have shown since the last call."""
        return self._wild.take_lags()

    def flush(self) -> Progress:
        """Process whatever is waiting, and make rows and a rollcall of the open window, which stays open."""
        state = self._state
        self._advance(state.sequencer.flush(), is_final=True)
        if not self._is_halted:
            self._gather_channels(state.sequencer.clock, before=math.inf)
        if state.closes_at < math.inf and state.sequencer.clock > state.flushed_at and not self._is_halted:
            self._sum_up(state.sequencer.clock, heard_after=state.flushed_at - CLOCK_REACH_S)
            state.flushed_at = state.sequencer.clock
        self._mention_emitters()
        return self._progress()

    def _mention_emitters(self) -> None:
        lives = self._table.used["life"]
        is_emitter = lives["confirmed"] | ((lives["identity"] >= 0) & (lives["number"] > 0))
        self._reporter.mention(np.flatnonzero(is_emitter).tolist())
        self._occupancy.mention_all()

    def snapshot(self) -> dict[str, NDArray[np.generic]]:
        """Return the whole state as plain arrays, each field of each table under its name."""
        return {
            "version": np.array(SNAPSHOT_VERSION),
            "state": pack(self._state),
            **self._context.snapshot(),
            **self._buffer.snapshot(),
            **self._wild.snapshot(),
            **self._aligner.snapshot(),
            **self._changes.snapshot(),
            **self._logbook.snapshot(),
            **self._table.snapshot(self._state.window),
        }

    @classmethod
    def restore(cls: type[_Self], snapshot: Mapping[str, Table]) -> _Self:
        """Return a tracker that goes on exactly as the one that made `snapshot` would.

        The snapshot may be of any earlier version. A field or a trait that it lacks starts blank.
        """
        snapshot = upgrade(snapshot)
        tracker = cls.__new__(cls)
        try:
            tracker._assemble(unpack(snapshot["state"], _State))
            tracker._restore(snapshot)
        except DAMAGE as error:
            raise damaged(error) from None
        return tracker

    def _restore(self, snapshot: Mapping[str, Table]) -> None:
        for part in (self._context, self._buffer, self._wild, self._aligner, self._changes, self._table):
            part.restore(snapshot)
        self._logbook.restore(snapshot)

    def _progress(self) -> Progress:
        sequencer = self._state.sequencer
        self._logbook.follow(self._reporter.events)
        progress = self._reporter.take(sequencer.unused + self._wild.take_unused())
        progress.emitters += self._occupancy.take_emitters()
        progress.late, sequencer.late, sequencer.unused = sequencer.late, [], 0
        return progress

    @property
    def _is_halted(self) -> bool:
        return self.halts_at_lags and self.has_lags

    def _take(self, dated: Dated) -> None:
        watermark = self.watermark
        entries = self._state.sequencer.push(dated.reports, dated.keys)
        if self.watermark > watermark:
            self._advance(entries, is_final=False)

    def _advance(self, entries: list[Entry], *, is_final: bool) -> None:
        """Work up to the watermark, stopping for whatever falls due on the way."""
        state, aligner = self._state, self._aligner
        if entries := self._occupancy.divert(entries):
            self._forget_names()
            observations = self._buffer.add(entries)
            aligner.enrol(len(state.names.listeners.names), observations)
            self._table.make_room(len(state.names.identities.names))
        watermark = state.sequencer.watermark
        # Matching looks ahead, for listeners whose clocks are late.
        limit = watermark if is_final else watermark - CLOCK_REACH_S
        while not self._is_halted:
            due = min(state.closes_at, state.chores_at, aligner.newcomer_at, self._occupancy.due_at)
            turn = self._buffer.next_turn()
            if turn < min(due, limit):
                self._open(turn)
                self._process(min(due, limit, state.closes_at, state.chores_at))
            elif due > limit:
                return
            elif due == self._occupancy.due_at:
                self._gather_channels(due, before=due)
            elif due == state.closes_at:
                self._sum_up(due, heard_after=-math.inf)
                state.closes_at, self._context.listeners["observations"] = math.inf, 0
                state.occupancy.counts.clear()
            elif due == state.chores_at:
                self._do_chores(due)
            elif is_final or aligner.can_introduce(watermark):
                self._table.recalibrate(aligner.introduce())
                self._changes.note_alignment(due)
                if not len(self._table) and aligner.carrier_error:
                    self._context.site["noise"]["sigma"][CARRIER] = aligner.carrier_error
            else:
                return

    def _open(self, turn: float) -> None:
        """Start a window and a round of chores only when there is a report, so that idle time is free."""
        state = self._state
        if state.closes_at == math.inf:
            state.window = math.floor(turn / state.window_s)
            state.closes_at = max((state.window + 1) * state.window_s, math.nextafter(turn, math.inf))
        if state.chores_at == math.inf:
            round_s = self._tuned.realigning_s
            state.chores_at = max((turn // round_s + 1) * round_s, math.nextafter(turn, math.inf))
            if turn >= state.tidied_at + self._tuned.tidying_s:
                self._table.age(turn)

    def _process(self, before: float) -> None:
        table, reporter, context, window = (
            self._table,
            self._reporter,
            self._context.table,
            self._state.window,
        )
        statuses, covered = self._buffer.take_statuses(before)
        if statuses:
            np.maximum.at(self._context.listeners["last_status"], covered["listener"], covered["turn"])
            statuses, covered = self._wild.sift(statuses, covered)
        observations, transmissions, owners = self._buffer.take_transmissions(before)
        self._wild.watch(observations)
        turns, slots = transmissions["turn"], transmissions["slot"]
        start = announced = self._tally["statuses"] = 0
        while start <= len(transmissions):
            table.make_room()
            end = follow(transmissions, start, covered, table.slots, context)
            book(transmissions, start, min(end, len(transmissions)), window, table.pages, context)
            applied = self._tally["statuses"]
            reporter.events += statuses[announced:applied]
            start, announced = end, applied
            if end <= len(transmissions):
                self._reviewer.review(int(slots[end - 1]), float(turns[end - 1]), window)
        if transmissions["movers"].any():
            self._logbook.add(transmissions, owners)
        keys, tracks = owners["key"].copy(), transmissions["track"][owners["transmission"]]
        if not tracks.all():
            self._buffer.discard(keys[tracks == 0], len(observations))
            keys, tracks = keys[tracks > 0], tracks[tracks > 0]
        reporter.assign(keys, tracks)

    def _gather_channels(self, time: float, *, before: float) -> None:
        news, keys, tracks = self._occupancy.work(time, before)
        self._reporter.events += news
        self._reporter.assign(np.array(keys, np.int64), np.array(tracks, np.int64))

    def _do_chores(self, time: float) -> None:
        state = self._state
        state.chores_at = math.inf
        self._reviewer.heal(self._changes.examine(time, state.window_s), time, state.window)
        changes = self._aligner.realign(time)
        if changes is not None:
            self._table.recalibrate(changes)
            self._changes.note_alignment(time)
            self._table.drop_unconfirmed(self._wild.set_aside)
        if time >= state.tidied_at + self._tuned.tidying_s:
            state.tidied_at = time
            self._table.age(time)
            self._reviewer.tidier.tidy(time, state.window)
        if self._logbook and time >= state.regrouped_at + EVERY_S:
            state.regrouped_at = time
            regrouper = Regrouper(self._context, self._table, self._reporter, self._logbook)
            regrouper.regroup(time, state.window)

    def _sum_up(self, time: float, *, heard_after: float) -> None:
        state, lives = self._state, self._table.used["life"]
        pages = self._table.pages[: len(lives), state.window % WINDOWS]
        slots = np.flatnonzero(lives["confirmed"])
        is_heard = (pages["window"][slots] == state.window) & (
            pages["track"][slots] == lives["number"][slots]
        )
        self._reporter.add_rows(
            slots[is_heard & (lives["last_seen"][slots] > heard_after)], time, state.window
        )
        self._reporter.events.append(Rollcall(time=time, listeners=self._call_roll(time)))

    def _call_roll(self, time: float) -> list[Calibration]:
        fields = ["last_heard", "last_status", "observations", "clock_error_s", "frequency_error"]
        roll = {
            name: Calibration(
                listener=name,
                last_heard=max(heard, status),
                observations=count + self._state.occupancy.counts.get(name, 0),
                clock_error_s=clock_error_s,
                frequency_error_ppm=1e6 * frequency_error,
            )
            for name, (heard, status, count, clock_error_s, frequency_error) in zip(
                self._state.names.listeners.names, self._context.listeners[fields].tolist(), strict=True
            )
            if name and (count or heard or status)
        }
        self._changes.mark(roll, self._state.names.listeners.names, time)
        self._wild.mark(roll, time)
        return list(roll.values())

    def _forget_names(self) -> None:
        names = self._state.names
        most = self._tuned.names_per_emitter * self._context.tuned.review.most_emitters
        for vocabulary, part, name in (
            (names.identities, "life", "identity"),
            (names.modulations, "signature", "modulation"),
        ):
            if vocabulary.is_crowded(most):
                in_use = np.union1d(self._table.used[part][name], self._buffer.observations[name])
                vocabulary.keep_only(in_use.tolist())
                names.models = {
                    number: it for number, it in names.models.items() if names.identities.name(number)
                }
