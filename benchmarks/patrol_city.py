"""A second opinion on patrols, which shares no code with the simulator and differs from it where it can.

Vehicles drive to random junctions at changing speeds, and wait at lights. Shadowing is filtered noise on a
grid, fading is Rician, emitters are heard less far, GPS wanders, and a status gives the place at its end.
"""

import numpy as np
from scipy import ndimage

from gr_rogue.records import Observation, Status, due

START, SIDE_M, BLOCK_M, CELL_M = 1.8e9, 900.0, 100.0, 10.0
LATITUDE, LONGITUDE = 59.33, 18.06
#: Carrier, bandwidth, bitrate, duration, modulation, period and jitter. A jitter of 1 is no schedule at all.
MODELS = [
    (868.30e6, 90e3, 32768, 0.012, "fsk", 20, 0.05),
    (868.95e6, 200e3, 100e3, 0.004, "fsk", 32, 0.002),
    (868.10e6, 12e3, 2400, 0.090, "ook", 48, 0.001),
    (869.52e6, 25e3, 9600, 0.030, "fsk", 60, 0.01),
    (869.85e6, 40e3, 19200, 0.020, "psk", 30, 1),
]


def degrees(place):
    east = place.real / np.cos(np.radians(LATITUDE))
    return LATITUDE + place.imag / 111_195, LONGITUDE + east / 111_195


def drive(rng, duration_s, east_limit_m):
    """Return the times and places of a vehicle's turns. `east_limit_m` gives how far east it may then go."""
    times, places = [0.0], [complex(*BLOCK_M * rng.integers(4, size=2))]
    while times[-1] < duration_s:
        east = rng.integers(east_limit_m(times[-1]) / BLOCK_M + 1)
        goal = BLOCK_M * complex(east, rng.integers(SIDE_M / BLOCK_M + 1))
        here = places[-1]
        corner = complex(goal.real, here.imag) if rng.random() < 0.5 else complex(here.real, goal.imag)
        for place in (corner, goal):
            times.append(times[-1] + abs(place - places[-1]) / rng.uniform(5, 14))
            times.append(times[-1] + rng.choice([0.1, 0.1, 25, 60]))
            places += [place, place]
    return np.array(times), np.array(places)


def draw_model(rng, number, is_rogue):
    carrier_hz, bandwidth_hz, bitrate, duration_s, modulation, period_s, jitter = MODELS[number % len(MODELS)]
    if is_rogue and number % 2:
        return carrier_hz, bandwidth_hz, bitrate, 3 * duration_s, modulation, period_s / 3, jitter
    if is_rogue:
        rate = rng.uniform(3e3, 50e3)
        return (
            rng.uniform(868e6, 870e6),
            2 * rate,
            rate,
            rng.uniform(0.05, 0.3),
            "fsk",
            rng.uniform(10, 60),
            0.1,
        )
    return carrier_hz, bandwidth_hz, bitrate, duration_s, modulation, period_s, jitter


