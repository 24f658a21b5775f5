"""The ways in which real devices depart from one tidy burst in each period."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.simulation.population import TrueEmitter, random_stream

if TYPE_CHECKING:
    from gr_rogue.simulation.town import Town

# A door that opens is soon shut. So many events follow another, after about so long.
_FOLLOWING_SHARE, _FOLLOWING_S = 0.5, 10.0
# People sleep until this hour, and then trigger only this share.
_MORNING_H, _NIGHT_SHARE = 7.0, 0.05
# Fronts pass every few days, and the seasons turn.
_WEATHER_DAYS = np.array([3.1, 8.7, 365.0])
# In bandwidths from the carrier.
_SPUR_OFFSET = 2.5


def train_s(emitter: TrueEmitter) -> float:
    """How long its longest train lasts."""
    most = emitter.repeats[1]
    return most * emitter.duration_s + (most - 1) * emitter.pause_s


def cluster(gaps_s: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    """Turn the gaps of a Poisson process into those of events that come in clusters, about as often."""
    follows = rng.random(gaps_s.shape) < _FOLLOWING_SHARE
    return np.where(follows, rng.exponential(_FOLLOWING_S, gaps_s.shape), gaps_s / (1 - _FOLLOWING_SHARE))


def embellish(
    town: "Town", sent: NDArray[Any], rng: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the bursts that some transmissions make, in order, and the gain of each in dB."""
    is_night = (town.scenario.start_time + sent["start_s"]) % 86400 < 3600 * _MORNING_H
    is_triggered = town.column("schedule")[sent["emitter"]] == "triggered"
    sent = sent[~(is_triggered & is_night & (rng.random(len(sent)) > _NIGHT_SHARE))]
    who = sent["emitter"]
    sent["carrier_hz"] += town.column("wander_hz")[who] * _weather(town, sent["start_s"])
    sent["bandwidth_hz"] *= np.exp(town.column("bandwidth_spread")[who] * rng.normal(size=len(sent)))
    sent = _repeat(town, sent, rng)
    spur_db = town.derived("spur_db", lambda it: np.nan if it.spur_db is None else it.spur_db)[
        sent["emitter"]
    ]
    spurs = sent[~np.isnan(spur_db)]
    spurs["carrier_hz"] += _SPUR_OFFSET * town.column("bandwidth_hz")[spurs["emitter"]]
    bursts, gain_db = (
        np.concatenate([sent, spurs]),
        np.append(np.zeros(len(sent)), -spur_db[~np.isnan(spur_db)]),
    )
    order = np.argsort(bursts["start_s"], kind="stable")
    return bursts[order], gain_db[order]


def _weather(town: "Town", elapsed_s: NDArray[np.float64]) -> NDArray[np.float64]:
    """The town's warmth, from -1 to 1."""
    phases = random_stream(town.scenario, "weather").random(len(_WEATHER_DAYS))
    return np.sin(2 * np.pi * (elapsed_s[:, None] / 86400 / _WEATHER_DAYS + phases)).mean(axis=1)


def _repeat(town: "Town", sent: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Repeats with no pause between them are one longer burst."""
    fewest, most = town.column("repeats").reshape(-1, 2)[sent["emitter"]].T.astype(int)
    counts, pause_s = rng.integers(fewest, most + 1), town.column("pause_s")[sent["emitter"]]
    sent["duration_s"] *= np.where(pause_s > 0, 1, counts)
    counts = np.where(pause_s > 0, counts, 1)
    place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    bursts = np.repeat(sent, counts)
    bursts["start_s"] += place * (bursts["duration_s"] + np.repeat(pause_s, counts))
    return bursts
