"""The reports of a listener that sweeps 400 to 470 MHz every 10 s."""

from gr_rogue.records import Observation
from household import START, statuses


def sweeps(start_s, end_s, listener="roof", center_hz=435e6, width_hz=70e6, sweep_s=10.0):
    band = {"center_hz": center_hz, "samp_rate": width_hz, "hop_rate": 2.4e6, "sweep_s": sweep_s}
    return statuses(listener, start_s, end_s, **band)


def sightings(hz, times, *, snr_db=30.0, width_hz=6e3, stays_on=False, **fields):
    fields = {"listener": "roof", "modulation": "fm", "duration_s": 0.1, "swept": True} | fields
    return [
        Observation(
            time=START + time,
            carrier_hz=hz,
            bandwidth_hz=width_hz,
            power_db=snr_db - 66,
            snr_db=snr_db,
            continuous=stays_on and place > 0,
            **fields,
        )
        for place, time in enumerate(times)
    ]


def steady(hz, start_s, end_s, **fields):
    return sightings(hz, range(int(start_s) + 3, int(end_s), 10), stays_on=True, **fields)


def usual(end_s):
    """A control channel, a cellular carrier and a busy voice channel."""
    cellular = steady(464e6, 0, end_s, width_hz=1.5e6, modulation="ofdm", snr_db=20.0)
    return sweeps(0, end_s) + steady(420e6, 0, end_s) + cellular + sightings(446e6, range(5, int(end_s), 70))
