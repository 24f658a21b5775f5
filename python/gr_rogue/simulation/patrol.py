"""Listeners that drive through a town's streets, and the shadows that its buildings cast on them."""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from gr_rogue.simulation.population import random_stream
from gr_rogue.simulation.scenario import Scenario

#: A sum of so many waves is close to a Gaussian field.
_WAVES = 24


class Patrol:
    """A place is a complex number of metres from the middle of the town: east is real, north imaginary."""

    def __init__(self, scenario: Scenario, emitters: int) -> None:
        blocks = max(round(scenario.side_m / scenario.block_m), 1)
        self._turn_s = scenario.side_m / blocks / (scenario.speed_kmh / 3.6)
        turns = math.ceil(scenario.duration_s / self._turn_s) + 1
        self._routes = [
            scenario.side_m * (_drive(blocks, turns, random_stream(scenario, "routes", number)) - 0.5 - 0.5j)
            for number in range(scenario.listeners)
        ]
        # These wavenumbers give Gudmundson's correlation, which falls exponentially with distance.
        shares, angles, self._phases = random_stream(scenario, "shadows").random((3, emitters, _WAVES))
        wavenumbers = np.sqrt((1 - shares) ** -2 - 1) / scenario.shadow_length_m
        self._waves = wavenumbers * np.exp(2j * np.pi * angles)
        self._amplitude_db = scenario.shadowing_db * math.sqrt(2 / _WAVES)

    def places(self, elapsed_s: NDArray[np.float64]) -> NDArray[np.complex128]:
        """Where the listeners are, shape (times, listeners)."""
        turns = elapsed_s / self._turn_s
        return np.column_stack([np.interp(turns, np.arange(len(it)), it) for it in self._routes])

    def shadowing_db(
        self, emitters: NDArray[np.int64], places: NDArray[np.complex128]
    ) -> NDArray[np.float64]:
        """Each emitter's shadowing at its row of `places`. It is the same whenever anybody comes there."""
        phases = (places[..., None] * self._waves[emitters, None]).real
        return self._amplitude_db * np.cos(phases + 2 * np.pi * self._phases[emitters, None]).sum(axis=-1)


def _drive(blocks: int, turns: int, rng: np.random.Generator) -> NDArray[np.complex128]:
    """At each junction, take one of the streets that this vehicle has driven least. The town is 1 by 1."""
    route, driven = [complex(*rng.integers(blocks + 1, size=2))], Counter[complex]()
    for _ in range(turns):
        here = route[-1]
        ways = [here + step for step in (1, 1j, -1, -1j)]
        ways = [it for it in ways if 0 <= it.real <= blocks and 0 <= it.imag <= blocks]
        route.append(min(ways, key=lambda there: driven[here + there] + rng.random()))
        driven[here + route[-1]] += 1
    return np.array(route) / blocks
