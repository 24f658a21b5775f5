"""Deciding where one listener's latest spell belongs, from all the witnesses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from gr_rogue.tracking.timeline.clock import Clock, Recall
from gr_rogue.tracking.timeline.spells import (
    SUSTAINED_S,
    YEAR_2000,
    Spell,
    is_behind_itself,
    place,
    place_before,
)
from gr_rogue.tracking.timeline.survey import AGREEMENT_S, Claim, Survey, weigh

# A delay on the way looks like a slow clock for a while. No delay puts a listener ahead, or makes it jump.
_TRAILING_S = 600.0
_LONGEST_DELAY_S = 6 * 3600.0
_LONGEST_HOLD_S = 900.0
_MOST_HELD = 50_000
_MOST_UNSETTLED = 7
# A listener that is in line is compared with one that is not for this many samples at most.
_MOST_SAMPLES = 100
# Beyond the largest leap that goes unnoticed, so that such a leap leaves nobody else behind.
_TRANSPORT_S = 30.0
# No listener has this name.
_MACHINE = ""


@dataclass
class Line:
    """The site's present, against which a listener's time is held."""

    clocks: Mapping[str, Clock]
    #: The latest true time, and how far ahead of it the next report may be.
    latest: float
    reach_s: float
    #: The machine's time if the reports are live, and whether they have ever agreed with it.
    now: float | None
    has_been_in_step: bool
    recall: Recall | None

    @property
    def earliest(self) -> float:
        """A listener that delivers what is older than this is trailing."""
        return self.latest - self.reach_s - _TRANSPORT_S

    def holds(self, time: float) -> bool:
        return self.earliest < time < self.latest + self.reach_s

    def is_now(self, time: float) -> bool:
        return self.now is not None and abs(time - self.now) < AGREEMENT_S


def fall_in_line(clock: Clock, line: Line) -> list[Spell] | None:
    """Return a draft, if the latest spell simply goes on with the site's time or the machine's."""
    spells = clock.draft()
    place(spells, clock.rhythm, is_paused=False)
    last, settled = spells[-1], [spell for spell in clock.spells if spell.is_settled]
    if line.is_now(last.end):
        return _believe_machine(clock, spells)
    is_plain = last.error_s in (0.0, *(spell.error_s for spell in settled[-1:])) and all(
        old.error_s == new.error_s for old, new in zip(settled, spells, strict=False)
    )
    if is_plain and last.error_s and not line.holds(last.true_end):
        # It may have been set right.
        spells = _with_error(clock, spells, 0.0)
    is_in_line = line.holds(last.true_end) and not is_behind_itself(spells, clock.rhythm)
    return spells if is_plain and is_in_line else None


def place_by_order(name: str, clock: Clock, line: Line, *, is_paused: bool) -> list[Spell]:
    """Return a draft that rests on the listener's own reports alone."""
    spell = clock.spells[-1]
    if line.recall and spell.contradicts is None and clock.is_behind_itself:
        clock.compare_with_past(name, line.recall)
    spells = clock.draft()
    place(spells, clock.rhythm, is_paused=is_paused)
    return spells


def place_held(name: str, clock: Clock, line: Line) -> list[Spell] | None:
    """Return a draft for a listener whose reports are held, or nothing if it is too soon to tell."""
    spell, survey = clock.spells[-1], clock.survey
    is_crowded = (
        len(clock.held) >= _MOST_HELD or sum(not it.is_settled for it in clock.spells) > _MOST_UNSETTLED
    )
    if survey is None or not (is_crowded or spell.end >= survey.next_sample):
        return None
    survey.sample(spell.end, line.latest, _active(clock, survey, line))
    if spells := fall_in_line(clock, line):
        return spells
    before = clock.spells[-2] if len(clock.spells) > 1 and not clock.has_just_jumped else None
    if before and before.is_settled and spell.end - before.error_s < line.latest:
        # Nothing but its arrival speaks against it, so it is taken for a backlog until that is disproved.
        return _with_error(clock, place_by_order(name, clock, line, is_paused=False), before.error_s)
    if not (spell.is_sustained or is_crowded):
        return None
    spells = place_by_order(name, clock, line, is_paused=False)
    if spell.contradicts and _have_all_gone_back(clock, survey, line):
        return spells
    error_s = _find_error(clock, spells[-1], survey, line)
    if error_s is not None:
        spells[-1].is_measured = bool(error_s)
        return _with_lead_in(clock, _with_error(clock, spells, error_s))
    if is_outrunning(clock, spells[-1], line) and len(clock.held) < _MOST_HELD:
        # If it keeps no time at all, its reports belong where they arrived.
        return _with_error(clock, spells, spell.end - line.latest) if is_crowded else None
    may_wait = spell.end - spell.start < _LONGEST_HOLD_S and not is_crowded
    if survey.may_dispute(spells[-1].error_s):
        return None if may_wait else spells
    # The others bear out what the order suggests.
    spells[-1].is_measured |= bool(spells[-1].error_s) and survey.has_company
    return spells


