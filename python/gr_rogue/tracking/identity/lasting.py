"""Emitters that stay on, for good or for as long as somebody speaks. They have no length and no period.

A listener cuts a signal into pieces once it has lasted some seconds, so one radio may give bursts for its
short overs and pieces for its long ones. Here that line is rubbed out: the longer a burst, the less it
differs from a piece, and the bursts of a lasting emitter count as pieces.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.layout import DURATION
from gr_rogue.tracking.tables import Record, record_type

LASTING = record_type(
    # How many brief bursts it would take to show that it sends only bursts after all.
    credit="f8",
    # When its present spell on the air began.
    on_since="f8",
)


@inner
def _brevity(log_length: float, site: Record) -> float:
    """Return 1 for a burst that is nothing like an over, or whose length is unknown, down to 0."""
    tuned = site.tuned.lasting
    brevity = (math.log(tuned.long_s) - log_length) / math.log(tuned.long_s / tuned.brief_s)
    return 1.0 if math.isnan(brevity) else min(max(brevity, 0.0), 1.0)


@inner
def kind_misfit(track: Record, transmission: Record, site: Record) -> float:
    """Return the log-odds against a lasting emitter's sending a burst, or another's sending a piece."""
    signature = track.signature
    if signature.continuous == transmission.continuous:
        return 0.0
    own_length = signature.means[DURATION] if signature.counts[DURATION] else math.nan
    log_length = transmission.traits[DURATION] if signature.continuous else own_length
    return site.tuned.lasting.penalty * _brevity(log_length, site)


@inner
def _talks(track: Record, site: Record) -> bool:
    """Tell whether a track's bursts are as long, as uneven and as untimely as overs."""
    signature, tuned = track.signature, site.tuned.lasting
    is_long = signature.counts[DURATION] >= tuned.fewest_overs and signature.means[DURATION] > math.log(
        tuned.over_s
    )
    return is_long and signature.variances[DURATION] > tuned.uneven**2 and not track.schedule.period_s


@inner
def learn_kind(track: Record, transmission: Record, site: Record) -> bool:
    """Take a transmission in, and tell whether the track is now a lasting one."""
    lasting, signature, tuned = track.lasting, track.signature, site.tuned.lasting
    if not (signature.continuous and transmission.time < track.life.last_end + tuned.longest_break_s):
        lasting.on_since = transmission.time
    if transmission.continuous or _talks(track, site):
        lasting.credit = tuned.credit
    elif lasting.credit > 0:
        brevity = _brevity(transmission.traits[DURATION], site)
        lasting.credit = min(lasting.credit + 1 - 2 * brevity, tuned.credit)
    return lasting.credit > 0


@inner
def lasting_duty_cycle(track: Record, site: Record) -> float:
    """Return 1 for a lasting emitter that never stops, and NaN for one whose airtime is up to its speaker."""
    return 1.0 if track.life.last_end - track.lasting.on_since > site.tuned.lasting.endless_s else math.nan
