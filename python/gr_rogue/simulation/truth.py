"""Setting what the pipeline made of simulated samples beside the truth."""

import csv
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from gr_rogue.simulation.output import BURST_TRUTH

_TIME_TOLERANCE_S = 0.02


def identify(folder: Path, observations: Iterable[tuple[str, float, float, str]]) -> dict[str, str | None]:
    """Name the true emitter behind most of each inferred emitter's observations, or ``None`` if none is.

    Parameters
    ----------
    folder : Path
        Where `write_recordings` wrote.
    observations : iterable
        The listener, time, carrier and inferred emitter of each.
    """
    with (folder / BURST_TRUTH).open(encoding="utf-8", newline="") as file:
        bursts = sorted(
            (
                row["listener"],
                float(row["time"]),
                float(row["carrier_hz"]),
                float(row["bandwidth_hz"]),
                row["emitter"],
            )
            for row in csv.DictReader(file)
        )
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for listener, time, carrier_hz, inferred in observations:
        first = bisect_left(bursts, (listener, time - _TIME_TOLERANCE_S))
        last = bisect_right(bursts, (listener, time + _TIME_TOLERANCE_S))
        near = (
            name for _, _, hz, width_hz, name in bursts[first:last] if abs(hz - carrier_hz) < width_hz / 2
        )
        votes[inferred][next(near, None)] += 1
    return {inferred: names.most_common(1)[0][0] for inferred, names in votes.items()}
