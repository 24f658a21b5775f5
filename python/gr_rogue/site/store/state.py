"""A site's settings, and how far its hub has come."""

import math

from msgspec import Struct

DEFAULT_LEARN_S = 24 * 3600.0
DEFAULT_WINDOW_S = 300.0


class SiteState(Struct):
    """Saved with every commit of the hub, and changed by nobody else."""

    learn_s: float = DEFAULT_LEARN_S
    window_s: float = DEFAULT_WINDOW_S
    #: The time of the latest event, and so the site's own idea of now.
    clock: float = 0.0
    learned_s: float = 0.0
    #: The id of the last report stored.
    last_id: int = 0
    #: Observations ever stored, and those of them that have not been judged.
    observations: int = 0
    unused: int = 0
    #: The last id at each flush since the latest checkpoint, which a replay must repeat.
    flushes: list[int] = []
    #: Retention has deleted the reports before this time.
    forgotten_before: float = 0.0
    #: From this time on, reports have come late or been redated, and the site must be worked out again.
    stale_since: float | None = None
    #: How many of them are observations that came late.
    late: int = 0
    #: More late reports wait for this id, so that going back costs only a few times the stream itself.
    rests_until_id: int = 0

    def mark_stale(self, since: float) -> None:
        """Note that all from `since` on must be worked out again. Infinity changes nothing."""
        if since < (math.inf if self.stale_since is None else self.stale_since):
            self.stale_since = max(since, 0.0)
