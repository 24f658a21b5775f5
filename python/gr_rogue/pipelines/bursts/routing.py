"""Picking out the bursts of flagged emitters. Whose a burst is becomes known only well after it has come."""

import logging
import math
from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gr_rogue.formats.units import format_hz
from gr_rogue.pipelines.bursts.owners import MOST_OF_ONE, keep_latest
from gr_rogue.radio.burst import Burst, LastingPiece
from gr_rogue.records import Observation, Verdict

MOST_HELD_BYTES = 128_000_000
#: What a held message takes besides its samples.
_OVERHEAD_BYTES = 4000
_MOST_EMITTERS = 2000
#: A burst comes no later than this after those that follow it, even a long one that was kept whole.
_LATEST_S = 120.0
#: No detector's burst is longer, and a longer one from elsewhere is known by its beginning.
_LONGEST_S = 600

#: What was held for a burst, and its emitter.
Released = tuple[Any, str]

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Held:
    #: It is ``None`` once released, so that another listener's account of this burst fits no other.
    content: Any
    size_bytes: int
    start: float
    duration_s: float
    center_hz: float
    passband_hz: float

    @property
    def seconds(self) -> range:
        return range(int(self.start), int(self.start + min(self.duration_s, _LONGEST_S)) + 1)

    def misfit(self, heard: Observation) -> float:
        """How far an observation's middle is from its own. Beyond 1, that lies outside it."""
        in_time = abs(_middle(heard) - self.start - self.duration_s / 2) / self.duration_s
        return 2 * max(in_time, abs(heard.carrier_hz - self.center_hz) / self.passband_hz)


class FlaggedBursts:
    """Holds the latest bursts, and releases each whose observation proves to be a flagged emitter's."""

    def __init__(self) -> None:
        self._flagged: set[str] = set()
        self._held: deque[_Held] = deque()
        self._held_bytes = 0
        self._by_second: defaultdict[int, list[_Held]] = defaultdict(list)
        #: Observations of emitters that may yet be flagged, and of flagged ones whose bursts may yet come.
        self._unflagged: OrderedDict[str, deque[Observation]] = OrderedDict()
        self._wanted: deque[Observation] = deque()
        #: The flagged emitters of which a burst has been released, or whose lack of any has been told.
        self._accounted: set[str] = set()

    def hold(self, burst: Burst, content: Any) -> list[Released]:
        """Take a burst, and the `content` to give back for it."""
        start, duration_s = burst.time, len(burst.samples) / burst.samp_rate
        if isinstance(burst, LastingPiece):
            start, duration_s = burst.piece_time, burst.piece_duration_s
        held = _Held(
            content,
            burst.samples.nbytes + _OVERHEAD_BYTES,
            start,
            max(duration_s, 1e-9),
            burst.center_hz,
            burst.passband_hz or burst.samp_rate,
        )
        self._held.append(held)
        self._held_bytes += held.size_bytes
        for second in held.seconds:
            self._by_second[second].append(held)
        while self._held_bytes > MOST_HELD_BYTES and len(self._held) > 1:
            self._forget(self._held.popleft())
        self.give_up(before=held.start - _LATEST_S)
        its_own = [heard for heard in self._wanted if held.misfit(heard) <= 1]
        for heard in its_own:
            self._wanted.remove(heard)
        return self._release(its_own)

    def attribute(self, observations: Sequence[Observation]) -> list[Released]:
        """Take observations that name their emitters."""
        for heard in observations:
            if heard.emitter and heard.emitter not in self._flagged:
                self._unflagged.setdefault(heard.emitter, deque(maxlen=MOST_OF_ONE)).append(heard)
                self._unflagged.move_to_end(heard.emitter)
        keep_latest(self._unflagged, _MOST_EMITTERS)
        return self._release([heard for heard in observations if heard.emitter in self._flagged])

    def judge(self, verdicts: Sequence[Verdict]) -> list[Released]:
        """Take verdicts. A new rogue's earlier bursts are released too, since they are the evidence."""
        earlier: list[Observation] = []
        for verdict in verdicts:
            if verdict.rogue:
                self._flagged.add(verdict.emitter)
                earlier += self._unflagged.pop(verdict.emitter, ())
            else:
                self._flagged.discard(verdict.emitter)
                self._accounted.discard(verdict.emitter)
        return self._release(earlier)

    def give_up(self, *, before: float = math.inf) -> None:
        """Wait no longer for some observations' bursts, and say so if a rogue has thus had none."""
        while self._wanted and (self._wanted[0].time < before or len(self._wanted) > MOST_OF_ONE):
            heard = self._wanted.popleft()
            if heard.emitter in self._flagged and heard.emitter not in self._accounted:
                self._accounted.add(heard.emitter)
                _log.warning(
                    "%s is flagged at %s, but none of the bursts is its own: if this stream hears it, give"
                    " Burst Detector the center_hz and start_time of the Listener",
                    *(heard.emitter, format_hz(heard.carrier_hz)),
                )

    def _release(self, observations: Sequence[Observation]) -> list[Released]:
        released = []
        for heard in observations:
            near = self._by_second.get(int(_middle(heard)), ())
            held = min(near, key=lambda held: held.misfit(heard), default=None)
            if held is None or held.misfit(heard) > 1:
                self._wanted.append(heard)
            elif held.content is not None:
                released.append((held.content, heard.emitter or ""))
                held.content = None
                self._accounted.add(heard.emitter or "")
        self.give_up(before=-math.inf)
        return released

    def _forget(self, held: _Held) -> None:
        self._held_bytes -= held.size_bytes
        for second in held.seconds:
            self._by_second[second].remove(held)
            if not self._by_second[second]:
                del self._by_second[second]


def _middle(heard: Observation) -> float:
    return heard.time + (heard.duration_s or 0) / 2
