"""Whether two tracks that only passing listeners hear are one emitter.

Their silences say nothing, so neither can be said to have stopped or to fill the other's holes. What is left
is whether another unit of the model would be so alike, so near, and in step.
"""

import math

from gr_rogue.jit import inner
from gr_rogue.tracking.identity.duplication import interplay
from gr_rogue.tracking.identity.haunt import haunt_odds
from gr_rogue.tracking.identity.signature import carrier_variance, shape_fit, variance
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.statistics import misfit
from gr_rogue.tracking.tables import Record


@inner
def reunion(main: Record, young: Record, typical: Record, site: Record) -> float:
    """Return the log-odds that the young track, whose `typical` transmission is given, is the main one."""
    if main.pattern.haunt.sorted_at == young.pattern.haunt.sorted_at > 0:
        return -math.inf  # They have been told apart by all their trains.
    tuned, crystals = site.tuned.reunion, site.tuned.succession
    share = max(1 / young.signature.counts[CARRIER], tuned.least_share)
    carrier_hz = main.signature.means[CARRIER]
    spread = carrier_variance(main, young.life.last_seen, 0.0, site)
    spread += share * variance(young, CARRIER, site)
    # The divisor is one over the peak of the errors' density.
    odds = math.log(
        max(crystals.crystals * abs(carrier_hz), crystals.least_crystals_hz) / (2.6 * math.sqrt(spread))
    )
    if main.signature.hopping:
        odds = tuned.prior
    odds -= misfit((young.signature.means[CARRIER] - carrier_hz) ** 2 / spread)
    odds += min(shape_fit(main, typical, share, site), tuned.best_shape)
    odds += math.log(haunt_odds(main.pattern.haunt, typical.whence, site))
    odds -= tuned.stake * math.log(min(young.life.trains, main.life.trains, site.tuned.review.maturity))
    return (
        odds
        + min(max(interplay(main, young, math.inf, site)[0], -tuned.worst_step), tuned.best_step)
        - tuned.prior
    )
