"""Why an emitter that moving listeners have begun to hear may be no newcomer."""

import math

from gr_rogue.formats.ground import to_place
from gr_rogue.judging.customs import usual_gap_s
from gr_rogue.judging.policy import Policy
from gr_rogue.judging.presence import Radio
from gr_rogue.records import FeatureRow, Haunt

# An emitter would have been heard while learning if it had sent so often with a listener near. One that fits
# a family is likelier to be a resident that was missed than one that fits none.
_CHANCES, _CHANCES_OF_THE_ODD, _UNKNOWN_GAP_S = 12.0, 1.0, 60.0
# One emitter may be taken for two whose carriers differ by these shares of its width, or of its carrier.
_SAME_WIDTHS, _SAME_CARRIER = 0.1, 3e-6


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
        and usual.passed_radio
        and abs(usual.carrier_hz - radio.carrier_hz) < reach_hz + radio.spread_hz
        and radio.is_like(usual.passed_radio)
        and abs(to_place(haunt[:2], *usual.haunt[:2])) < haunt.reach_m + usual.haunt.reach_m
        for usual in policy.usuals.values()
    )
