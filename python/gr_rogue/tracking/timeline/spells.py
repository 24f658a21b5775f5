"""What the order of one listener's own reports says about its clock.

A *spell* is a run of its reports with no jump in their times. A jump is a pause, or reports that came out of
order, or a step of the clock. A spell keeps the time that it claims unless that cannot be true, and is then
moved to where it arrived.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

#: A computer that has not been told the time starts in 1970. No true time is this early.
YEAR_2000 = 946_684_800.0
#: A spell shows that it goes on once it has lasted this long, with this many reports.
SUSTAINED_S = 90.0
FEWEST_REPORTS = 3

# A status ends up to this long after the bursts around it, and a step cuts one short.
_SLACK_S = 10.0
# A clock may take several wrong values in a row, as at a boot, before it is right again.
_LONGEST_DETOUR = 4


class Spell(Struct, omit_defaults=True):
    """Its times are by the listener's own clock."""

    first_key: int
    last_key: int
    start: float
    end: float
    count: int = 0
    #: How far the clock was ahead.
    error_s: float = 0.0
    #: It came straight after the spell before: in one stream, or as it was being made.
    is_unbroken: bool = False
    #: Its reports have been given their true times, if only for now.
    is_settled: bool = False
    #: The error comes from other listeners or the machine's clock, and the order does not change it.
    is_measured: bool = False
    #: Whether the listener had reported the same devices at other moments of this time; ``None`` if unknown.
    contradicts: bool | None = None
    #: The start of its first status, and the end of its last.
    covered_from: float = math.inf
    covered_to: float = -math.inf
    #: It was seen to claim a time that the machine's clock had not reached.
    was_in_future: bool = False

    @property
    def true_start(self) -> float:
        return self.start - self.error_s

    @property
    def true_end(self) -> float:
        return self.end - self.error_s

    @property
    def is_sustained(self) -> bool:
        return self.count >= FEWEST_REPORTS and self.end - self.start >= SUSTAINED_S

    @property
    def is_unset(self) -> bool:
        return self.start < YEAR_2000


class Rhythm(NamedTuple):
    """A listener's usual pause between reports, and the least that counts as a jump."""

    pause_s: float
    jump_s: float


def place(spells: Sequence[Spell], rhythm: Rhythm, *, is_paused: bool) -> None:
    """Give each of a listener's spells, which are in order of arrival, its error.

    If the stream `is_paused`, the last spell has ended for now.
    """
    if first := _find_first_credible(spells):
        place(spells[first:], rhythm, is_paused=is_paused)
        place_before(spells, first, rhythm)
        return
    furthest: Spell | None = None
    line_error_s = 0.0
    for index, spell in enumerate(spells):
        detour_s = None
        if not spell.is_measured and index:
            detour_s = _find_detour(spells, index, line_error_s, rhythm)
            if detour_s is None:
                has_ended = is_paused or index < len(spells) - 1
                spell.error_s = _find_error(spells, index, furthest or spell, rhythm, has_ended)
            else:
                spell.error_s = detour_s
        elif not spell.is_measured:
            spell.error_s = 0.0
        if detour_s is None:
            line_error_s = spell.error_s
        if furthest is None or spell.true_end > furthest.true_end:
            furthest = spell


def place_before(spells: Sequence[Spell], index: int, rhythm: Rhythm, first: int = 0) -> None:
    """Have the spells from `first` up to the one at `index` end where that begins."""
    for place in range(index - 1, first - 1, -1):
        spells[place].error_s = error_to_precede(spells[place], spells[place + 1], rhythm.pause_s)
        spells[place].is_measured = True


def is_behind_itself(spells: Sequence[Spell], rhythm: Rhythm) -> bool:
    """Tell whether the latest spell begins before an earlier one ends."""
    return any(spells[-1].true_start < it.true_end - rhythm.jump_s for it in spells[:-1])


def error_to_follow(before: Spell, spell: Spell, pause_s: float) -> float:
    """Return the error of a spell that began `pause_s` after another ended."""
    estimate_s = spell.start - before.true_end - pause_s
    # Statuses leave no gaps, so across a step they tell it exactly.
    exact_s = spell.covered_from - (before.covered_to - before.error_s)
    return exact_s if abs(exact_s - estimate_s) < 2 * (_SLACK_S + pause_s) else estimate_s


def error_to_precede(spell: Spell, after: Spell, pause_s: float) -> float:
    """Return the error of a spell that ended `pause_s` before another began."""
    return spell.error_s + after.error_s - error_to_follow(spell, after, pause_s)


