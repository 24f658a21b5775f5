"""A radio's gain: as users write it, and as the radio's stages can have it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from gr_rogue.errors import InputError
from gr_rogue.radio.devices.kinds import RadioKind

#: A value for each stage, in the order in which they are set.
Gain = dict[str, float]
#: The name of the gain that the driver itself shares out among the stages.
OVERALL = ""
#: So that 50 will do for a radio whose greatest gain is 49.6.
_SLACK = 1.0


def parse_gain(given: float | str | Mapping[str, float]) -> Gain:
    """Read ``30``, ``"IF=24,BB=20"`` or ``{"IF": 24}``."""
    pairs: list[Any]
    if isinstance(given, str):
        pairs = [part.lower().replace("db", "").upper().rpartition("=")[::2] for part in given.split(",")]
    else:
        pairs = list(given.items()) if isinstance(given, Mapping) else [(OVERALL, given)]
    try:
        gain = {stage.strip(): float(value) for stage, value in pairs}
        if gain and len(gain) == len(pairs) and all(map(math.isfinite, gain.values())):
            return gain
    except (AttributeError, TypeError, ValueError):
        pass
    if str(given).strip().lower() in ("auto", "agc"):
        raise InputError("automatic gain makes powers meaningless: give no gain, and a fixed one is chosen")
    raise InputError(f"{given!r} is not a gain: write it like 30, or by stages like IF=24,BB=20")


def format_gain(gain: Gain) -> str:
    """Write a gain as ``--gain`` takes it."""
    return ",".join(f"{stage}={value:g}".lstrip("=") for stage, value in gain.items()) or "none"


class Amplifiers(Struct, frozen=True):
    """The gains that one radio offers."""

    kind: RadioKind
    #: The values that each stage takes, in rising order. `OVERALL` may be among them.
    stages: dict[str, list[float]]

    @property
    def ladder(self) -> dict[float, Gain]:
        """Every overall gain in rising order, and the setting that gives it with no fragile stage on."""
        if (fragile := self.kind.fragile_stage) not in self.stages:
            return {value: {OVERALL: value} for value in self.stages.get(OVERALL, [])}
        # The driver's own overall gain would switch that stage on.
        safe = {stage: values for stage, values in self.stages.items() if stage not in (OVERALL, fragile)}
        least, most = (sum(values[end] for values in safe.values()) for end in (0, -1))
        ladder = {}
        for total in range(round(least), round(most) + 1):
            gain, share = {fragile: self.stages[fragile][0]}, (total - least) / max(most - least, 1)
            owed = 0.0
            for stage, values in safe.items():
                wanted = values[0] + share * (values[-1] - values[0]) + owed
                gain[stage] = _nearest(values, wanted)
                owed = wanted - gain[stage]
            ladder[sum(gain[stage] for stage in safe)] = gain
        return dict(sorted(ladder.items()))

    @property
    def default(self) -> Gain:
        """Where a search for a sound gain starts. It is empty for a radio that has no gain to set."""
        if not (totals := list(ladder := self.ladder)):
            return {}
        return ladder[_nearest(totals, totals[0] + self.kind.default_gain_share * (totals[-1] - totals[0]))]

    def resolve(self, asked: Gain) -> Gain:
        """Return the nearest gain that the radio has. Stages that are not named keep their default."""
        names = {stage.upper(): stage for stage in self.stages if stage != OVERALL}
        ladder, gain = self.ladder, dict(self.default)
        for name, value in sorted(asked.items(), key=lambda pair: pair[0] != OVERALL):
            stage = names.get(name.upper(), name)
            values = list(ladder) if stage == OVERALL else self.stages.get(stage)
            if not values or not values[0] - _SLACK < value < values[-1] + _SLACK:
                raise InputError(f"it cannot take --gain {format_gain({name: value})}: {self.offer}")
            if stage == OVERALL or list(ladder) == values:
                gain |= ladder[_nearest(values, value)]
            else:
                gain[stage] = _nearest(values, value)
        return gain

    def changed(self, gain: Gain, change_db: float) -> Gain:
        """Return the step of the ladder that is nearest to `gain` and `change_db` more."""
        if not (ladder := self.ladder):
            return gain
        return ladder[_nearest(list(ladder), (self.total_db(gain) + change_db) / self.kind.gain_unit_db)]

    def total_db(self, gain: Gain) -> float:
        """What the stages come to, roughly."""
        return gain.get(OVERALL, sum(gain.values())) * self.kind.gain_unit_db

    @property
    def offer(self) -> str:
        """What it takes, in words."""
        if not (totals := list(self.ladder)):
            return "it has no gain to set"
        unit = "dB" if self.kind.gain_unit_db == 1 else "(steps, not dB)"
        stages = [
            f"{stage} {values[0]:g} to {values[-1]:g}"
            for stage, values in self.stages.items()
            if stage != OVERALL and values != totals
        ]
        overall = f"its gain is {totals[0]:g} to {totals[-1]:g} {unit}"
        return f"{overall}, or by stages {', '.join(stages)}" if stages else overall


def _nearest(values: Sequence[float], wanted: float) -> float:
    return min(values, key=lambda value: abs(value - wanted))
