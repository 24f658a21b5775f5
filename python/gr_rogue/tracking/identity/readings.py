"""What each listener usually measures of an emitter, and since when it has measured something else.

A track's signature and pattern follow whatever comes. Its readings hold still when a carrier or a power
steps, so that `listeners.steps` can see whether the other emitters at that listener went along.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.schedule import beat_odds
from gr_rogue.tracking.identity.signature import site_sigma, wander_hz
from gr_rogue.tracking.layout import CARRIER, LINKS, NAME, POWER
from gr_rogue.tracking.tables import Record, record_type

_GAUGE = record_type(
    usual="f8",
    # When it last read as usual.
    steady_at="f8",
    variance="f4",
    count="f4",
    # The run of values since then: when it began, its length, the jump that began it, and its mean offset.
    since="f8",
    run="f4",
    jump="f4",
    offset="f8",
)
_READING = record_type(
    listener=NAME,
    # Which of the listener's places the power belongs to.
    place="i4",
    first="f8",
    last="f8",
    # The track's trains at the last reading, and the recent share of them that the listener caught.
    trains="i8",
    heard_share="f8",
    # The track's own, corrected carrier when this listener last measured it as usual.
    true_hz="f8",
    latest_hz="f8",
    # The carrier is as measured, since alignment keeps changing its correction. The power is corrected.
    carrier=_GAUGE,
    power=_GAUGE,
)
READINGS = record_type(count="i4", at=(_READING, LINKS))


@inner
def find_reading(track: Record, listener: int) -> int:
    """Return the place of a listener's reading, or -1."""
    for index in range(track.readings.count):
        if track.readings.at[index].listener == listener:
            return index
    return -1


@inner
def _variance(gauge: Record, prior: float, least: float, site: Record) -> float:
    tuned = site.tuned.readings
    own = max(gauge.count - 1, 0.0)
    pooled = (tuned.prior_weight * prior**2 + own * gauge.variance) / (tuned.prior_weight + own)
    return max(pooled, least**2)


@inner
def _carrier_variance(track: Record, reading: Record, prior_hz: float, time: float, site: Record) -> float:
    tuned, gauge = site.tuned.readings, reading.carrier
    wandered_hz = tuned.wander_share * wander_hz(track, time - reading.last, site)
    return _variance(gauge, prior_hz, tuned.least_share * gauge.usual, site) + wandered_hz**2


@inner
def carrier_sigma_hz(track: Record, reading: Record, time: float, site: Record) -> float:
    """Return how far a listener's measurement of the carrier at `time` may be off the usual one."""
    return math.sqrt(_carrier_variance(track, reading, site_sigma(track, CARRIER, site), time, site))


@inner
def _power_variance(reading: Record, site: Record) -> float:
    return _variance(reading.power, site.noise[POWER].sigma, site.tuned.readings.least_db, site)


@inner
def power_sigma_db(reading: Record, site: Record) -> float:
    """Return the same for the power."""
    return math.sqrt(_power_variance(reading, site))


@inner
def _read(gauge: Record, value: float, before: float, variance: float, time: float, site: Record) -> None:
    """Take a value for a usual one, or add it to the run of those that are not.

    A run that lies much further off than its first value lay from the one `before` is a drift.
    """
    tuned, error = site.tuned.readings, value - gauge.usual
    if gauge.count == 0:
        gauge.usual, gauge.count, gauge.steady_at, gauge.run = value, 1.0, time, 0.0
        return
    if gauge.run and (error - gauge.offset) ** 2 < min(error**2, tuned.restart_sigmas**2 * variance):
        gauge.run += 1
        gauge.offset += (error - gauge.offset) / gauge.run
        is_drift = abs(gauge.jump) < tuned.abrupt_share * abs(gauge.offset)
        if is_drift or (gauge.run >= tuned.settling and time > gauge.since + tuned.settling_s):
            gauge.usual += error if is_drift else gauge.offset
            gauge.steady_at, gauge.run = time, 0.0
        return
    is_young = gauge.count < tuned.fewest
    squared = min(error**2, tuned.outlier_sigmas**2 * variance)
    gauge.variance += (squared - gauge.variance) / gauge.count
    gauge.count = min(gauge.count + 1, tuned.variance_memory)
    if error**2 > (tuned.restart_sigmas if is_young else tuned.astray_sigmas) ** 2 * variance:
        gauge.since, gauge.run, gauge.jump, gauge.offset = time, 1.0, value - before, error
    else:
        gauge.usual += error / min(gauge.count, tuned.memory)
        gauge.steady_at, gauge.run = time, 0.0


