"""How long a site has been learning. Time in which no listener reported does not count."""

from msgspec import Struct

# Without statuses, a quiet band and a stopped listener look alike. Only a gap this long is downtime.
_LONGEST_QUIET_S = 6 * 3600.0
_LONGEST_WITH_STATUSES_S = 30.0


class LearningPeriod(Struct):
    #: The start and end of each stretch of time spent learning.
    stretches: list[tuple[float, float]] = []
    has_statuses: bool = False

    @property
    def learned_s(self) -> float:
        return sum(end - start for start, end in self.stretches)

    def follows_downtime(self, time: float, window_s: float) -> bool:
        longest_s = max(2 * window_s, _LONGEST_WITH_STATUSES_S if self.has_statuses else _LONGEST_QUIET_S)
        return not self.stretches or time - self.stretches[-1][1] > longest_s

    def end(self, learn_s: float) -> float | None:
        """Return the time at which `learn_s` had been spent, if more than that has been."""
        for start, end in self.stretches:
            if end - start > learn_s:
                return start + learn_s
            learn_s -= end - start
        return None
