"""Which of two listeners is wrong, when shared bursts show that their clocks disagree."""

from collections.abc import Mapping
from typing import NamedTuple

from gr_rogue.records import Lag
from gr_rogue.tracking.layout import CLOCK_REACH_S
from gr_rogue.tracking.timeline.clock import Clock
from gr_rogue.tracking.timeline.ordering import DISORDER_S
from gr_rogue.tracking.timeline.spells import Spell


class _Signs(NamedTuple):
    """What speaks for correcting a clock by some amount, the strongest first."""

    restores_it: bool
    has_rewound: bool
    closes_a_gap: bool
    was_guessed: bool


def blame(lag: Lag, clocks: Mapping[str, Clock]) -> tuple[str, list[Spell]]:
    """Return the listener that is to be corrected, and a draft for it."""
    suspects = [(lag.listener, lag.at_key, lag.lag_s)]
    if lag.peer_key is not None:
        suspects.append((lag.peer, lag.peer_key, -lag.lag_s))
    name, key, by_s = max(suspects, key=lambda it: _find_signs(clocks[it[0]], *it[1:]))
    clock, since_key, since = clocks[name], lag.since_key, lag.since
    signs, spell = _find_signs(clock, key, by_s), clock.spells[clock.find_spell(key)]
    if signs.has_rewound and clock.rewind:
        since_key, since, clock.rewind = clock.rewind.key, clock.rewind.time - spell.error_s, None
    elif signs.closes_a_gap:
        since_key = min(since_key, spell.first_key)
    spells = clock.shifted(min(since_key, key), since, key, by_s)
    for spell in spells:
        if abs(spell.error_s) < CLOCK_REACH_S / 2:
            # What is left is the tracker's to find.
            spell.error_s = 0.0
    return name, spells


def _find_signs(clock: Clock, key: int, by_s: float) -> _Signs:
    place, rewind, slack_s = clock.find_spell(key), clock.rewind, DISORDER_S + clock.pause_s
    spell = clock.spells[place]
    gaps_s = [later.true_start - spell.true_end for later in clock.spells[place + 1 : place + 2]]
    return _Signs(
        restores_it=abs(spell.error_s + by_s) < CLOCK_REACH_S,
        has_rewound=rewind is not None and rewind.key <= key and abs(rewind.by_s + by_s) < slack_s,
        closes_a_gap=any(gap_s > slack_s and abs(gap_s + by_s) < slack_s for gap_s in gaps_s),
        was_guessed=bool(spell.error_s) and not clock.is_proven,
    )
