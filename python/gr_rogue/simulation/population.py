"""Who is in a simulated town: its emitters and listeners, drawn from a scenario."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from gr_rogue.simulation.scenario import Kind, Scenario, limits

Role = Literal["civilian", "planted", "newcomer", "late", "visitor"]
_ROLES: tuple[Role, ...] = ("civilian", "planted", "newcomer", "late")
_STREAMS = (
    *(*_ROLES, "listeners", "places", "schedule", "fading", "measurement", "content", "noise", "paths"),
    *("visitor", "roads", "trains", "weather", "routes", "shadows"),
)
_EARTH_RADIUS_M = 6_371_000.0


class TrueEmitter(Struct, kw_only=True):
    """The truth about one emitter. Its carrier, rate and period include its crystals' errors."""

    name: str
    kind: str
    #: ``planted`` and ``late`` are the rogues; ``newcomer`` and ``late`` arrive during the run.
    role: Role
    rogue: bool
    #: It is a rogue with the radio of the civilian `kind`.
    borrowed: bool
    arrival_time: float
    waveform: str
    carrier_hz: float
    bandwidth_hz: float
    symbol_rate: float
    duration_s: float
    duration_spread: float
    period_s: float
    schedule: str
    jitter: float
    channels: int
    channel_spacing_hz: float
    power_dbm: float
    #: How far the day's temperature pulls its carrier, and when in the day, in radians.
    drift_hz: float
    drift_phase: float
    moves: bool
    #: A visitor is heard until then.
    departure_time: float | None = None
    #: The fewest and the most bursts in a train, and the pause between them.
    repeats: tuple[float, float] = (1.0, 1.0)
    pause_s: float = 0.0
    bandwidth_spread: float = 0.0
    #: How far the weather pulls its carrier, either way.
    wander_hz: float = 0.0
    spur_db: float | None = None


class TrueListener(Struct, kw_only=True):
    """The truth about one listener. Each error is what it adds to its readings."""

    name: str
    east_m: float
    north_m: float
    latitude: float
    longitude: float
    frequency_error_ppm: float
    gain_error_db: float
    clock_error_s: float
    clock_drift_ppm: float


def random_stream(scenario: Scenario, purpose: str, *numbers: int) -> np.random.Generator:
    """A generator for one purpose, so that changing one setting leaves the other draws as they were."""
    return np.random.default_rng([scenario.seed, _STREAMS.index(purpose), *numbers])


def to_degrees(scenario: Scenario, east_m: float, north_m: float) -> tuple[float, float]:
    """The latitude and longitude of a place, given from the middle of the town."""
    east = math.degrees(east_m / _EARTH_RADIUS_M) / math.cos(math.radians(scenario.latitude))
    latitude = scenario.latitude + math.degrees(north_m / _EARTH_RADIUS_M)
    return latitude, (scenario.longitude + east + 180) % 360 - 180


def draw_listeners(scenario: Scenario) -> list[TrueListener]:
    """Place the listeners at random, or in the middles of equal cells, and give each its errors."""
    rng = random_stream(scenario, "listeners")
    rows = np.array_split(np.arange(scenario.listeners), round(math.sqrt(scenario.listeners)))
    cells = [
        ((column + 0.5) / len(row) - 0.5, 0.5 - (number + 0.5) / len(rows))
        for number, row in enumerate(rows)
        for column in range(len(row))
    ]
    listeners = []
    for number, cell in enumerate(cells, start=1):
        anywhere = rng.uniform(-0.5, 0.5, 2).tolist()
        east_m, north_m = (scenario.side_m * x for x in (cell if scenario.layout == "grid" else anywhere))
        latitude, longitude = to_degrees(scenario, east_m, north_m)
        listeners.append(
            TrueListener(
                name=f"L{number}",
                east_m=east_m,
                north_m=north_m,
                latitude=latitude,
                longitude=longitude,
                frequency_error_ppm=scenario.frequency_error_ppm * rng.uniform(-1, 1),
                gain_error_db=scenario.gain_error_db * rng.uniform(-1, 1),
                clock_error_s=scenario.clock_error_s * rng.uniform(-1, 1),
                clock_drift_ppm=scenario.clock_drift_ppm * rng.uniform(-1, 1),
            )
        )
    return listeners


def draw_emitters(scenario: Scenario) -> list[TrueEmitter]:
    """Draw the civilians, planted rogues, newcomers, late rogues and visitors, in that order."""
    counts = (scenario.civilians, scenario.planted_rogues, scenario.newcomers, scenario.late_rogues)
    emitters = []
    for role, count in zip(_ROLES, counts, strict=True):
        rng = random_stream(scenario, role)
        covers, foreign = _in_turn(scenario.kinds, rng), _in_turn(scenario.rogue_kinds, rng)
        for number in range(count):
            cover = next(covers)
            rogue = role in ("planted", "late")
            borrowed = rogue and _falls_due(number, scenario.borrowing_share)
            emitter = _draw_emitter(scenario, next(foreign) if rogue and not borrowed else cover, role, rng)
            emitter.name, emitter.rogue, emitter.borrowed = f"{role}-{number + 1}", rogue, borrowed
            emitter.moves = _falls_due(number, scenario.moving_share)
            if rogue:
                _give_rogue_habits(scenario, emitter, cover, rng)
            emitters.append(emitter)
    return [*emitters, *_draw_visitors(scenario)]


