"""One observation of a burst that rtl_433 prints several times: for each repeat, and for each decoder.

It measures a burst once, so all those lines have the very same time, carrier and level.
"""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from gr_rogue.records import Observation

#: Other listeners' lines may come between those of one burst, which therefore waits for this many more.
_OPEN_BURSTS = 16
_MOST_BURSTS_AT_ONE_TIME = 64
_REMEMBERED_IDENTITIES = 20_000
#: Two devices may collide once. An identity that only ever comes with another is a second name for it.
_BURSTS_TO_PROVE_ALIAS = 2

_measurements = attrgetter("carrier_hz", "power_db", "snr_db")
_merit = attrgetter("has_id", "check", "bursts", "was_chosen")


class Decode(NamedTuple):
    """One decoder's reading of a burst."""

    observation: Observation
    has_id: bool
    #: The strength of its integrity check.
    check: int
    #: How much later the local clock showed the burst's time again.
    repeat_s: float


@dataclass(slots=True, eq=False)
class _Identity:
    emitter: str | None
    model: str | None
    has_id: bool
    check: int
    bursts: int = 0
    was_chosen: bool = False
    #: The identity that was last chosen over it, and in how many bursts running.
    rival: "_Identity | None" = None
    losses: int = 0

    @property
    def known_as(self) -> "_Identity":
        is_alias = self.has_id and not self.was_chosen and self.losses >= _BURSTS_TO_PROVE_ALIAS
        return self.rival if self.rival and is_alias else self


@dataclass(slots=True)
class _Burst:
    decodes: dict[str | None, Decode] = field(default_factory=dict)
    chosen: _Identity | None = None


class Folder:
    """Chooses one decoder for each burst, and passes on its decodes in the order of the bursts.

    The best has an id, then the strongest check, and then the identity heard most. Of equals, one that has
    been chosen before stays, or else the first is taken. If that decoder found several ids in the burst,
    their devices sent at once, and each is passed on.
    """

    def __init__(self, emit: Callable[[Decode], None]) -> None:
        self._emit = emit
        self._open: deque[_Burst] = deque()
        #: Each listener's latest time, and the bursts that bear it.
        self._latest: dict[str, tuple[float, dict[tuple, _Burst]]] = {}
        self._identities: OrderedDict[str | None, _Identity] = OrderedDict()

    @property
    def is_holding(self) -> bool:
        return bool(self._open)

    def push(self, decode: Decode) -> None:
        """Take the next line."""
        burst, emitter = self._burst_of(decode.observation), decode.observation.emitter
        if emitter not in burst.decodes:
            burst.decodes[emitter] = decode
            # A pause in a pipe has cut the burst's lines apart, and its choice stands.
            if burst.chosen:
                self._pass_on(decode, self._count(decode), burst.chosen)
        if len(self._open) > _OPEN_BURSTS:
            self._close(self._open.popleft())

    def flush(self) -> None:
        """Choose for every burst that waits."""
        while self._open:
            self._close(self._open.popleft())

    def _burst_of(self, heard: Observation) -> _Burst:
        time, bursts = self._latest.get(heard.listener, (None, {}))
        if time != heard.time or len(bursts) > _MOST_BURSTS_AT_ONE_TIME:
            bursts = {}
            self._latest[heard.listener] = heard.time, bursts
        if (key := _measurements(heard)) not in bursts:
            bursts[key] = _Burst()
            self._open.append(bursts[key])
        return bursts[key]

    def _close(self, burst: _Burst) -> None:
        decodes = list(burst.decodes.values())
        identities = [self._count(decode) for decode in decodes]
        best = max(identities, key=lambda it: _merit(it.known_as))
        burst.chosen = chosen = best.known_as
        if chosen not in identities:
            # It was read under its other name alone.
            decode = decodes[identities.index(best)]
            decode.observation.emitter, decode.observation.model = chosen.emitter, chosen.model
            burst.decodes[chosen.emitter] = decode
            self._pass_on(decode, chosen, chosen)
        for decode, identity in zip(decodes, identities, strict=True):
            self._pass_on(decode, identity, chosen)

    def _pass_on(self, decode: Decode, identity: _Identity, chosen: _Identity) -> None:
        if identity.model == chosen.model:
            identity.was_chosen = True
            self._emit(decode)
        else:
            identity.losses = identity.losses + 1 if identity.rival is chosen else 1
            identity.rival = chosen

    def _count(self, decode: Decode) -> _Identity:
        emitter = decode.observation.emitter
        identity = self._identities.pop(emitter, None)
        if identity is None:
            identity = _Identity(emitter, decode.observation.model, decode.has_id, decode.check)
        identity.bursts += 1
        self._identities[emitter] = identity
        if len(self._identities) > _REMEMBERED_IDENTITIES:
            self._identities.popitem(last=False)
        return identity