@inner
def _add_reading(track: Record, listener: int, time: float, site: Record) -> int:
    readings = track.readings
    index = readings.count
    if index == LINKS:
        index = 0
        for other in range(LINKS):
            if readings.at[other].last < readings.at[index].last:
                index = other
        if time < readings.at[index].last + site.tuned.readings.stale_s:
            return -1
    readings.count = min(readings.count + 1, LINKS)
    reading = readings.at[index]
    reading.listener, reading.first, reading.last = listener, time, time
    reading.trains, reading.heard_share = track.life.trains - 1, 1.0
    reading.carrier.count = reading.power.count = 0.0
    return index


@inner
def take_readings(track: Record, transmission: Record, site: Record) -> None:
    """Read the first burst of a train at each of its listeners, before the track learns from it."""
    time, life, schedule, tuned = transmission.time, track.life, track.schedule, site.tuned.readings
    is_guess = transmission.heard == 1 and transmission.identity < 0 and life.confirmed
    if is_guess and schedule.period_s and beat_odds(schedule, time - schedule.beat, site) < 1:
        return  # After a step, it may well be a neighbour's burst.
    true_hz = track.signature.means[CARRIER] if life.trains else transmission.traits[CARRIER]
    prior_hz = site_sigma(track, CARRIER, site)
    for place in range(transmission.heard):
        reception = transmission.receptions[place]
        index = find_reading(track, reception.listener)
        if index < 0:
            index = _add_reading(track, reception.listener, time, site)
            if index < 0:
                continue
        reading = track.readings.at[index]
        if reading.place != site.places[reception.listener].number:
            reading.place, reading.power.count = site.places[reception.listener].number, 0.0
        variance = _carrier_variance(track, reading, prior_hz, time, site)
        _read(reading.carrier, reception.measured[CARRIER], reading.latest_hz, variance, time, site)
        reading.latest_hz = reception.measured[CARRIER]
        # A single power is too rough to measure a jump from.
        _read(
            reading.power,
            reception.measured[POWER],
            reading.power.usual,
            _power_variance(reading, site),
            time,
            site,
        )
        if reading.carrier.run == 0:
            reading.true_hz = true_hz
        reading.heard_share += (1 / max(life.trains - reading.trains, 1) - reading.heard_share) / tuned.memory
        reading.last, reading.trains = time, life.trains


@inner
def doubted_carrier_hz(track: Record, time: float, site: Record) -> float:
    """Return the track's carrier before a leap that may yet prove to be a listener's, or NaN."""
    if track.signature.hopping:
        return math.nan
    for index in range(track.readings.count):
        reading = track.readings.at[index]
        gauge = reading.carrier
        if gauge.run and reading.last >= track.life.last_seen - site.tuned.schedule.longest_train_s:
            is_leap = abs(gauge.offset) > site.tuned.readings.leap_share * abs(gauge.usual)
            is_open = site.places[reading.listener].vouched_at < gauge.since
            if is_leap and is_open and time < gauge.since + site.tuned.steps.longest_hold_s:
                return reading.true_hz
    return math.nan


@inner
def forget_readings(readings: Record) -> None:
    """Start afresh, as after a split."""
    readings.count = 0
