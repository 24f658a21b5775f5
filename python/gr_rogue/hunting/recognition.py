"""Knowing one emitter's transmissions from a new place, and with another radio.

Power says nothing there, and every carrier is off by the unknown difference of two crystals. What is left
is each burst's shape and its time. The emitters around the quarry help twice: they claim their own bursts,
and their carriers show the difference of the crystals.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from gr_rogue.quantities import TRAITS
from gr_rogue.records import Emitter, Observation

#: Two cheap crystals may differ by this much, and usually do by a third of it or less.
MOST_PPM = 200.0
_OFFSETS = np.linspace(-MOST_PPM, MOST_PPM, 801) * 1e-6
_PRIOR = np.log(0.3 * np.exp(-0.5 * (_OFFSETS / 5e-6) ** 2) / 5 + np.exp(-0.5 * (_OFFSETS / 50e-6) ** 2) / 50)
#: A transmitter drifts by this share of its carrier, and its middle is measured to this share of its width.
_DRIFT, _WIDTH_ERROR = 3e-6, 0.05
#: Strangers' carriers are spread over this band, and their other traits over so many e-folds.
_STRANGERS_HZ, _STRANGERS_FOLDS = 200e3, 3.0
#: How often a measurement fails. Shapes repeat among devices of one model, so they can say only so much.
_FAILURES, _CARRIER_FAILURES, _BEST_SHAPE = 0.03, 1e-4, 300.0
#: Few strangers stay on, so that one that does is likelier to be a known one by this factor.
_LASTING = 20.0
#: Any radio that speaks may pause, though the site has never heard it do so.
_LEAST_BARE_SHARE = 0.005
#: These depend on how clearly a burst is heard.
_LEAST_SPREADS = {"bandwidth_hz": 0.35, "duration_s": 0.05}
#: A schedule is strict if its beats are this exact. A timer wanders by this share of the time that passes.
_STRICT_SHARE, _WANDER, _FEWEST_GAPS = 0.05, 3e-4, 3
#: Bursts this close are one transmission, and two machines' clocks may differ by as much.
TRAIN_S = 1.0
_OFF_BEAT, _SURE = 0.03, 0.9


@dataclass
class Suspect:
    """What a site knows of one emitter."""

    emitter: Emitter
    #: Standard deviations: of the carrier in hertz, and of other traits as logarithms.
    spreads: dict[str, float] = field(default_factory=dict)
    #: If it keeps a period, how exactly.
    period_s: float | None = None
    jitter_s: float = 0.0
    #: How much of what it sends is a bare carrier.
    bare_share: float = 1.0
    #: When the site has lately heard it, and when the hunt last did for sure.
    site_times: list[float] = field(default_factory=list)
    hunt_time: float | None = None

    @classmethod
    def of(cls, emitter: Emitter, recent: Sequence[Observation]) -> "Suspect":
        """Sum up an emitter and its `recent` observations at one listener."""
        trains: list[list[Observation]] = []
        for it in sorted(recent, key=lambda it: it.time):
            if not trains or it.time - trains[-1][0].time > TRAIN_S:
                trains.append([])
            trains[-1].append(it)
        starts = [train[0].time for train in trains]
        suspect = cls(emitter, site_times=starts or [emitter.last_seen])
        if emitter.modulation == "fm":
            bare = sum(it.modulation == "cw" for it in recent)
            suspect.bare_share = max(bare / max(len(recent), 1), _LEAST_BARE_SHARE)
        # The rest may be its spurs.
        recent = [max(train, key=lambda it: it.power_db) for train in trains]
        for name, trait in TRAITS.items():
            values = [value for it in recent if (value := getattr(it, name))]
            if name == "carrier_hz":
                least = _DRIFT * abs(emitter.carrier_hz) + _WIDTH_ERROR * (emitter.bandwidth_hz or 20e3)
            else:
                assert trait.noise
                values, least = list(map(math.log, values)), _LEAST_SPREADS.get(name, trait.noise.first)
            suspect.spreads[name] = math.hypot(least, _spread(values))
        if (period_s := emitter.period_s) and len(starts) > _FEWEST_GAPS and not emitter.continuous:
            gaps_s = np.diff(starts)
            beats = np.maximum(np.round(gaps_s / period_s), 1)
            errors_s = gaps_s - beats * period_s
            if (jitter_s := float(np.quantile(np.abs(errors_s), 0.7))) < _STRICT_SHARE * period_s:
                is_on_beat = np.abs(errors_s) <= 3 * jitter_s
                suspect.period_s = float(gaps_s[is_on_beat].sum() / beats[is_on_beat].sum())
                suspect.jitter_s = jitter_s
        return suspect

    def keeps_time_with(self, other: "Suspect") -> bool:
        """Whether another is on its beat, and so only a part of it that the site has failed to join."""
        if not (period_s := self.period_s) or period_s < 5 * TRAIN_S:
            return False
        apart_s = np.subtract.outer(other.site_times, self.site_times)
        nearest_s = apart_s[np.arange(len(apart_s)), np.abs(apart_s).argmin(axis=1)]
        is_on_beat = np.abs((nearest_s + period_s / 2) % period_s - period_s / 2) < TRAIN_S
        return len(is_on_beat) >= _FEWEST_GAPS and is_on_beat.mean() > _SURE

    def shape_odds(self, heard: Observation) -> float:
        """How much likelier it is than a stranger to send a burst of this shape."""
        known, fits = self.emitter, []
        names = {(it.modulation or "unknown").lower() for it in (known, heard)}
        # A pause in speech is a bare carrier, whose width is only the receiver's resolution.
        is_bare = heard.modulation == "cw" and names <= {"cw", "fm"}
        for name in (
            name for name in TRAITS if name != "carrier_hz" and not (is_bare and name == "bandwidth_hz")
        ):
            own, theirs, spread = getattr(known, name), getattr(heard, name), self.spreads[name]
            is_part = heard.cut_short or heard.continuous or known.continuous
            if not (own and theirs) or (is_part and TRAITS[name].needs_whole_burst):
                continue
            fit = _FAILURES + _STRANGERS_FOLDS * float(_normal(math.log(theirs / own), spread))
            fits.append(max(fit, 1.0) if heard.clipped and name == "bandwidth_hz" else fit)
        if "unknown" not in names and (is_bare or names != {"cw", "fm"}):
            fits.append(3.0 if len(names) == 1 or is_bare else _FAILURES)
        if known.continuous and heard.continuous:
            fits.append(_LASTING)
        if known.continuous and (heard.duration_s or 0.0) < 0.2 and not heard.cut_short:
            fits.append(_FAILURES)
        # One measurement may fail, but nothing makes up for several.
        failed = sum(fit < 2 * _FAILURES for fit in fits)
        odds = _FAILURES ** (failed + 1) if failed > 1 else min(math.prod(fits), _BEST_SHAPE)
        return odds * self.bare_share if is_bare else odds

    def beat_odds(self, time: float) -> float:
        """How much likelier it is than a stranger to send at this time."""
        if not (period_s := self.period_s):
            return 1.0

        def odds(since: float, error_s: float) -> float:
            beats = round((time - since) / period_s)
            spread_s = math.hypot(error_s, 1.5 * self.jitter_s * abs(beats) ** 0.5, _WANDER * (time - since))
            off_s = time - since - (beats + np.arange(-3, 4)) * period_s
            return (
                1.0
                if spread_s > period_s / 2
                else _OFF_BEAT + period_s * float(_normal(off_s, spread_s).sum())
            )

        by_site = odds(self.site_times[-1], TRAIN_S)
        return by_site if self.hunt_time is None else odds(self.hunt_time, TRAIN_S / 2) * by_site**0.5

    def carrier_odds(self, carrier_hz: float) -> NDArray[np.float64]:
        """The same for this carrier, at each difference of the crystals."""
        off_hz, spread_hz = carrier_hz - self.emitter.carrier_hz * (1 + _OFFSETS), self.spreads["carrier_hz"]
        return _CARRIER_FAILURES + max(_STRANGERS_HZ, 5 * spread_hz) * _normal(off_hz, spread_hz)


class Recogniser:
    """Tells the `quarry`'s bursts from those of the `others` that the site knows, and of strangers."""

    def __init__(self, quarry: Suspect, others: Sequence[Suspect]) -> None:
        self._suspects = [quarry, *(it for it in others if not quarry.keeps_time_with(it))]
        #: For each emitter and difference of the crystals, the odds of the burst that fitted best. So one
        #: that sends often has no more say than the rest.
        self._best = np.zeros((len(self._suspects), len(_OFFSETS)))

    def chance(self, heard: Observation) -> float:
        """Take the next observation, and return the probability that it is the quarry's."""
        odds = np.array(
            [
                it.shape_odds(heard) * it.beat_odds(heard.time) * it.carrier_odds(heard.carrier_hz)
                for it in self._suspects
            ]
        )
        np.maximum(self._best, odds, out=self._best)
        belief = _PRIOR + np.log1p(self._best).sum(axis=0)
        belief = np.exp(belief - belief.max())
        chances = (odds / (1 + odds.sum(axis=0))) @ belief / belief.sum()
        if chances.max() > _SURE:
            self._suspects[chances.argmax()].hunt_time = heard.time
        return float(chances[0])


def _normal(error: float | NDArray[np.float64], spread: float) -> NDArray[np.float64]:
    return np.exp(-0.5 * (error / spread) ** 2) / (spread * math.sqrt(2 * math.pi))


def _spread(values: list[float]) -> float:
    """A standard deviation that a few failed measurements do not swell."""
    if len(values) < 3:
        return 0.0
    middle = statistics.median(values)
    return float(np.quantile([abs(value - middle) for value in values], 0.8)) / 1.28
