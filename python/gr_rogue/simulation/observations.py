"""What a town's listeners would report, without the cost of making samples."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import Observation, Report, Status
from gr_rogue.simulation.errors import KEYING, add_errors
from gr_rogue.simulation.population import TrueEmitter, random_stream
from gr_rogue.simulation.town import Slice, Town

#: The modulation family of each waveform, and the bits in its symbol, if it has symbols to find.
FAMILIES: dict[str, tuple[str, float]] = {
    **dict.fromkeys(("ook", "manchester", "pwm", "ppm"), ("ook", 1)),
    **dict.fromkeys(("fsk", "gfsk"), ("fsk", 1)),
    "4fsk": ("fsk", 2),
    "bpsk": ("psk", 1),
    "qpsk": ("psk", 2),
    "8psk": ("psk", 3),
    "voice": ("fm", math.nan),
    **{name: (name, math.nan) for name in ("chirp", "ofdm", "fm")},
}

# A burst must be this much stronger than one that overlaps it to be measured undisturbed.
_CAPTURE_DB = 6.0
# Of an OFDM symbol, what is left without its prefix.
_USEFUL_SHARE = 0.8
_LONGEST_DELAY_S = 0.3


class Heard(NamedTuple):
    """The reports of one slice of time, in the order in which a hub would get them."""

    reports: list[Report]
    #: The name of each report's true emitter; ``None`` for a status or a false burst.
    emitters: list[str | None]
    share_done: float


def observe(town: Town) -> Iterator[Heard]:
    """Yield the reports of all listeners, some tens of thousands at a time.

    Examples
    --------
    >>> from gr_rogue.simulation.scenario import load_scenario
    >>> town = Town(load_scenario("town", seed=1, duration_s="10m"))
    >>> reports = [report for heard in observe(town) for report in heard.reports]
    """
    slices = town.slices()
    before, now = None, next(slices)
    for after in chain(slices, [None]):
        yield _observe_slice(town, before, now, after)
        if after:
            before, now = now, after


def _observe_slice(town: Town, before: Slice | None, now: Slice, after: Slice | None) -> Heard:
    rng = random_stream(town.scenario, "measurement", now.number)
    around = [part for part in (before, now, after) if part]
    sent = np.concatenate([part.transmissions for part in around])
    power_db = np.concatenate([part.power_db for part in around])
    first = len(before.transmissions) if before else 0
    real = _receive(town, sent, power_db, slice(first, first + len(now.transmissions)), rng)
    false = _false_bursts(town, now, rng)
    bursts = {name: np.concatenate([real[name], false[name]]) for name in real}
    statuses, status_end_s = _statuses(town, now, rng)

    reports: list[Report] = [*_as_observations(town, bursts), *statuses]
    senders = np.concatenate([bursts["emitter"], np.full(len(statuses), -1)])
    emitters = _of_senders(town.column("name"), senders, None)
    end_s = np.concatenate([bursts["start_s"] + bursts["duration_s"], status_end_s])
    listener = np.concatenate([bursts["listener"], np.arange(len(statuses)) % len(town.listeners)])
    order = np.argsort(end_s + _LONGEST_DELAY_S * listener / len(town.listeners), kind="stable")
    share_done = now.end_s / town.scenario.duration_s
    return Heard([reports[index] for index in order.tolist()], emitters[order].tolist(), share_done)


def _overlaps(sent: NDArray[Any]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """Yield the pairs that share time and frequency, in batches in which no index repeats on a side."""
    end_s = sent["start_s"] + sent["duration_s"]
    early = np.arange(len(sent))
    for step in range(1, len(sent)):
        early = early[early + step < len(sent)]
        early = early[sent["start_s"][early + step] < end_s[early]]
        if not len(early):
            return
        one, other = sent[early], sent[early + step]
        close = 2 * abs(one["carrier_hz"] - other["carrier_hz"]) < one["bandwidth_hz"] + other["bandwidth_hz"]
        yield early[close], early[close] + step
        yield early[close] + step, early[close]


def _receive(
    town: Town, sent: NDArray[Any], power_db: NDArray[np.float64], wanted: slice, rng: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """Decide who hears each of the `wanted` transmissions, and what they measure."""
    scenario = town.scenario
    snr_db = power_db - town.noise_db(sent["bandwidth_hz"][:, None])
    start_s = np.repeat(sent["start_s"][:, None], len(town.listeners), axis=1)
    end_s = start_s + sent["duration_s"][:, None]
    lost, garbled = np.zeros((2, *snr_db.shape), bool)
    for one, other in _overlaps(sent) if scenario.collisions else ():
        # A detector sees two overlapping bursts as one, with the stronger one's carrier.
        audible = snr_db[other] > scenario.sensitivity_db
        lead_db = power_db[one] - power_db[other]
        lost[one] |= audible & (lead_db < 0)
        joined = audible & (lead_db < _CAPTURE_DB)
        garbled[one] |= joined
        other_start_s = sent["start_s"][other, None]
        other_end_s = other_start_s + sent["duration_s"][other, None]
        start_s[one] = np.minimum(start_s[one], np.where(joined, other_start_s, np.inf))
        end_s[one] = np.maximum(end_s[one], np.where(joined, other_end_s, -np.inf))

    margin_db = snr_db[wanted] - scenario.sensitivity_db
    in_band = abs(sent["carrier_hz"][wanted, None] - scenario.center_hz) < scenario.samp_rate / 2
    row, listener = np.nonzero((margin_db > rng.logistic(0, 0.7, margin_db.shape)) & in_band & ~lost[wanted])
    at = (row + wanted.start, listener)
    heard = sent[at[0]]
    truth = {
        "emitter": heard["emitter"],
        "listener": listener,
        "start_s": start_s[at],
        "duration_s": end_s[at] - start_s[at],
        "carrier_hz": heard["carrier_hz"],
        "bandwidth_hz": heard["bandwidth_hz"],
        "power_db": power_db[at],
        "snr_db": snr_db[at],
    }
    keying = town.derived("keying", true_keying).reshape(-1, len(KEYING))[heard["emitter"]]
    keying[garbled[at]] = np.nan
    return add_errors(truth | dict(zip(KEYING, keying.T, strict=True)), rng)


def true_keying(emitter: TrueEmitter) -> list[float]:
    """Return an emitter's values for `KEYING`, with NaN for those that its waveform lacks."""
    rate, width_hz, waveform = emitter.symbol_rate, emitter.bandwidth_hz, emitter.waveform
    values = {"symbol_rate": rate}
    if waveform == "chirp":
        values["sweep_hz_per_s"] = width_hz * rate
    elif waveform == "ofdm":
        values["ofdm_symbol_s"] = _USEFUL_SHARE / rate
    elif waveform in ("fsk", "gfsk"):
        # Carson's rule, down to minimum-shift keying.
        values["deviation_hz"] = max(width_hz / 2 - rate / 2, rate / 4)
    elif FAMILIES[waveform][0] == "ook":
        values["pause_s"] = (1 + (waveform == "ppm")) / rate
    return [values.get(name, math.nan) for name in KEYING]