def _draw_visitors(scenario: Scenario) -> Iterator[TrueEmitter]:
    rng, time = random_stream(scenario, "visitor"), scenario.start_time
    for number, kind in enumerate(
        _in_turn(scenario.visitor_kinds, rng) if scenario.visitors_per_day else (), 1
    ):
        time += rng.exponential(86400 / scenario.visitors_per_day)
        if time >= scenario.start_time + scenario.duration_s:
            return
        visitor = _draw_emitter(scenario, kind, "visitor", rng)
        visitor.name, visitor.arrival_time = f"visitor-{number}", time
        visitor.departure_time = time + _draw(scenario.visit_s, rng)
        yield visitor


def _falls_due(number: int, share: float) -> bool:
    """Whether this one is among an evenly spread `share` of a sequence."""
    return math.floor((number + 1) * share) > math.floor(number * share)


def _in_turn(kinds: Sequence[Kind], rng: np.random.Generator) -> Iterator[Kind]:
    """Yield kinds so that any number of them is in proportion to the weights, and none is rare by chance."""
    weights = np.array([kind.weight for kind in kinds])
    given = rng.random(len(kinds))
    while True:
        turn = int(np.argmin(given / weights))
        given[turn] += 1
        yield kinds[turn]


def _draw(span: float | tuple[float, float], rng: np.random.Generator) -> float:
    low, high = limits(span)
    return low * (high / low) ** rng.random()


def _draw_emitter(scenario: Scenario, kind: Kind, role: Role, rng: np.random.Generator) -> TrueEmitter:
    # Cheap devices time their symbols and their sleep from one clock, and their carrier from another.
    clock = 1 + scenario.rate_error * rng.normal()
    carrier_hz = _draw(kind.carrier_hz, rng) * (1 + 1e-6 * scenario.crystal_error_ppm * rng.normal())
    wait_s = scenario.arrival_s + scenario.arrival_spread_s * rng.random()
    return TrueEmitter(
        name="",
        kind=kind.name,
        role=role,
        rogue=False,
        borrowed=False,
        arrival_time=scenario.start_time + (wait_s if role in ("newcomer", "late") else 0),
        waveform=kind.waveform,
        carrier_hz=carrier_hz,
        bandwidth_hz=_draw(kind.bandwidth_hz, rng) * (1 + 0.02 * rng.normal()),
        symbol_rate=_draw(kind.symbol_rate, rng) * clock,
        duration_s=_draw(kind.duration_s, rng) / clock,
        duration_spread=kind.duration_spread,
        period_s=_draw(kind.period_s, rng) / clock,
        schedule=kind.schedule,
        jitter=0.0 if kind.is_lasting else kind.jitter,
        channels=kind.channels,
        channel_spacing_hz=kind.channel_spacing_hz,
        power_dbm=kind.power_dbm + scenario.power_spread_db * rng.normal(),
        drift_hz=1e-6 * scenario.crystal_drift_ppm * carrier_hz * rng.uniform(0.5, 1.5),
        drift_phase=rng.normal(0, 0.7),
        moves=False,
        repeats=limits(kind.repeats),
        pause_s=kind.pause_s,
        bandwidth_spread=kind.bandwidth_spread,
        wander_hz=1e-6 * kind.wander_ppm * carrier_hz,
        spur_db=kind.spur_db,
    )


def _give_rogue_habits(scenario: Scenario, rogue: TrueEmitter, cover: Kind, rng: np.random.Generator) -> None:
    """Give a borrowed radio foreign habits, then disguise the habits as in the paper's Eq. 1."""
    if rogue.borrowed:
        periods = [period for kind in scenario.kinds for period in limits(kind.period_s)]
        factor = _draw(scenario.habit_factor, rng)
        choices = [rogue.period_s / factor, rogue.period_s * factor]
        # A period that no civilian has would give it away without regard to its radio.
        choices = [period for period in choices if min(periods) <= period <= max(periods)] or choices
        rogue.period_s = choices[rng.integers(len(choices))]
        rogue.duration_s *= _draw(scenario.habit_factor, rng) ** (1 if rng.random() < 0.7 else -1)
    rogue.period_s += (1 - scenario.severity) * (_draw(cover.period_s, rng) - rogue.period_s)
    rogue.duration_s += (1 - scenario.severity) * (_draw(cover.duration_s, rng) - rogue.duration_s)
