"""Finding a sweeping radio's error of tuning from the channels that a site already knows."""

from typing import NamedTuple

import numpy as np

from gr_rogue.tracking.layout import CRYSTAL_REACH
from gr_rogue.tracking.tables import Table

#: Two measurements of one narrow signal agree within this.
_AGREEING_HZ = 2.5e3


class Vote(NamedTuple):
    """An error as a share of the carrier, the signals that it explains, and the most that another does."""

    error: float
    explained: int
    rivals: int


def find_error(heard_hz: Table, channels_hz: Table, usual: float) -> Vote:
    """Find the error that puts the most of some carriers on channels. A tie goes to the `usual` one."""
    channels_hz = np.sort(channels_hz)
    starts, ends = (np.searchsorted(channels_hz, heard_hz * (1 + side * CRYSTAL_REACH)) for side in (-1, 1))
    owners = np.repeat(np.arange(len(heard_hz)), ends - starts)
    near = [hz / channels_hz[start:end] - 1 for hz, start, end in zip(heard_hz, starts, ends, strict=True)]
    trials = np.concatenate([[usual], *near])
    errors, reaches = trials[1:], _AGREEING_HZ / heard_hz[owners]
    counts = np.array([len(set(owners[abs(errors - trial) < reaches].tolist())) for trial in trials])
    if not counts.any():
        return Vote(usual, 0, 0)
    best = trials[counts.argmax()]
    rivals = counts[abs(trials - best) > 2 * reaches.max()].max(initial=0)
    return Vote(float(np.median(errors[abs(errors - best) < reaches])), int(counts.max()), int(rivals))
