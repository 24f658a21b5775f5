"""Setting what the pipeline made of simulated samples beside the truth."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable

from gr_rogue.records import Observation

_TIME_TOLERANCE_S = 0.02


def identify(
    drawn: Iterable[Observation], observations: Iterable[tuple[str, float, float, str]]
) -> dict[str, str | None]:
    """Name the true emitter behind most of each inferred emitter's observations, or ``None`` if none is.

    Parameters
    ----------
    drawn : iterable of Observation
        The bursts that `render` drew.
    observations : iterable
        The listener, time, carrier and inferred emitter of each.
    """
    bursts = sorted((it.listener, it.time, it.carrier_hz, it.bandwidth_hz or 0.0, it.emitter) for it in drawn)
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for listener, time, carrier_hz, inferred in observations:
        first = bisect_left(bursts, (listener, time - _TIME_TOLERANCE_S))
        last = bisect_right(bursts, (listener, time + _TIME_TOLERANCE_S))
        near = (
            name for _, _, hz, width_hz, name in bursts[first:last] if abs(hz - carrier_hz) < width_hz / 2
        )
        votes[inferred][next(near, None)] += 1
    return {inferred: names.most_common(1)[0][0] for inferred, names in votes.items()}