def is_outrunning(clock: Clock, spell: Spell, line: Line) -> bool:
    """Tell whether a held spell is ahead of the site while that goes on, so that all others would be late."""
    if clock.survey is None or spell.true_end < line.latest + line.reach_s:
        return False
    return spell.end - clock.survey.site_moved_at < max(SUSTAINED_S, clock.jump_s)


def disown_future(clock: Clock, before: float) -> list[Spell]:
    """Return a draft in which a listener's latest spell, which the machine's clock belies, ends in time."""
    return _with_error(clock, clock.draft(), clock.spells[-1].end - before)


def reconsider(clock: Clock, line: Line) -> list[Spell] | None:
    """Return a draft, if a settled spell has proved to be misplaced."""
    spell, survey = clock.spells[-1], clock.survey
    if clock.is_proven:
        return None
    if spell.is_measured and abs(spell.error_s) > 2 * AGREEMENT_S and line.is_now(spell.end):
        return _believe_machine(clock, clock.draft())
    if survey is None or spell.end < survey.next_sample:
        return None
    survey.sample(spell.end, line.latest, _active(clock, survey, line))
    error_s = _find_error(clock, spell, survey, line)
    if error_s is not None and error_s != spell.error_s:
        return _with_error(clock, clock.draft(), error_s)
    if clock.trailing_since is None and (error_s is not None or survey.samples > _MOST_SAMPLES):
        clock.survey = None
    return None


def _believe_machine(clock: Clock, spells: list[Spell]) -> list[Spell] | None:
    """Return a draft in which the latest spell is right, unless the machine's clock went back with it."""
    spells = _with_error(clock, spells, 0.0)
    first = len(spells) - 1
    while first and spells[first - 1].was_in_future and spells[first - 1].true_end > spells[-1].start:
        first -= 1
    place_before(spells, len(spells) - 1, clock.rhythm, first)
    return None if is_behind_itself(spells, clock.rhythm) else spells


def _with_error(clock: Clock, spells: list[Spell], error_s: float) -> list[Spell]:
    if error_s != spells[-1].error_s:
        spells[-1].is_measured, spells[-1].error_s = True, error_s
        place(spells, clock.rhythm, is_paused=False)
    return spells


def _with_lead_in(clock: Clock, spells: list[Spell]) -> list[Spell]:
    """Bring back the held spells that came straight before the latest, but claim to follow it."""
    first, later = len(spells) - 1, spells[-1].true_start + clock.jump_s
    while first and spells[first].is_unbroken:
        if spells[first - 1].is_settled or spells[first - 1].true_start < later:
            break
        first -= 1
    place_before(spells, len(spells) - 1, clock.rhythm, first)
    return spells


def _active(clock: Clock, survey: Survey, line: Line) -> Iterator[tuple[str, float, float]]:
    """Yield the witnesses that have spoken since a survey began."""
    for name, other in line.clocks.items():
        if other is not clock and other.spells[-1].last_key > survey.key:
            yield name, other.last_time - other.spells[-1].error_s, other.pause_s
    spell = clock.spells[-1]
    if line.now is not None and line.now > max(line.earliest, YEAR_2000):
        # A recording may be replayed at its own pace, so the machine alone does not make a time wrong.
        is_suspect = clock.has_just_jumped or spell.end > line.now
        is_impossible = spell.is_unset or clock.is_behind_itself
        if is_impossible or (line.has_been_in_step and is_suspect):
            yield _MACHINE, line.now, 0.0


def _have_all_gone_back(clock: Clock, survey: Survey, line: Line) -> bool:
    """Clocks that are set from one source step together, and then none is a witness for another."""
    witnesses = [line.clocks.get(name) for name, *_ in _active(clock, survey, line)]
    return bool(witnesses) and all(other and other.is_behind_itself for other in witnesses)


def _find_error(clock: Clock, spell: Spell, survey: Survey, line: Line) -> float | None:
    """Return the error of the latest spell by the witnesses that have kept pace with it, if any have."""
    leads_s = {} if clock.is_proven else survey.steady_leads(SUSTAINED_S)
    if not leads_s:
        return None
    claims = [_claim(clock, spell, spell.error_s, line)]
    for name, lead_s in leads_s.items():
        if other := line.clocks.get(name):
            claims.append(_claim(other, other.spells[-1], lead_s, line))
        else:
            claims.append(Claim(lead_s, True, True, True, 0.0))
    error_s = weigh(claims)
    for known_s in (0.0, spell.error_s):
        if abs(error_s - known_s) < AGREEMENT_S:
            return known_s
    has_jumped = len(clock.spells) > 1 and clock.has_just_jumped
    may_be_delayed = 0 < spell.error_s - error_s < _LONGEST_DELAY_S and not has_jumped
    return None if may_be_delayed and not survey.steady_leads(_TRAILING_S) else error_s


def _claim(clock: Clock, spell: Spell, error_s: float, line: Line) -> Claim:
    return Claim(
        error_s=error_s,
        is_set=spell.true_end > YEAR_2000,
        agrees_with_machine=line.is_now(spell.true_end),
        needs_no_correction=not spell.error_s,
        steady_s=spell.end - clock.jumped_at,
    )
