"""A site's settings, and how far its hub has come."""

from msgspec import Struct

from gr_rogue.site.store import Store

DEFAULT_LEARN_S = 24 * 3600.0
DEFAULT_WINDOW_S = 300.0
# Without statuses, a quiet band and a stopped listener look alike. Only a gap this long is downtime.
_LONGEST_QUIET_S = 6 * 3600.0


class SiteState(Struct):
    """Saved with every commit of the hub, and changed by nobody else."""

    learn_s: float = DEFAULT_LEARN_S
    window_s: float = DEFAULT_WINDOW_S
    #: The time of the latest event, and so the site's own idea of now.
    clock: float = 0.0
    #: The start and end of each stretch of time spent learning.
    stretches: list[tuple[float, float]] = []
    has_statuses: bool = False
    #: The id of the last report stored, and of the last that the aggregator's checkpoint has seen.
    last_id: int = 0
    checkpoint_id: int = 0
    #: Observations ever stored, and those of them that were too late or too wild to use.
    observations: int = 0
    unused: int = 0

    @classmethod
    def of(cls, store: Store) -> "SiteState":
        return store.load("site", cls)

    def save(self, store: Store) -> None:
        store.save("site", self)

    @property
    def learned_s(self) -> float:
        """The time spent learning. Downtime does not count."""
        return sum(end - start for start, end in self.stretches)

    def follows_downtime(self, time: float) -> bool:
        longest_s = max(2 * self.window_s, 30.0 if self.has_statuses else _LONGEST_QUIET_S)
        return not self.stretches or time - self.stretches[-1][1] > longest_s

    def end_of_learning(self) -> float | None:
        """Return the time at which `learn_s` had been spent, if it has."""
        left_s = self.learn_s
        for start, end in self.stretches:
            if end - start >= left_s:
                return start + left_s
            left_s -= end - start
        return None
