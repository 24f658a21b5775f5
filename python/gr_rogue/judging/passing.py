"""Judging what only moving listeners hear: why a newcomer may be none, and how a resident has changed."""

import math

from gr_rogue.formats.ground import to_place
from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.customs import Usual, usual_gap_s
from gr_rogue.judging.policy import Approval, Policy
from gr_rogue.judging.presence import Radio
from gr_rogue.records import FeatureRow, Haunt

# An emitter would have been heard while learning if it had sent so often with a listener near. One that fits
# a family is likelier to be a resident that was missed than one that fits none.
_CHANCES, _CHANCES_OF_THE_ODD, _UNKNOWN_GAP_S = 12.0, 1.0, 60.0
# One emitter may be taken for two whose carriers differ by these shares of its width, or of its carrier.
_SAME_WIDTHS, _SAME_CARRIER = 0.1, 3e-6
# A few passes give a period to well within this factor, if it is no longer than a pass.
_SAME_PERIOD, _PASS_S = 1.2, 120.0
# A haunt leans toward the streets that were last driven, by well under its reach and this.
_LEANING_M = 50.0


def may_have_been_missed(row: FeatureRow, haunt: Haunt, policy: Policy, *, is_odd: bool) -> bool:
    """Tell whether an emitter may always have been there, on ground that was too little covered."""
    ground = policy.customs.ground
    if policy.learned_until == -math.inf and not ground.cells:
        return False  # A model that was trained on a table knows no ground.
    chances = ground.spent_near_s(haunt) / (usual_gap_s(row) or _UNKNOWN_GAP_S)
    return chances < (_CHANCES_OF_THE_ODD if is_odd else _CHANCES)


def may_be_a_neighbour(row: FeatureRow, haunt: Haunt, policy: Policy) -> bool:
    """Tell whether a resident is so near and so alike that these may be some of its own bursts."""
    radio = Radio.of_row(row)
    reach_hz = max(_SAME_WIDTHS * (radio.bandwidth_hz or 0), _SAME_CARRIER * radio.carrier_hz)
    return not row.is_named and any(
        usual.haunt
        and usual.radio
        and abs(usual.carrier_hz - radio.carrier_hz) < reach_hz + radio.spread_hz
        and radio.is_like(usual.radio)
        and not _find_new_period(row, usual)
        and abs(to_place(haunt[:2], *usual.haunt[:2])) < haunt.reach_m + usual.haunt.reach_m
        for usual in policy.usuals.values()
    )


def find_change(row: FeatureRow, haunt: Haunt, usual: Usual | None, approval: Approval | None) -> str | None:
    """Say how a known emitter's place or period differs from what was learned, or else approved."""
    known = approval or usual
    # With no name, an emitter that is heard elsewhere is another, and a haunt moves only as it is put right.
    move = _find_move(haunt, known.haunt) if known and row.is_named else None
    return move or (_find_new_period(row, usual) if usual and not approval else None)


def _find_new_period(row: FeatureRow, usual: Usual) -> str | None:
    """Say how a period differs from a resident's. In passing, rows have gaps only once those prove one."""
    if not ((now_s := usual_gap_s(row)) and usual.haunt and usual.gap_s and usual.periods_s):
        return None
    is_same = any(1 / _SAME_PERIOD < now_s / it < _SAME_PERIOD for it in (usual.gap_s, *usual.periods_s))
    if is_same or min(now_s, usual.gap_s) > _PASS_S:
        return None
    return f"it transmits every {format_seconds(now_s)}, and used to every {format_seconds(usual.gap_s)}"


def _find_move(now: Haunt, before: Haunt | None) -> str | None:
    """Say how far an emitter is from where it was, if that is beyond its reach."""
    if not before or (apart_m := abs(to_place(before[:2], *now[:2]))) < before.reach_m + _LEANING_M:
        return None
    return f"it has moved by at least {apart_m:,.0f} m from {before.latitude:.4f},{before.longitude:.4f}"
