"""The ranges that listeners sweep: for how long each has been, and how far off its radio's crystal is."""

from msgspec import Struct

from gr_rogue.records import Status

#: A range gets a status about every 10 s. After a longer silence than this, nobody sweeps it.
_LAPSE_S = 25.0
#: A break in its statuses this long is time enough to swap the radio.
_BREAK_S = 2.0
#: A signal may lie so far beyond the end of a range.
_OVERHANG_HZ = 1e6
_MOST_RANGES = 1024


class SweptRange(Struct):
    """One listener's sweeping of one range."""

    listener: str
    low_hz: float
    high_hz: float
    #: The end of its latest status, and how long it has been heard.
    until: float
    swept_s: float = 0.0
    #: How long one sweep takes.
    sweep_s: float = 0.0
    #: By what share its carriers read higher than the site's channels, and whether that is known.
    error: float = 0.0
    is_aligned: bool = False

    def apart_hz(self, carrier_hz: float) -> float:
        return max(self.low_hz - carrier_hz, carrier_hz - self.high_hz, 0.0)


class SweptRanges(Struct):
    """Every range that has been swept."""

    ranges: list[SweptRange] = []

    def note(self, status: Status) -> SweptRange:
        """Take a sweep's status, and return its range."""
        low_hz, high_hz = (status.center_hz + side * status.samp_rate / 2 for side in (-1, 1))
        key = status.listener, low_hz, high_hz
        it = next((it for it in self.ranges if (it.listener, it.low_hz, it.high_hz) == key), None)
        if it is None:
            it = SweptRange(*key, until=status.time, swept_s=self._inheritance_s(status))
            self.ranges = [*self.ranges[1 - _MOST_RANGES :], it]
        it.is_aligned &= status.time < it.until + _BREAK_S
        it.until, it.sweep_s = status.time + status.duration_s, status.sweep_s or 0.0
        it.swept_s += status.duration_s * (status.noise_db is not None)
        return it

    def current(self, listener: str, carrier_hz: float, time: float) -> SweptRange | None:
        """Return the range in which a listener now hears a carrier, if it has told of one."""
        own = (it for it in self.ranges if it.listener == listener and time < it.until + _LAPSE_S)
        nearest = min(own, key=lambda it: (it.apart_hz(carrier_hz), -it.until), default=None)
        return nearest if nearest and nearest.apart_hz(carrier_hz) < _OVERHANG_HZ else None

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

    def swept_s(self, listener: str, carrier_hz: float) -> float:
        """Return for how long a carrier has been swept by a listener, or by one whose work it took over."""
        own = [(it.apart_hz(carrier_hz), it.swept_s) for it in self.ranges if it.listener == listener]
        least_hz = min([_OVERHANG_HZ, *(apart_hz for apart_hz, _ in own)])
        return sum(swept_s for apart_hz, swept_s in own if apart_hz == least_hz)

    def _inheritance_s(self, status: Status) -> float:
        """A listener that takes over from a silent one need not learn again, and so lets no rogue in."""
        spans = [status.center_hz + side * (status.samp_rate / 2 - 1) for side in (-1, 1)]
        silent = {it.listener for it in self.ranges} - {
            it.listener for it in self.ranges if it.until > status.time - _BREAK_S
        }
        theirs_s = [min(self.swept_s(listener, hz) for hz in spans) for listener in silent]
        return max(max(theirs_s, default=0.0) - self.swept_s(status.listener, status.center_hz), 0.0)
