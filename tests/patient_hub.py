"""A hub that waits for a number of listeners, since a stalled machine cuts short a wait by the clock."""

from gr_rogue.network import backlog


def await_listeners(count, patch=setattr):
    """Have no report released until so many have been heard, and none ahead of a listener that has more."""
    release = backlog.Backlog.release

    def release_once_all_are_heard(self, now, *, gathering=False):
        return release(self, now, gathering=gathering or len(self.listeners) < count)

    patch(backlog.Backlog, "release", release_once_all_are_heard)
    patch(backlog, "_LEAST_PACE", 0.0)
    patch(backlog, "_PATIENCE_S", 200.0)