def make_city(
    seed,
    *,
    civilians=70,
    rogues=10,
    retimed=0,
    moved=0,
    hoppers=False,
    hours=3.0,
    arrival_s=7200.0,
    reach_m=200.0,
    west_until_s=0.0,
):
    """Return reports, the sender of each, and each sender's latitude, longitude and whether it is a rogue.

    At `arrival_s`, so many civilians are `retimed` or `moved`, and then count as rogues. With
    `hoppers`, one model of the five and every other unlike rogue send on any of 16 channels.
    """
    rng, end_s = np.random.default_rng(seed), hours * 3600
    routes = [drive(rng, end_s + 10, lambda s: SIDE_M / 3 if s < west_until_s else SIDE_M) for _ in range(2)]
    errors = rng.uniform(-1, 1, (2, 3)) * [0.05, 15e-6, 3]
    entries, truth = [], {}
    for vehicle, (route, (clock_s, _, gain_db)) in enumerate(zip(routes, errors, strict=True)):
        for time in np.arange(0, end_s, 10.0).tolist():
            north, east = degrees(np.interp(time + 10, *route) + complex(*rng.normal(0, 4, 2)))
            band = {"center_hz": 869e6, "samp_rate": 2.4e6, "noise_db": float(gain_db - 45)}
            place = {"latitude": float(north), "longitude": float(east)}
            time = float(START + time + clock_s)
            entries.append(
                (Status(listener=f"van-{vehicle}", time=time, duration_s=10, **band, **place), None)
            )
    for number in range(civilians + rogues):
        is_rogue, place = number >= civilians, complex(*rng.uniform(0, SIDE_M, 2))
        truth[name := f"{'rogue' if is_rogue else 'civilian'}-{number}"] = (*degrees(place), is_rogue)
        carrier_hz, width_hz, bitrate, duration_s, modulation, period_s, jitter = draw_model(
            rng, number, is_rogue
        )
        carrier_hz, clock = carrier_hz * rng.normal(1, 15e-6), rng.normal(1, 0.004)
        count = int(2 * end_s / period_s)
        gaps = 0.1 + rng.exponential(1, count) if jitter == 1 else 1 + jitter * rng.uniform(-1, 1, count)
        sent = is_rogue * (arrival_s + rng.uniform(0, 600)) + period_s * clock * (
            gaps.cumsum() - rng.random()
        )
        if jitter < 1 and retimed:
            retimed, truth[name] = retimed - 1, (*degrees(place), True)
            sent = np.where(
                sent < arrival_s, sent, arrival_s + (sent - arrival_s) * (0.5, 0.7, 1.6)[number % 3]
            )
        sent = sent[(sent > 0) & (sent < end_s)]
        if number < moved:
            inward = complex(SIDE_M, SIDE_M) / 2 - place
            truth[name] = (*degrees(later := place + 450 * inward / abs(inward)), True)
            place = np.where(sent < arrival_s, place, later)
        hops = hoppers and (number % 4 == 0 if is_rogue else number % len(MODELS) == 3)
        sent_hz = carrier_hz - 50e3 * (rng.integers(16, size=len(sent)) if hops else np.zeros(len(sent)))
        shadows = ndimage.gaussian_filter(rng.normal(size=(128, 128)), 30 / CELL_M, mode="wrap")
        level_db = rng.normal(0, 3)
        for vehicle, (route, (clock_s, tuning, gain_db)) in enumerate(zip(routes, errors, strict=True)):
            at = np.interp(sent, *route)
            shadow_db = 7 * ndimage.map_coordinates(
                shadows / shadows.std(), [at.real / CELL_M, at.imag / CELL_M]
            )
            fading = abs(2 + rng.normal(0, 0.5**0.5, (len(sent), 2)) @ [1, 1j]) ** 2 / 5
            snr_db = 8 + level_db - 35 * np.log10(np.hypot(abs(at - place), 8) / reach_m)
            snr_db += shadow_db + 10 * np.log10(fading)
            for time, snr, hz in np.column_stack([sent, snr_db, sent_hz])[snr_db > 8].tolist():
                noise = (rng.normal(size=5) * (0.3 + 3 * 10 ** (-snr / 20))).tolist()
                rate, length_s = bitrate / clock * (1 + 1e-3 * noise[0]), duration_s * clock
                observation = Observation(
                    listener=f"van-{vehicle}",
                    time=float(START + time + clock_s + 2e-4 * noise[1]),
                    duration_s=length_s * (1 + 0.005 * noise[2]),
                    carrier_hz=float(hz * (1 + tuning) + 0.008 * width_hz * noise[3]),
                    bandwidth_hz=width_hz * (1 + 0.05 * noise[4]),
                    symbol_rate=rate,
                    bitrate=rate,
                    length_bits=round(rate * length_s),
                    modulation=modulation,
                    power_db=float(snr - 70 + gain_db),
                    snr_db=snr,
                )
                entries.append((observation, name))
    entries.sort(key=lambda entry: due(entry[0]))
    return [report for report, _ in entries], [name for _, name in entries], truth