def _find_detour(spells: Sequence[Spell], index: int, line_error_s: float, rhythm: Rhythm) -> float | None:
    """Return the error of a spell that is out of line, if its neighbours leave just the room for it."""
    before, spell = spells[index - 1], spells[index]
    start, length_s = spell.start - line_error_s, spell.end - spell.start
    is_ahead = start > before.true_end
    for after in spells[index + 1 : index + 1 + _LONGEST_DETOUR]:
        resumed = after.start - line_error_s
        # It went back to before the spell, or by just as much as it had leapt.
        is_back = (
            resumed < max(start, min(start, before.true_end + 2 * rhythm.jump_s) + length_s) - rhythm.jump_s
        )
        if before.true_end - rhythm.jump_s < resumed and (is_back or not is_ahead):
            break
    else:
        return None
    spare_s = resumed - before.true_end - length_s
    # A run may begin with the wrong time, and then only a room that it fills speaks for it.
    came_next = spell.is_unbroken or spare_s < rhythm.jump_s
    came_between = (came_next and after.is_unbroken) or not spell.is_sustained
    if spare_s < -_SLACK_S or not came_between or (spare_s > rhythm.jump_s and not is_ahead):
        return None
    room = before.true_end + rhythm.jump_s, resumed - rhythm.jump_s
    if any(other is not spell and other.start < room[1] and other.end > room[0] for other in spells[index:]):
        return None
    if spell.is_sustained and _fits_between_others(spells, spell, rhythm):
        return None
    return error_to_follow(before, spell, min(rhythm.pause_s, spare_s / 2))


def _find_error(
    spells: Sequence[Spell], index: int, furthest: Spell, rhythm: Rhythm, has_ended: bool
) -> float:
    before, spell = spells[index - 1], spells[index]
    is_impossible = spell.contradicts or (spell.is_unset and furthest.true_end > YEAR_2000)
    for line in (furthest, before):
        # After a pause the clock is as wrong as it was, unless it has been set right.
        errors_s = {furthest.error_s, before.error_s, 0.0}
        possible = [it for it in errors_s if spell.start - it > line.true_end - rhythm.jump_s]
        if possible and (line is furthest or not is_impossible):
            return max(possible)
    follows = error_to_follow(furthest, spell, rhythm.pause_s)
    if spell.is_unset and is_impossible:
        return follows
    if _left_no_room(spells, index, furthest, rhythm):
        return 0.0
    has_fallen_back = spell.is_unbroken and spell.is_sustained and spell.contradicts is None
    if is_impossible or (has_fallen_back and not _adjoins_another(spells, spell, rhythm, has_ended)):
        return follows
    is_stray = (
        not spell.is_sustained and spell.end < min(it.true_start for it in spells[:index]) - rhythm.jump_s
    )
    return follows if is_stray and spell.is_unbroken and has_ended and spell.count < FEWEST_REPORTS else 0.0


def _left_no_room(spells: Sequence[Spell], index: int, line: Spell, rhythm: Rhythm) -> bool:
    """Tell whether the listener went on with its `line` too soon for a spell to have been made meanwhile."""
    length_s = spells[index].end - spells[index].start
    return any(-rhythm.jump_s < later.start - line.end < length_s - _SLACK_S for later in spells[index + 1 :])


def _adjoins_another(spells: Sequence[Spell], spell: Spell, rhythm: Rhythm, has_ended: bool) -> bool:
    """Tell whether a spell's own time goes on from another's, or leads up to it, as late reports do."""
    follows, precedes = _neighbours(spells, spell, rhythm)
    return follows or (precedes and has_ended)


def _fits_between_others(spells: Sequence[Spell], spell: Spell, rhythm: Rhythm) -> bool:
    return all(_neighbours(spells, spell, rhythm))


def _neighbours(spells: Sequence[Spell], spell: Spell, rhythm: Rhythm) -> tuple[bool, bool]:
    others = [other for other in spells if other is not spell]
    return (
        any(abs(spell.start - other.end) < rhythm.jump_s for other in others),
        any(abs(other.start - spell.end) < rhythm.jump_s for other in others),
    )


def _find_first_credible(spells: Sequence[Spell]) -> int:
    """Count the spells at the start that the next one belies: by an unset clock, or brief and ahead of it."""
    for index, spell in enumerate(spells):
        if spell.is_sustained and (spell.is_measured or not spell.is_unset):
            start = spell.true_start if spell.is_measured else spell.start
            is_belied = (
                not it.is_measured
                and (it.is_unset or (spell.is_unbroken and not it.is_sustained and it.start > start))
                for it in spells[:index]
            )
            return index if start > YEAR_2000 and all(is_belied) else 0
    return 0
