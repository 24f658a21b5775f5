"""Visitors that were flagged for lingering, and then left. Their like share their alert.

A parked car's tyres may send for half an hour, and a neighbour's four wheels are all heard as often. If the
learning saw nothing like that, the first is news, and the next three are the same news.
"""

from collections.abc import Container, Sequence

from msgspec import Struct

from gr_rogue.judging.policy import Policy
from gr_rogue.judging.presence import (
    SLOT_S,
    Patience,
    Radio,
    Visitor,
    comes_and_goes,
    describe_visitor,
    outlast,
)

_MOST_LINGERERS, _MOST_TIMES = 64, 150
# An alert opens within a few rows of the one that showed its emitter to stay.
_FLAGGED_WITHIN_S = 3600.0


class _Lingerer(Struct):
    radio: Radio
    times: list[float]


class Lingerers(Struct):
    """The newcomers that have outdone the ordinary visitors like them, and may yet prove to be visitors."""

    _by_emitter: dict[str, _Lingerer] = {}

    def add(self, emitter: str, radio: Radio, times: Sequence[float]) -> None:
        if len(self._by_emitter) < _MOST_LINGERERS:
            self._by_emitter[emitter] = _Lingerer(radio, list(times))

    def note_heard(self, emitter: str, time: float) -> None:
        if (it := self._by_emitter.get(emitter)) and time > it.times[-1]:
            it.times = [*it.times[1 - _MOST_TIMES :], time]
            if not comes_and_goes(describe_visitor(emitter, it.radio, it.times, time, is_vague=False)):
                self.forget(emitter)

    def forget(self, emitter: str) -> None:
        self._by_emitter.pop(emitter, None)

    def keep_only(self, flagged: Container[str], policy: Policy, time: float) -> None:
        """Forget the rejected, and those of whom the operator is no longer told unless they were approved."""
        for emitter, it in list(self._by_emitter.items()):
            is_told = emitter in flagged or time - it.times[-1] < _FLAGGED_WITHIN_S
            if emitter in policy.rejected or not (is_told or emitter in policy.approved):
                self.forget(emitter)

    def extend(self, patience: Patience, emitter: str, radio: Radio, time: float) -> Patience:
        """Return what it takes to outdo those of an emitter's like that have lingered and are away."""
        kin: list[Visitor] = [
            describe_visitor(name, it.radio, it.times, time, is_vague=False)
            for name, it in self._by_emitter.items()
            if name != emitter and time - it.times[-1] > SLOT_S and radio.is_of_a_make_with(it.radio)
        ]
        return outlast(patience, [it for it in kin if comes_and_goes(it)])
