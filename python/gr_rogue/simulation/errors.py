"""How well a listener measures a burst. ``benchmarks/errors.py`` fits these numbers to the real one."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: Errors follow Student's t with so many degrees of freedom.
TAIL = 5
#: The share of bursts that have a measurement rises from a quarter to three quarters over twice this.
RISE_DB = 2.0
# At 0 dB, this share of symbol clocks are taken at a harmonic.
_HARMONIC_SHARE = 0.05


class Error(NamedTuple):
    """The scale of one measurement's error: that of a strong burst, and what noise adds at 0 dB of SNR."""

    floor: float
    at_0_db: float
    #: The SNR at which half of the bursts have the measurement.
    half_db: float = -math.inf


#: Edges are in units of `edge_s`, the carrier in bandwidths, the power in dB, and the rest as shares.
ERRORS = {
    "edge": Error(0.004, 0.06),
    "carrier_hz": Error(0.005, 0.004),
    "power_db": Error(0.02, 0.2),
    "bandwidth_hz": Error(0.07, 0.07),
    "symbol_rate": Error(4e-5, 4e-4, half_db=-1),
    "sweep_hz_per_s": Error(0.0015, 0.004),
    "ofdm_symbol_s": Error(4e-4, 7e-4),
    "deviation_hz": Error(0.001, 0.016, half_db=7),
    "pause_s": Error(0.0015, 0.03, half_db=4),
}
#: The measurements that only some modulations have.
KEYING = ("symbol_rate", "sweep_hz_per_s", "ofdm_symbol_s", "deviation_hz", "pause_s")


def edge_s(bandwidth_hz: Any, duration_s: Any) -> Any:
    """Return the time within which a burst's edge is uncertain."""
    return np.minimum(10 / bandwidth_hz, 0.05 * duration_s)


def weakness(snr_db: Any) -> Any:
    """Return the noise's amplitude as a share of the signal's, up to one."""
    return np.minimum(10 ** (-snr_db / 20), 1)


def add_errors(truth: dict[str, NDArray[Any]], rng: np.random.Generator) -> dict[str, NDArray[Any]]:
    """Return what a listener makes of some bursts, given as columns. NaN is what it does not measure."""
    count, noise = len(truth["snr_db"]), weakness(truth["snr_db"])

    def error(name: str) -> NDArray[np.float64]:
        floor, at_0_db, half_db = ERRORS[name]
        errors = np.hypot(floor, at_0_db * noise) * rng.standard_t(TAIL, count).clip(-8, 8)
        return np.where(truth["snr_db"] - half_db > rng.logistic(0, RISE_DB, count), errors, np.nan)

    unit_s = edge_s(truth["bandwidth_hz"], truth["duration_s"])
    late_s, level_db = unit_s * error("edge"), error("power_db")
    measured = {name: truth[name] * np.exp(error(name)) for name in ("bandwidth_hz", *KEYING)}
    is_harmonic = rng.random(count) < _HARMONIC_SHARE * noise
    measured["symbol_rate"] *= np.where(is_harmonic, rng.choice([0.5, 2], count), 1)
    measured |= {
        "start_s": truth["start_s"] + late_s,
        "duration_s": truth["duration_s"] - late_s + unit_s * error("edge"),
        "carrier_hz": truth["carrier_hz"] + truth["bandwidth_hz"] * error("carrier_hz"),
        "power_db": truth["power_db"] + level_db,
        "snr_db": truth["snr_db"] + level_db,
    }
    return truth | measured
