"""Regular residents that have fallen silent, counting only the time in which they could have been heard."""

import math
from collections import defaultdict
from itertools import pairwise

from msgspec import Struct

from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.customs import Usual, find_usual
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.judging.presence import DAY_S
from gr_rogue.records import FEATURES, FeatureRow, Rollcall, Status

# A day of learning does not show an emitter's longest silence, so it is missed only after several times that.
_GAPS = 6.0
_LEAST_SILENCE_S = 3600.0
_CHECK_S = 600.0
# If nearly all of so many that one listener hears best fall silent, the listener has changed.
_FEWEST_FOR_DEAFNESS, _DEAF_SHARE = 3, 0.8
_MOST_BANDS = 256
_CARRIER = FEATURES.index("carrier_hz")


class _Listening(Struct):
    #: The lowest and highest frequency of each band, and how long it has been covered.
    bands: list[list[float]] = []
    #: For a listener that sends no statuses: how long it has been hearing anything.
    busy_s: float = 0.0

    def spent_s(self, carrier_hz: float) -> float:
        return self.busy_s + sum(spent_s for low, high, spent_s in self.bands if low <= carrier_hz <= high)


class AbsenceMemory(Struct):
    """All that an `Absence` needs to go on where another stopped."""

    listeners: dict[str, _Listening] = {}
    #: For each regular resident, the time that its listener had spent listening when it was last heard.
    heard_at_s: dict[str, float] = {}
    #: For each approved emitter that no model has learned: when it was heard in its first day, by each
    #: listener's time spent listening, and then what that showed.
    times: dict[str, dict[str, list[float]]] = {}
    usuals: dict[str, Usual] = {}
    called: float = 0.0
    checked: float = 0.0


class Absence:
    """Raises and closes the notices on missing emitters."""

    def __init__(self, policy: Policy, incidents: Incidents, memory: AbsenceMemory) -> None:
        self._policy, self._incidents, self._memory = policy, incidents, memory

    def note_status(self, status: Status) -> None:
        if status.noise_db is None:
            return
        bands = self._listening(status.listener).bands
        edges = [status.center_hz - status.samp_rate / 2, status.center_hz + status.samp_rate / 2]
        band = next((band for band in bands if band[:2] == edges), None)
        if band:
            band[2] += status.duration_s
        elif len(bands) < _MOST_BANDS:
            bands.append([*edges, status.duration_s])

    def note_row(self, row: FeatureRow) -> None:
        """Learn that an emitter has been heard."""
        self._memory.heard_at_s.pop(row.emitter, None)
        alert = self._incidents.by_emitter.get(row.emitter)
        if alert and alert.cause == "missing":
            self._incidents.close(alert, row.time, "it was heard again")
        if row.emitter in self._policy.approved and row.emitter not in self._policy.usuals:
            self._learn(row)

    def _learn(self, row: FeatureRow) -> None:
        memory = self._memory
        if row.emitter in memory.usuals:
            return
        for listener in sorted(row.power_db, key=lambda name: -row.power_db[name][1]):
            times = memory.times.setdefault(row.emitter, {}).setdefault(listener, [])
            times.append(self._listening(listener).spent_s(row.values[_CARRIER]))
            if times[-1] - times[0] >= DAY_S:
                gaps_s = [later - earlier for earlier, later in pairwise(times)]
                memory.usuals[row.emitter] = find_usual([row], gaps_s)
                del memory.times[row.emitter]
                return

    def check(self, rollcall: Rollcall) -> None:
        memory = self._memory
        passed_s, memory.called = min(rollcall.time - memory.called, _CHECK_S), rollcall.time
        for listener in rollcall.listeners:
            listening = self._listening(listener.listener)
            listening.busy_s += passed_s * (listener.observations > 0 and not listening.bands)
        if abs(rollcall.time - memory.checked) < _CHECK_S:
            return
        memory.checked = rollcall.time
        silences: dict[str, list[tuple[str, Usual, float]]] = defaultdict(list)
        for emitter, usual in (memory.usuals | self._policy.usuals).items():
            if usual.longest_gap_s is not None and usual.levels and self._is_watched(emitter, usual):
                name = max(usual.levels, key=lambda name: usual.levels[name][1])
                spent_s = self._listening(name).spent_s(usual.carrier_hz)
                silences[name].append(
                    (emitter, usual, spent_s - memory.heard_at_s.setdefault(emitter, spent_s))
                )
        for name, residents in silences.items():
            self._judge(name, residents, rollcall.time)

    def _is_watched(self, emitter: str, usual: Usual) -> bool:
        policy = self._policy
        return (emitter in policy.members or emitter in policy.approved) and not policy.ignores(
            usual.carrier_hz
        )

    def _judge(self, listener: str, residents: list[tuple[str, Usual, float]], time: float) -> None:
        def is_overdue(usual: Usual, silence_s: float, gaps: float, least_s: float) -> bool:
            return silence_s > max(gaps * (usual.longest_gap_s or math.inf), least_s)

        quiet = sum(is_overdue(usual, silence_s, 2.0, 0.0) for _, usual, silence_s in residents)
        if quiet >= max(_FEWEST_FOR_DEAFNESS, _DEAF_SHARE * len(residents)):
            if not any(key[0] == listener for key in self._incidents.by_fault):
                reason = f"may be deaf: {quiet} of its {len(residents)} regular emitters are silent"
                self._incidents.fault(listener, "residents", time, reason)
            return
        self._incidents.close(self._incidents.by_fault.get((listener, "residents")), time)
        for emitter, usual, silence_s in residents:
            if is_overdue(usual, silence_s, _GAPS, _LEAST_SILENCE_S):
                reason = (
                    f"has been silent for {format_seconds(silence_s)} while {listener} was listening;"
                    f" it used never to be for over {format_seconds(usual.longest_gap_s or 0.0)}"
                )
                family = self._policy.family_of.get(emitter)
                if (alert := self._incidents.by_emitter.get(emitter)) is None:
                    self._incidents.flag(emitter, "notice", time, None, reason, family, cause="missing")
                elif alert.cause == "missing":
                    self._incidents.prolong(alert, reason)

    def _listening(self, listener: str) -> _Listening:
        return self._memory.listeners.setdefault(listener, _Listening())
