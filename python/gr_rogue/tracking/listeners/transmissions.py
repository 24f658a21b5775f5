"""From ordered reports to transmissions: the buffer that matching reads, and keeping listeners aligned."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from itertools import chain, compress
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gr_rogue.records import Observation, Status
from gr_rogue.tracking.layout import (
    LISTENER,
    OBSERVATION,
    STATUS,
    TRANSMISSION,
    Table,
)
from gr_rogue.tracking.listeners import calibration
from gr_rogue.tracking.listeners.matching import CARRIER_SCATTER, FIRST_SCATTER, GRADES, match
from gr_rogue.tracking.tables import load, save, with_room
from gr_rogue.tracking.timeline import clocks
from gr_rogue.tracking.timeline.ordering import Entry
from gr_rogue.tracking.vocabulary import Names

#: A new listener holds up the stream for this long, so that its errors are known before it is used.
WARM_UP_S = 120.0
_WARM_UP_OBSERVATIONS = 30_000
# Observations that are kept after matching, in case listeners have to be aligned again.
_RECENT = 8192
# The most rounds between attempts at alignment; fewer while a listener waits to be used again.
_LONGEST_REST, _LONGEST_WILD_REST = 32, 3
_WILD_MEMORY_S, _WILD_MEMORY = 600.0, 256
_COPIED = (
    *("time", "duration_s", "carrier_hz", "bandwidth_hz", "symbol_rate", "bitrate", "length_bits"),
    *("power_db", "snr_db", "continuous", "cut_short"),
)
_get_copied = attrgetter(*_COPIED)


class _State(Struct):
    """The statuses that await their turn, and how eagerly listeners that stay unaligned are tried again."""

    statuses: list[tuple[float, Status]] = []
    done: int = 0
    troubles: int = 0
    rest: int = 0
    rested: int = 0
    landmarks: int = 0


class Matcher:
    """Holds the reports whose turn is near, and makes transmissions of them."""

    def __init__(self, names: Names) -> None:
        self.listeners = np.zeros(0, LISTENER)
        #: The turn of the first observation of a listener that `introduce` has yet to look at.
        self.newcomer_at = math.inf
        self._names = names
        self._state = _State()
        self._scatter = np.outer(FIRST_SCATTER, np.ones(GRADES))
        self._buffer = np.zeros(0, OBSERVATION)
        self._filled = 0
        self._landmarks = np.zeros(clocks.LANDMARKS, OBSERVATION)
        #: How many observations have been passed over for their listener's wild clock.
        self.unused = 0

    @property
    def observations(self) -> Table:
        """Those that are waiting, after the most recent of those that are done."""
        return self._buffer[max(self._state.done - _RECENT, 0) : self._filled]

    def add(self, entries: list[Entry]) -> None:
        """Take reports in order of their turns."""
        reports: list[Any] = [entry[2] for entry in entries]
        is_heard = [type(report) is Observation for report in reports]
        mask = np.array(is_heard)
        turns = np.fromiter(map(itemgetter(0), entries), np.float64, len(entries))
        self._state.statuses += [
            (entries[place][0], reports[place]) for place in np.flatnonzero(~mask).tolist()
        ]
        # Listeners are numbered in the order of the stream, so that the numbers do not depend on the pushes.
        listeners = self._names.listeners.encode([report.listener for report in reports])
        heard = list(compress(reports, is_heard))
        for number in range(len(self.listeners), len(self._names.listeners.names)):
            self.listeners = np.append(self.listeners, np.zeros(1, LISTENER)).astype(LISTENER)
            self.listeners[["group", "first_heard", "spacing_s"]][number] = number, math.inf, 10.0
        if not heard:
            return
        if self._filled + len(heard) > len(self._buffer):
            kept = self.observations
            self._state.done -= self._filled - len(kept)
            self._buffer, self._filled = with_room(kept, 2 * (len(kept) + len(heard))), len(kept)
        table = self._buffer[self._filled : self._filled + len(heard)]
        self._filled += len(heard)
        table["turn"], table["listener"] = turns[mask], listeners[mask]
        table["key"] = np.fromiter(map(itemgetter(1), entries), np.int64, len(entries))[mask]
        self._convert(heard, table)
        for number in np.flatnonzero(self.listeners["first_heard"] == math.inf):
            turn = table["turn"][table["listener"] == number].min(initial=math.inf)
            self.listeners["first_heard"][number] = turn
            self.newcomer_at = min(self.newcomer_at, float(turn))

    def _convert(self, observations: list[Observation], table: Table) -> None:
        count = len(observations)
        # NumPy reads None as NaN.
        numbers = np.fromiter(
            chain.from_iterable(map(_get_copied, observations)), np.float64, count * len(_COPIED)
        )
        for column, field in enumerate(_COPIED):
            table[field] = numbers[column :: len(_COPIED)]
        names = self._names
        table["identity"] = names.identities.encode([it.emitter for it in observations])
        modulations = names.modulations.encode([it.modulation for it in observations])
        table["modulation"] = np.where(modulations == names.modulations.find("unknown"), -1, modulations)

    def next_turn(self) -> float:
        """Return the turn of the first report that is waiting."""
        state = self._state
        turn = float(self._buffer["turn"][state.done]) if state.done < self._filled else math.inf
        return min(turn, state.statuses[0][0]) if state.statuses else turn

    def take_transmissions(self, before: float) -> tuple[Table, Table]:
        """Return the transmissions whose turn comes `before` a time, and rows of key and transmission."""
        waiting = self._buffer[self._state.done : self._filled]
        end = bisect_left(waiting["turn"], before)
        transmissions = np.empty(end, TRANSMISSION)
        owners = np.empty((len(waiting), 2), np.int64)
        made, owned = match(waiting, end, self.listeners, self._scatter, transmissions, owners)
        self._state.done += end
        self._keep_landmarks(waiting[:end])
        if self.listeners["wild"].any():
            self.unused += end - int(np.count_nonzero(waiting["matched"][:end]))
        return transmissions[:made], owners[:owned]

    def _keep_landmarks(self, observations: Table) -> None:
        state = self._state
        state.landmarks = clocks.keep_landmarks(
            observations, self.listeners, self._landmarks, state.landmarks
        )

    def _align(self, sample: Table, lost: Table) -> Table:
        """Return the change in each listener's frequency error."""
        listeners, landmarks = self.listeners, self._landmarks[: self._state.landmarks]
        before = listeners["frequency_error"].copy()
        if len(sample):
            # Clocks come first, since a period that nearly divides a lag would pass for alignment.
            disputes = clocks.compare_clocks(sample, landmarks, listeners, self._scatter)
            calibration.align(sample, listeners, self._scatter, lost)
            clocks.review_alignment(listeners, sample["turn"][-1])
            clocks.tune_wild(listeners, disputes)
        return listeners["frequency_error"] - before

    def take_statuses(self, before: float) -> tuple[list[tuple[float, Status]], Table]:
        """Return the statuses whose turn comes `before` a time, with their turns and as a table."""
        end = bisect_left(self._state.statuses, before, key=itemgetter(0))
        statuses, rows = [], []
        last_status, wild = self.listeners["last_status"], self.listeners["wild"]
        for turn, it in self._state.statuses[:end]:
            number = self._names.listeners.find(it.listener)
            last_status[number] = turn
            if wild[number]:
                continue
            statuses.append((turn, it))
            band = it.center_hz - it.samp_rate / 2, it.center_hz + it.samp_rate / 2
            rows.append((turn, it.time, it.time + it.duration_s, *band, number))
        del self._state.statuses[:end]
        return statuses, np.array(rows, STATUS)

    def can_introduce(self, watermark: float) -> bool:
        """Tell whether enough has been heard since `newcomer_at`."""
        waiting = self._filled - self._state.done
        return watermark >= self.newcomer_at + WARM_UP_S or waiting >= _WARM_UP_OBSERVATIONS

    @property
    def carrier_error(self) -> float | None:
        """The error of one measurement of a carrier in units, if two listeners have been compared."""
        scatter = float(self._scatter[CARRIER_SCATTER].min())
        return None if scatter == FIRST_SCATTER[CARRIER_SCATTER] else scatter / math.sqrt(2)

    def introduce(self) -> Table:
        """Align new listeners from the observations that are still to be matched. Returns as `realign`."""
        sample = self._buffer[self._state.done : self._filled][:_WARM_UP_OBSERVATIONS]
        sample = sample[: bisect_left(sample["turn"], self.newcomer_at + WARM_UP_S)]
        listeners = self.listeners
        self._keep_landmarks(sample)
        changes = self._align(sample, listeners["wild"].copy())
        if not listeners["introduced"].any():
            calibration.centre_errors(listeners)
        listeners["introduced"] |= listeners["first_heard"] <= sample["turn"][len(sample) // 2]
        self._find_newcomer()
        return changes

    def _find_newcomer(self) -> None:
        self.newcomer_at = float(
            self.listeners["first_heard"][~self.listeners["introduced"]].min(initial=math.inf)
        )

    def realign(self, rewound: list[str]) -> Table | None:
        """Try again for listeners that are unaligned or have lost step, ever less often while it fails.

        One that has lost step just as its own times were `rewound` is wild without further proof, which
        would come only when the others had caught up. Returns the change in each listener's frequency
        error, if it tried.
        """
        state, listeners = self._state, self.listeners
        if len(listeners) == 1:
            return None
        lost = np.empty(len(listeners), bool)
        calibration.find_lost(listeners, lost)
        listeners["lost_at"][lost], listeners["circle"][lost] = listeners["last_shared"][lost], -1
        if rewound:
            is_rewound = np.array([name in rewound for name in self._names.listeners.names])
            clocks.make_wild(listeners, lost & is_rewound, listeners["last_heard"].max())
        heard = listeners[["group", "circle"]][listeners["last_heard"] > 0].tolist()
        troubles = int(lost.sum()) + len(set(heard)) - 1
        troubles += len(heard) > 1 and all(circle <= 0 for _, circle in heard)
        if troubles > state.troubles:
            state.rest = 0
        state.troubles, state.rested = troubles, state.rested + 1
        if troubles <= 0 or state.rested < state.rest:
            return None
        longest = _LONGEST_WILD_REST if listeners["wild"].any() else _LONGEST_REST
        state.rest, state.rested = min(2 * state.rest + 1, longest), 0
        sample = self._buffer[max(state.done - _RECENT, 0) : state.done]
        if listeners["wild"].any():
            # What came before a correction would outvote what has come since.
            start = bisect_left(sample["turn"], sample["turn"][-1] - _WILD_MEMORY_S)
            sample = sample[max(min(start, len(sample) - _WILD_MEMORY), 0) :]
        since = listeners["lost_at"][listeners["circle"] < 0].max(initial=-math.inf)
        sample = sample[bisect_left(sample["turn"], since) :]
        return self._align(sample, lost)

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        state = msgspec.structs.replace(self._state, done=min(self._state.done, _RECENT))
        return {
            "matcher": np.frombuffer(msgspec.msgpack.encode(state), np.uint8),
            "scatter": self._scatter.copy(),
            **save(
                listeners=self.listeners,
                observations=self.observations,
                landmarks=self._landmarks[: state.landmarks],
            ),
        }

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        self._state = msgspec.msgpack.decode(snapshot["matcher"].data, type=_State)
        self.listeners = load(snapshot, "listeners", LISTENER)
        self._scatter = snapshot["scatter"].copy()
        self._buffer = load(snapshot, "observations", OBSERVATION)
        self._filled = len(self._buffer)
        self._landmarks[: self._state.landmarks] = load(snapshot, "landmarks", OBSERVATION)
        self._find_newcomer()
