"""What is swept: each listener's ranges with its crystal's error, and the time spent on each frequency."""

from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from gr_rogue.records import Status

#: A longer silence ends a channel's spell of activity.
PAUSE_S = 40.0
#: A range gets a status about every 10 s. After a longer silence than this, nobody sweeps it.
_LAPSE_S = 25.0
#: A break in its statuses this long is time enough to swap the radio.
_BREAK_S = 2.0
#: A signal may lie so far beyond the end of a range.
_OVERHANG_HZ = 1e6
_MOST_RANGES, _MOST_STRETCHES = 1024, 2048


class SweptRange(Struct):
    """One listener's sweeping of one range."""

    listener: str
    low_hz: float
    high_hz: float
    #: The end of its latest status.
    until: float
    #: How long one sweep takes.
    sweep_s: float = 0.0
    #: By what share its carriers read higher than the site's channels, and whether that is known.
    error: float = 0.0
    is_aligned: bool = False


class SweptRanges(Struct):
    """Every range that has been swept."""

    ranges: list[SweptRange] = []

    def note(self, status: Status) -> SweptRange:
        """Take a sweep's status, and return its range."""
        key = status.listener, *_ends_hz(status)
        it = next((it for it in self.ranges if (it.listener, it.low_hz, it.high_hz) == key), None)
        if it is None:
            it = SweptRange(*key, until=status.time)
            self.ranges = [*self.ranges[1 - _MOST_RANGES :], it]
        it.is_aligned &= status.time < it.until + _BREAK_S
        it.until, it.sweep_s = status.time + status.duration_s, status.sweep_s or 0.0
        return it

    def current(self, listener: str, carrier_hz: float, time: float) -> SweptRange | None:
        """Return the range in which a listener now hears a carrier, if it has told of one."""
        own = (it for it in self.ranges if it.listener == listener and time < it.until + _LAPSE_S)
        nearest = min(own, key=lambda it: (_apart_hz(it, carrier_hz), -it.until), default=None)
        return nearest if nearest and _apart_hz(nearest, carrier_hz) < _OVERHANG_HZ else None

    def has_peer(self, own: SweptRange) -> bool:
        """Tell whether another listener is already at work in a range."""
        return any(
            it.is_aligned
            and it.until > own.until - _LAPSE_S
            and it.low_hz < own.high_hz
            and it.high_hz > own.low_hz
            for it in self.ranges
            if it.listener != own.listener
        )


class _Stretch(Struct):
    """Frequencies that have always been swept together: for how long, and until when."""

    low_hz: float
    high_hz: float
    swept_s: float = 0.0
    until: float | None = None


class Coverage(Struct):
    """For how long each frequency has been swept by any listener.

    The time belongs to the site, so that a listener which joins or takes over has nothing to learn, and lets
    no rogue in. Time in which several sweep a frequency counts once.
    """

    #: In order of frequency, and without overlaps.
    stretches: list[_Stretch] = []

    def note(self, status: Status) -> float:
        """Take a sweep's status. Return the least time for which any part of its range has been swept."""
        end, inside = status.time + status.duration_s, self._cut(*_ends_hz(status))
        if status.noise_db is not None:
            for it in inside:
                since = status.time if it.until is None else max(it.until, status.time)
                it.swept_s, it.until = it.swept_s + max(end - since, 0.0), max(end, since)
        if len(self.stretches) > _MOST_STRETCHES:
            latest = sorted(self.stretches, key=lambda it: it.until or 0.0)[-_MOST_STRETCHES:]
            self.stretches = sorted(latest, key=attrgetter("low_hz"))
        return min((it.swept_s for it in inside), default=0.0)

    def swept_s(self, carrier_hz: float) -> float:
        """Return for how long a carrier has been swept."""
        place = bisect_left(self.stretches, carrier_hz, key=attrgetter("high_hz"))
        around = self.stretches[max(place - 1, 0) : place + 1]
        nearest = min(around, key=lambda it: _apart_hz(it, carrier_hz), default=None)
        return nearest.swept_s if nearest and _apart_hz(nearest, carrier_hz) < _OVERHANG_HZ else 0.0

    def _cut(self, low_hz: float, high_hz: float) -> list[_Stretch]:
        """Return the stretches that make up a range, after cutting at its ends and filling its gaps."""
        met = [it for it in self.stretches if it.low_hz < high_hz and it.high_hz > low_hz]
        edges_hz = sorted({low_hz, high_hz, *(hz for it in met for hz in (it.low_hz, it.high_hz))})
        parts, wholes = [], iter(met)
        whole = next(wholes, None)
        for low, high in pairwise(edges_hz):
            if whole and whole.high_hz <= low:
                whole = next(wholes, None)
            past = whole if whole and whole.low_hz <= low else _Stretch(low, high)
            parts.append(replace(past, low_hz=low, high_hz=high))
        first = bisect_left(self.stretches, edges_hz[0], key=attrgetter("low_hz"))
        self.stretches[first : first + len(met)] = parts
        return [it for it in parts if low_hz <= it.low_hz < high_hz]


def _ends_hz(status: Status) -> tuple[float, float]:
    """They are rounded, so that ranges which meet leave no sliver between them."""
    return round(status.center_hz - status.samp_rate / 2, 0), round(
        status.center_hz + status.samp_rate / 2, 0
    )


def _apart_hz(it: SweptRange | _Stretch, carrier_hz: float) -> float:
    return max(it.low_hz - carrier_hz, carrier_hz - it.high_hz, 0.0)
