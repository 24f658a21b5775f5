"""A simulated town: who transmits when, and how strongly each listener receives it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.simulation.population import draw_emitters, draw_listeners, random_stream, to_degrees
from gr_rogue.simulation.scenario import Scenario

MAX_RECEPTIONS_PER_S = 200_000

#: `start_s` counts from the scenario's start, and `emitter` indexes `Town.emitters`.
TRANSMISSION = np.dtype(
    [("emitter", np.int64)]
    + [(name, float) for name in ("start_s", "duration_s", "carrier_hz", "bandwidth_hz")]
)

_RECEPTIONS_PER_SLICE = 20_000
_LONGEST_SLICE_S = 3600.0
# Listeners stand on roofs, so that nothing comes closer than this.
_HEIGHT_M = 10.0


class Slice(NamedTuple):
    """The transmissions that start in one stretch of time."""

    number: int
    start_s: float
    end_s: float
    #: Records of type `TRANSMISSION`, in order of their start.
    transmissions: NDArray[Any]
    #: dBFS, shape (transmissions, listeners).
    power_db: NDArray[np.float64]


class Town:
    """The truth of one scenario. Everything in it follows from the scenario and its seed.

    Attributes
    ----------
    emitters : list of TrueEmitter
    listeners : list of TrueListener
    """

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.emitters = draw_emitters(scenario)
        self.listeners = draw_listeners(scenario)
        self._columns: dict[str, NDArray[Any]] = {}
        per_s = scenario.listeners * (
            np.sum(1 / self.column("period_s")) + scenario.false_bursts_per_min / 60
        )
        if per_s > MAX_RECEPTIONS_PER_S:
            raise InputError(
                f"{per_s:,.0f} observations a second are too many: the limit is {MAX_RECEPTIONS_PER_S:,}"
            )
        # A burst may reach into the next slice, but no further.
        longest_s = 2 * self.column("duration_s").max(initial=0.5)
        per_s += scenario.listeners / scenario.status_every_s
        self._slice_s = float(math.ceil(max(longest_s, min(_RECEPTIONS_PER_SLICE / per_s, _LONGEST_SLICE_S))))

    def column(self, field: str) -> NDArray[Any]:
        """One field of every emitter."""
        if field not in self._columns:
            self._columns[field] = np.array([getattr(emitter, field) for emitter in self.emitters])
        return self._columns[field]

    def listener_column(self, field: str) -> NDArray[Any]:
        """One field of every listener."""
        return np.array([getattr(listener, field) for listener in self.listeners])

    def noise_db(self, bandwidth_hz: Any) -> NDArray[np.float64]:
        """The noise within a bandwidth in dBFS, with the listeners along the last axis."""
        whole_band_db = self.scenario.noise_floor_db + self.listener_column("gain_error_db")
        return whole_band_db + 10 * np.log10(bandwidth_hz / self.scenario.samp_rate)

    def clock_time(self, listener: Any, elapsed_s: Any) -> NDArray[np.float64]:
        """What the clocks of the listeners with these indices show so long after the start."""
        pace = 1 + 1e-6 * self.listener_column("clock_drift_ppm")[listener]
        return self.scenario.start_time + self.listener_column("clock_error_s")[listener] + pace * elapsed_s

    def positions(self, time: float | None = None) -> dict[str, tuple[float, float]]:
        """Each emitter's latitude and longitude at `time`, or at the start."""
        elapsed_s = 0 if time is None else max(time - self.scenario.start_time, 0)
        places, _ = self._places(int(elapsed_s // self.scenario.move_every_s))
        return {
            emitter.name: to_degrees(self.scenario, *place)
            for emitter, place in zip(self.emitters, places.tolist(), strict=True)
        }

    def slices(self) -> Iterator[Slice]:
        """Yield the whole run, in bounded memory. A longer run starts as the shorter one did."""
        scenario = self.scenario
        wait_s = random_stream(scenario, "schedule").random(len(self.emitters)) * self.column("period_s")
        due_s = self.column("arrival_time") - scenario.start_time + wait_s
        for number in range(math.ceil(scenario.duration_s / self._slice_s)):
            start_s, end_s = number * self._slice_s, (number + 1) * self._slice_s
            sent = self._transmit(due_s, end_s, random_stream(scenario, "schedule", number + 1))
            power_db = self._mean_power_db(sent)
            power_db += random_stream(scenario, "fading", number).normal(
                0, scenario.fading_db, power_db.shape
            )
            whole = sent["start_s"] + sent["duration_s"] <= scenario.duration_s
            yield Slice(number, start_s, min(end_s, scenario.duration_s), sent[whole], power_db[whole])

    def _transmit(self, due_s: NDArray[np.float64], end_s: float, rng: np.random.Generator) -> NDArray[Any]:
        who, start_s = self._schedule(due_s, end_s, rng)
        sent = np.empty(len(who), TRANSMISSION)
        sent["emitter"], sent["start_s"] = who, start_s
        stretch = 1 + self.column("duration_spread")[who] * rng.uniform(-1, 1, len(who)) * math.sqrt(3)
        sent["duration_s"] = self.column("duration_s")[who] * stretch
        sent["bandwidth_hz"] = self.column("bandwidth_hz")[who]
        channels = self.column("channels")[who]
        channel = np.floor(rng.random(len(who)) * channels) - (channels - 1) / 2
        warmth = np.sin(2 * np.pi * start_s / 86400 + self.column("drift_phase")[who])
        sent["carrier_hz"] = (
            self.column("carrier_hz")[who]
            + channel * self.column("channel_spacing_hz")[who]
            + (warmth + rng.normal(0, 0.1, len(who))) * self.column("drift_hz")[who]
        )
        return sent

    def _schedule(
        self, due_s: NDArray[np.float64], end_s: float, rng: np.random.Generator
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Who starts when before `end_s`, in order. Advances `due_s`, each emitter's next start."""
        senders, starts = [np.empty(0, np.int64)], [np.empty(0)]
        while len(who := np.flatnonzero(due_s < end_s)):
            period_s = self.column("period_s")[who, None]
            shape = (len(who), math.ceil(np.mean((end_s - due_s[who, None]) / period_s)) + 1)
            steady = period_s * (1 + self.column("jitter")[who, None] * rng.uniform(-1, 1, shape))
            gaps = np.where(
                self.column("schedule")[who, None] == "random", rng.exponential(period_s, shape), steady
            )
            # An emitter finishes its longest burst before it starts another.
            busy_s = self.column("duration_s") * (1 + 2 * self.column("duration_spread"))
            gaps = np.maximum(gaps, busy_s[who, None])
            times = np.cumsum(np.column_stack([due_s[who], gaps]), axis=1)
            inside = times[:, :-1] < end_s
            counts = inside.sum(axis=1)
            senders.append(np.repeat(who, counts))
            starts.append(times[:, :-1][inside])
            due_s[who] = times[np.arange(len(who)), counts]
        start_s = np.concatenate(starts)
        order = np.argsort(start_s)
        return np.concatenate(senders)[order], start_s[order]

    def _places(self, moves: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Metres east and north of each emitter after so many moves, and its shadowing at each listener."""
        scenario = self.scenario
        rng = random_stream(scenario, "places", moves)
        places = scenario.side_m * rng.uniform(-0.5, 0.5, (len(self.emitters), 2))
        shadowing_db = rng.normal(0, scenario.shadowing_db, (len(self.emitters), len(self.listeners)))
        if moves:
            stays = ~self.column("moves").astype(bool)
            places[stays], shadowing_db[stays] = (first[stays] for first in self._places(0))
        return places, shadowing_db

    def _mean_power_db(self, sent: NDArray[Any]) -> NDArray[np.float64]:
        scenario = self.scenario
        moves = (sent["start_s"] // scenario.move_every_s).astype(int) * (scenario.moving_share > 0)
        power_db = np.empty((len(sent), len(self.listeners)))
        first_metre_db = 20 * math.log10(4 * math.pi * scenario.center_hz / 299_792_458)
        for count in np.unique(moves):
            places, shadowing_db = self._places(count)
            who = sent["emitter"][moves == count]
            east_m = places[who, :1] - self.listener_column("east_m")
            north_m = places[who, 1:] - self.listener_column("north_m")
            loss_db = 5 * scenario.path_loss_exponent * np.log10(east_m**2 + north_m**2 + _HEIGHT_M**2)
            power_db[moves == count] = self.column("power_dbm")[who, None] - loss_db + shadowing_db[who]
        return power_db - first_metre_db - scenario.noise_dbm_hz + self.noise_db(1)
