"""A simulated town: who transmits when, and how strongly each listener receives it."""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.simulation.patrol import Patrol
from gr_rogue.simulation.population import (
    TrueEmitter,
    draw_emitters,
    draw_listeners,
    random_stream,
    to_degrees,
)
from gr_rogue.simulation.quirks import cluster, embellish, train_s
from gr_rogue.simulation.scenario import Scenario, limits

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
_VISITOR_SPEED_M_S = 8.0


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
        #: The visitors come after so many.
        self._settled = sum(emitter.role != "visitor" for emitter in self.emitters)
        self._patrol = Patrol(scenario, self._settled) if scenario.layout == "streets" else None
        self._first_places = self._places(0)
        self._roads = random_stream(scenario, "roads").uniform(
            -0.5, 0.5, (len(self.emitters) - self._settled, 3)
        )
        per_s = scenario.listeners * (_count_bursts_per_s(self) + scenario.false_bursts_per_min / 60)
        if per_s > MAX_RECEPTIONS_PER_S:
            raise InputError(
                f"{per_s:,.0f} observations a second are too many: the limit is {MAX_RECEPTIONS_PER_S:,}"
            )
        # A burst may reach into the next slice, but no further.
        longest_s = 2 * max(
            [0.5, *(train_s(it) for it in self.emitters[: self._settled])]
            + [
                limits(it.repeats)[1] * (limits(it.duration_s)[1] + it.pause_s)
                for it in scenario.visitor_kinds
            ]
        )
        per_s += scenario.listeners / scenario.status_every_s
        self._slice_s = float(math.ceil(max(longest_s, min(_RECEPTIONS_PER_SLICE / per_s, _LONGEST_SLICE_S))))

    def column(self, field: str) -> NDArray[Any]:
        """One field of every emitter."""
        return self.derived(field, attrgetter(field))

    def derived(self, name: str, of_emitter: Callable[[TrueEmitter], Any]) -> NDArray[Any]:
        """A value for every emitter, which is worked out once and kept under a `name`."""
        if name not in self._columns:
            self._columns[name] = np.array([of_emitter(emitter) for emitter in self.emitters])
        return self._columns[name]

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
        """Each emitter's latitude and longitude at `time`, or at the start. A visitor's is midway."""
        elapsed_s = 0 if time is None else max(time - self.scenario.start_time, 0)
        places, _ = self._places(int(elapsed_s // self.scenario.move_every_s))
        places = np.vstack([places, self.scenario.side_m * self._roads[:, :2]])
        return {
            emitter.name: to_degrees(self.scenario, *place)
            for emitter, place in zip(self.emitters, places.tolist(), strict=True)
        }

    def listener_positions(self, elapsed_s: NDArray[np.float64]) -> list[list[tuple[float, float]]]:
        """Each listener's latitude and longitude at each of these times after the start."""
        if self._patrol is None:
            return [[(it.latitude, it.longitude) for it in self.listeners]] * len(elapsed_s)
        rows = self._patrol.places(elapsed_s).tolist()
        return [[to_degrees(self.scenario, it.real, it.imag) for it in row] for row in rows]

    def slices(self) -> Iterator[Slice]:
        """Yield the whole run, in bounded memory. A longer run starts as the shorter one did."""
        scenario = self.scenario
        wait_s = random_stream(scenario, "schedule").random(len(self.emitters)) * self.column("period_s")
        due_s = self.column("arrival_time") - scenario.start_time + wait_s
        for number in range(math.ceil(scenario.duration_s / self._slice_s)):
            start_s, end_s = number * self._slice_s, (number + 1) * self._slice_s
            sent = self._transmit(due_s, end_s, random_stream(scenario, "schedule", number + 1))
            sent, gain_db = embellish(self, sent, random_stream(scenario, "trains", number))
            power_db = (
                self._mean_power_db(sent, random_stream(scenario, "roads", number + 1)) + gain_db[:, None]
            )
            power_db += random_stream(scenario, "fading", number).normal(
                0, scenario.fading_db, power_db.shape
            )
            whole = sent["start_s"] + sent["duration_s"] <= scenario.duration_s
            yield Slice(number, start_s, min(end_s, scenario.duration_s), sent[whole], power_db[whole])

    def _transmit(self, due_s: NDArray[np.float64], end_s: float, rng: np.random.Generator) -> NDArray[Any]:
        who, start_s = self._schedule(due_s, end_s, rng)
        leaves_s = self.derived(
            "leaves_s", lambda it: (it.departure_time or math.inf) - self.scenario.start_time
        )
        due_s[who[due_s[who] > leaves_s[who]]] = math.inf
        who, start_s = who[start_s < leaves_s[who]], start_s[start_s < leaves_s[who]]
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
            schedule = self.column("schedule")[who, None]
            gaps = np.where(schedule == "periodic", steady, rng.exponential(period_s, shape))
            if (schedule == "triggered").any():
                gaps = np.where(schedule == "triggered", cluster(gaps, rng), gaps)
            # An emitter finishes its longest train before it starts another.
            busy_s = self.derived("busy_s", lambda it: train_s(it) * (1 + 2 * it.duration_spread))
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
        """Metres east and north of each that stays after so many moves, and its shadowing."""
        scenario = self.scenario
        rng = random_stream(scenario, "places", moves)
        places = scenario.side_m * rng.uniform(-0.5, 0.5, (self._settled, 2))
        shadowing_db = rng.normal(0, scenario.shadowing_db, (self._settled, len(self.listeners)))
        if moves:
            stays = ~self.column("moves")[: self._settled].astype(bool)
            places[stays], shadowing_db[stays] = (first[stays] for first in self._first_places)
        return places, shadowing_db

    def _mean_power_db(self, sent: NDArray[Any], rng: np.random.Generator) -> NDArray[np.float64]:
        scenario, who = self.scenario, sent["emitter"]
        moves = (sent["start_s"] // scenario.move_every_s).astype(int) * (scenario.moving_share > 0)
        is_visitor = who >= self._settled
        places, shadowing_db = np.empty((len(sent), 2)), np.empty((len(sent), len(self.listeners)))
        for count in np.unique(moves[~is_visitor]):
            is_there = (moves == count) & ~is_visitor
            all_places, all_shadowing_db = self._places(count) if count else self._first_places
            places[is_there], shadowing_db[is_there] = (
                all_places[who[is_there]],
                all_shadowing_db[who[is_there]],
            )
        places[is_visitor] = self._drive(sent[is_visitor])
        shadowing_db[is_visitor] = rng.normal(0, scenario.shadowing_db / 2, shadowing_db[is_visitor].shape)
        stands = self.listener_column("east_m") + 1j * self.listener_column("north_m")
        if self._patrol:
            stands = self._patrol.places(sent["start_s"])
            shadowing_db[~is_visitor] = self._patrol.shadowing_db(who[~is_visitor], stands[~is_visitor])
        east_m, north_m = places[:, :1] - stands.real, places[:, 1:] - stands.imag
        loss_db = 5 * scenario.path_loss_exponent * np.log10(east_m**2 + north_m**2 + _HEIGHT_M**2)
        power_db = self.column("power_dbm")[who, None] - loss_db + shadowing_db
        first_metre_db = 20 * math.log10(4 * math.pi * scenario.center_hz / 299_792_458)
        return power_db - first_metre_db - scenario.noise_dbm_hz + self.noise_db(1)

    def _drive(self, sent: NDArray[Any]) -> NDArray[np.float64]:
        """Where visitors are as they send, each on a straight road of its own."""
        who, start_time = sent["emitter"], self.scenario.start_time
        midway_s = self.derived(
            "midway_s", lambda it: (it.arrival_time + (it.departure_time or 0)) / 2 - start_time
        )
        roads = self._roads[who - self._settled]
        ahead = _VISITOR_SPEED_M_S * (sent["start_s"] - midway_s[who]) * np.exp(2j * np.pi * roads[:, 2])
        return self.scenario.side_m * roads[:, :2] + np.column_stack([ahead.real, ahead.imag])


def _count_bursts_per_s(town: Town) -> float:
    """Going by the scenario for the visitors, so that a longer run has the same slices."""
    scenario = town.scenario
    staying = sum(it.repeats[1] / it.period_s for it in town.emitters if it.role != "visitor")
    present = scenario.visitors_per_day * limits(scenario.visit_s)[1] / 86400
    rates = [limits(kind.repeats)[1] / limits(kind.period_s)[0] for kind in scenario.visitor_kinds]
    return staying + present * max(rates, default=0.0)
