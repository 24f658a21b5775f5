"""The parameters of listeners that move, and of knowing emitters by where those hear them."""


class Motion:
    moving_s = 600.0  # Two moves within this time are a journey, and a halt as long is its end.
    roaming_s = 7 * 86400.0  # For so long after a journey it is only parked, and its powers prove nothing.
    fix_s = 60.0  # An older position says little of a listener that is on the move.
    lag_m = 50.0  # How far it goes, typically, between one position and the next.
    decade_db = 35.0  # Power falls by this at ten times the distance, near the ground in a town.
    first_reach_m = 600.0  # How far away its weakest emitter is taken to be, until it has learned that.
    scale_memory = 200.0  # Of how power gives distance: an emitter's shadows must average out.
    swing_db = 20.0  # A power that has never swung by more may be fading alone, and teaches nothing of that.
    known_places = 4.0  # A haunt teaches that once it rests on so many.


class Haunt:
    peak = 4.0  # The odds of being heard in the very middle, against an emitter anywhere else.
    first_wariness = 1.5  # Further wariness, while little of the ground around it has been covered.
    covering_places = 25.0  # From so many, that is halved.
    wariness = 0.6  # Taken off a track's allowance, since a place says less than a pattern of powers.
    degrees = 6.0  # Of Student's t: a street can carry a signal far.
    bias = 3.0  # Times the variance of its middle, which leans toward the streets that were driven first.
    bias_m = 80.0  # And toward the nearest street, however often that is driven.
    least_odds = 0.01  # Nothing rules out a reflection, or a wrong position.
    aboard_m = 90.0  # An emitter that always seems so near may be on board.
    lost_s = 150.0  # One that has never gone unheard for so long may be heard everywhere.
    unlost_odds = 1.5  # Until then, its place counts for this at least.
    adrift_share = 0.35  # With more of its places far off, it is: a street carries only a few that far.
    closest_m = 15.0  # A middle is known no better, so that it can follow a move.
    prior_places = 6.0  # The listeners' scale counts for so many of an emitter's own distances.
    most_excess = 3.0  # In variance. Else each stranger that a haunt took would widen it for more.
    most_squared_sigmas = 8.0  # One far reception must not widen it either.
    memory = 24.0  # Of its excess, and of the share of transmissions that only moving listeners hear.
    adjacent_share = 0.25  # Of its gaps, at least, must be one period long before that is believed.
    own_doubt = 6.0  # In passing, a track's own errors count for so much less, as they may be a stranger's.
    passing_share = 0.5  # From this share on, an emitter's silences are the listeners' absences.


class Reunion:
    stake = 0.7  # Times the log of its trains: strays are likelier to be a part than a busy track is.
    prior = 2.0  # Against any pair.
    offering_s = 7200.0  # A slight track is offered for so long, as the others become better known.
    least_share = 0.2  # Of one burst's variance: two tracks of one emitter each take one side of its errors.
    best_shape = 1.5  # Units of one model differ little.
    worst_step = 6.0  # A period that was found from a few passes may be a multiple of the true one.
    best_step = 4.0  # Among many emitters, some other is in step too.
