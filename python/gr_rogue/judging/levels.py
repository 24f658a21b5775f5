"""Whether a known emitter is heard as it always was, or louder, from elsewhere, or from two places."""

from collections.abc import Mapping
from typing import NamedTuple

from gr_rogue.judging.customs import Levels

# Beyond all that was learned, fading and the weather add less than this, and take away less than that.
_LOUDER_DB = 12.0
_QUIETER_DB = 22.0
# Smaller changes show a move only if one listener gains as another loses.
_GAIN_DB, _LOSS_DB = 6.0, 8.0
# Powers this far apart within minutes are from two places, wherever the usual ones lie.
_LEAP_DB = 20.0
# A row keeps no more listeners than this, so an emitter with as many may have had further ones.
_MOST_LISTENERS = 6


class Departure(NamedTuple):
    """How the powers in one window differ from an emitter's usual ones."""

    #: Its changes, in words, if any transmission came from elsewhere.
    words: str = ""
    #: Some transmission came from the usual place, or may have.
    is_home: bool = True
    #: The listener at which it has changed most.
    listener: str | None = None
    #: Some transmission was much as usual. One that fades about the limit is at home by turns, but never so.
    is_as_usual: bool = True


def compare_levels(now: Levels, usual: Levels, faintest_db: Mapping[str, float]) -> Departure:
    """Compare the least and the most power at each listener with the usual ones."""
    if not usual:
        return Departure()
    least_db = min(high for _, high in usual.values()) if len(usual) >= _MOST_LISTENERS else -1e3
    # The extremes of the window beyond the usual range, and the same for its other end.
    gains, losses, least_gains, least_losses = {}, {}, {}, {}
    for listener, (low, high) in now.items():
        if listener in usual:
            usual_low, usual_high = usual[listener]
            losses[listener], least_losses[listener] = usual_low - low, usual_low - high
        elif listener in faintest_db:
            usual_high = max(faintest_db[listener], least_db)
        else:
            continue
        gains[listener], least_gains[listener] = high - usual_high, low - usual_high
    if not _is_away(gains, losses):
        gain, loss = (max(it.values(), default=0.0) for it in (least_gains, least_losses))
        return Departure(is_as_usual=gain < _GAIN_DB and loss < _LOSS_DB)
    # A listener that never heard it cannot say that it is no longer at home.
    least_gains = {name: gain for name, gain in least_gains.items() if name in usual or not losses}
    changes = [
        (gain, f"over {gain:.0f} dB louder at {name}") for name, gain in gains.items() if gain >= _GAIN_DB
    ]
    changes += [
        (loss, f"over {loss:.0f} dB quieter at {name}") for name, loss in losses.items() if loss >= _LOSS_DB
    ]
    words = " and ".join(words for _, words in sorted(changes, reverse=True)[:2])
    has_all_moved = max([*least_gains.values(), *least_losses.values()]) >= _GAIN_DB
    most = max(gains, key=lambda name: max(gains[name], losses.get(name, 0.0)))
    return Departure(words, is_home=not has_all_moved, listener=most, is_as_usual=not has_all_moved)


def overlap(now: Levels, usual: Levels) -> bool:
    """Tell whether the powers reach into the usual range at every listener that has heard both."""
    return all(
        low <= usual[name][1] and high >= usual[name][0] for name, (low, high) in now.items() if name in usual
    )


def leap(one: Levels, other: Levels) -> bool:
    """Tell whether two windows hold powers that fading cannot have put so far apart."""
    return any(
        max(one[name][1] - other[name][0], other[name][1] - one[name][0]) >= _LEAP_DB
        for name in one.keys() & other.keys()
    )


def _is_away(gains: Mapping[str, float], losses: Mapping[str, float]) -> bool:
    gain = max(gains.values(), default=0.0)
    if gain >= _LOUDER_DB or min(losses.values(), default=0.0) >= _QUIETER_DB:
        return True
    return any(
        gains[one] >= _GAIN_DB and loss >= _LOSS_DB
        for one in gains
        for other, loss in losses.items()
        if other != one
    )