def _false_bursts(town: Town, now: Slice, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    scenario = town.scenario
    count = rng.poisson(scenario.false_bursts_per_min * len(town.listeners) * (now.end_s - now.start_s) / 60)
    listener = rng.integers(len(town.listeners), size=count)
    bandwidth_hz = scenario.samp_rate * 10 ** rng.uniform(-3, -1.3, count)
    snr_db = scenario.sensitivity_db + rng.normal(0, 1.5, count)
    return {
        "emitter": np.full(count, -1),
        "listener": listener,
        "start_s": rng.uniform(now.start_s, now.end_s, count),
        "duration_s": 10 ** rng.uniform(-3.3, -1.3, count),
        "carrier_hz": scenario.center_hz + scenario.samp_rate * rng.uniform(-0.45, 0.45, count),
        "bandwidth_hz": bandwidth_hz,
        **dict.fromkeys(KEYING, np.full(count, np.nan)),
        "power_db": town.noise_db(1)[listener] + 10 * np.log10(bandwidth_hz) + snr_db,
        "snr_db": snr_db,
    }


def is_lasting(emitter: TrueEmitter) -> bool:
    """Whether a listener reports an emitter in pieces: it never stops, or it is somebody talking."""
    return emitter.period_s == emitter.duration_s or emitter.waveform == "voice"


def _of_senders(column: NDArray[Any], senders: NDArray[np.int64], of_nobody: Any) -> NDArray[Any]:
    values = np.full(len(senders), of_nobody, object)
    values[senders >= 0] = column[senders[senders >= 0]].tolist()
    return values


def _as_observations(town: Town, bursts: dict[str, NDArray[Any]]) -> list[Observation]:
    listener, emitter = bursts["listener"], bursts["emitter"]
    scale = 1 + 1e-6 * town.listener_column("frequency_error_ppm")[listener]
    family = _of_senders(town.derived("family", lambda it: FAMILIES[it.waveform][0]), emitter, "unknown")
    bits = _of_senders(town.derived("bits", lambda it: FAMILIES[it.waveform][1]), emitter, math.nan)
    bitrate = bursts["symbol_rate"] * bits.astype(float)

    def or_null(values: NDArray[np.float64]) -> NDArray[Any]:
        return np.where(np.isnan(values), np.array(None), values)

    columns = {
        "listener": town.listener_column("name").astype(object)[listener],
        "time": town.clock_time(listener, bursts["start_s"]).round(6),
        "duration_s": bursts["duration_s"].round(6),
        "carrier_hz": (bursts["carrier_hz"] * scale).round(1),
        "bandwidth_hz": bursts["bandwidth_hz"].round(1),
        "symbol_rate": or_null(np.where(np.isnan(bitrate), np.nan, bursts["symbol_rate"].round(2))),
        "sweep_hz_per_s": or_null(bursts["sweep_hz_per_s"].round()),
        "ofdm_symbol_s": or_null(bursts["ofdm_symbol_s"].round(10)),
        "deviation_hz": or_null(bursts["deviation_hz"].round(1)),
        "pause_s": or_null(bursts["pause_s"].round(9)),
        "bitrate": or_null(bitrate.round(2)),
        "length_bits": or_null((bitrate * bursts["duration_s"]).round()),
        "modulation": np.where(np.isnan(bursts["symbol_rate"]), "unknown", family),
        "power_db": bursts["power_db"].clip(max=0).round(2),
        "snr_db": (bursts["snr_db"] - bursts["power_db"].clip(min=0)).round(2),
        "continuous": _of_senders(town.derived("is_lasting", is_lasting), emitter, False),
        "clipped": bursts["power_db"].round(2) >= 0,
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [Observation(**dict(zip(columns, row, strict=False))) for row in rows]


def _statuses(town: Town, now: Slice, rng: np.random.Generator) -> tuple[list[Status], NDArray[np.float64]]:
    """Every listener's status for each stretch that ends in this slice, and those ends."""
    scenario, every_s = town.scenario, town.scenario.status_every_s
    last = math.ceil if now.end_s == scenario.duration_s else math.floor
    start_s = np.arange(math.floor(now.start_s / every_s), last(now.end_s / every_s)) * every_s
    end_s = np.minimum(start_s + every_s, scenario.duration_s)
    times = town.clock_time(slice(None), start_s[:, None]).round(6)
    noise_db = (town.noise_db(scenario.samp_rate) + rng.normal(0, 0.1, times.shape)).round(2)
    statuses = [
        Status(
            listener=listener.name,
            time=time,
            duration_s=duration_s,
            center_hz=scenario.center_hz,
            samp_rate=scenario.samp_rate,
            noise_db=noise,
            latitude=latitude,
            longitude=longitude,
        )
        for duration_s, *row in zip(
            (end_s - start_s).tolist(),
            times.tolist(),
            noise_db.tolist(),
            town.listener_positions(start_s),
            strict=True,
        )
        for listener, time, noise, (latitude, longitude) in zip(town.listeners, *row, strict=True)
    ]
    return statuses, np.repeat(end_s, len(town.listeners))
