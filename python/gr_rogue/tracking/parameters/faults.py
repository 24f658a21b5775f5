"""The parameters of telling a listener's faults from its emitters' doings."""


class Readings:
    memory = 8.0  # Of a usual value: short enough to follow the weather.
    variance_memory = 40.0  # A variance needs more values than a mean does.
    prior_weight = 3.0  # The site's noise counts for this many of a gauge's own errors.
    astray_sigmas = 2.0  # Further off, a value may begin a step, and is kept apart from the usual ones.
    outlier_sigmas = 3.0  # A larger error is learned as one of this size.
    restart_sigmas = 5.0  # A value this far from the stray ones before it belongs to another step.
    abrupt_share = 0.5  # Of a run's offset: if it began with a smaller jump, it is a drift and no step.
    fewest = 4.0  # Values, before a gauge knows what is usual.
    settling = 12.0  # So many values in a new place make it the usual one,
    settling_s = 1800.0  # once the slower emitters have had this long to show whether they went along.
    least_share = 0.1e-6  # Of the carrier: a run of luck must not make a gauge jumpy.
    least_db = 0.7  # The same for the power.
    wander_share = 0.3  # Of what association allows an unheard crystal: most wander far less.
    leap_share = 20e-6  # Of the carrier: a smaller error in a row is well within what models allow.
    stale_s = 86400.0  # A listener that has not heard a track for so long gives way to another.


class Steps:
    shortest_life_s = 120.0  # A passer-by says nothing about a listener.
    heard_share = 0.3  # Nor does an emitter of whose trains it catches less.
    gone_gaps = 12.0  # Nor one that has missed so many trains while others were heard as usual,
    gone_s = 1800.0  # and for this long.
    prompt_s = 1800.0  # An emitter with longer gaps counts for less in a majority, which cannot wait for it.
    overdue_gaps = 1.3  # From when an emitter may have reappeared as another track.
    absent_gaps = 5.0  # A double appears no later than this.
    young_s = 6 * 3600.0  # A track that began earlier is no emitter's double.
    shape_misfit = 5.0  # A double has its emitter's shape.
    beat_misfit = 3.0  # And keeps its schedule.
    doubles = 8  # For each emitter, the likeliest so many.
    same_burst_s = 0.2  # A double's burst this close to one that other listeners heard is that burst.
    same_burst_odds = 6.0  # For such a burst.
    standing_in_odds = 0.7  # For each train of a double, in place of one of an emitter that keeps no period.
    alike_db = 4.0  # The channels of one device differ in power by less.
    period_odds = 2.5  # For a double that keeps the period in another phase.
    sure_odds = 4.0  # From which a double counts in full.
    least_weight = 0.4  # What one counts for that has only its shape to show.
    telling_sigmas = 2.5  # An emitter can tell a step that is so much larger than its own scatter.
    clear_errors = 4.0  # And its own offset is beyond doubt from so many standard errors.
    usual_values = 12.0  # A usual value is as sure as the mean of so many.
    agreeing_sigmas = 3.0  # How far its offset may be from the common one.
    least_share = 1.5e-6  # Of the carrier: a smaller step is one of warming up, and tracks follow it.
    slack_share = 0.3e-6  # Added to the tolerance, since gauges lag behind drifting carriers.
    least_db = 4.0  # The same for a step in power, where rain and foliage do as much.
    slack_db = 1.0  # And for its tolerance, since no antenna is alike in all directions.
    fewest = 3  # Emitters that must agree, unless a listener has only two.
    plenty = 8  # So many need not wait to be a majority of all, if those heard since agree.
    majority = 2.0  # Emitters that went along, for each that has not.
    sure_weight = 0.8  # A less certain double does not speak against a step.
    moved_values = 3.0  # With no common offset to show, each power must have been off so many times.
    common_share = 0.85  # Of the powers that changed: if more changed alike, it is no move.
    missing_share = 0.35  # Of its emitters: fading alone makes fewer miss, so that is not looked into.
    most_trials = 64  # Of offsets as the common one: a true one is among so many.
    vouchers = 2  # Emitters heard as usual, which clear a listener of having made a new track.
    longest_hold_s = 1800.0  # Without them, a track that may be a double is confirmed all the same.
    news_s = 3600.0  # For how long rollcalls tell of a change. What follows within it is the same change.


class Place:
    moved_m = 30.0  # A receiver of GPS that stands still wanders by less.
    settled_s = 3600.0  # A listener that has not stood for so long is on the move, which is no news.


class Junk:
    usual_per_s = 0.5  # Strays: thirty times the false bursts of a sound listener.
    stirring = 10.0  # From so many more than usual, strays that are alike may be so by chance.
    wary = 100.0  # From so many, what it alone hears teaches no noise, and counts against the junk's rate.
    noisy = 1000.0  # From so many, they are thinned out. A town's first bursts stay below it.
    most = 1200.0  # Bounds the time for which a listener stays noisy after the junk has ended.
    lasting_s = 300.0  # A shorter flood needs no operator.
    memory_s = 300.0  # Of the rate of each sort of junk.
    spacing_s = 60.0  # Each sort may begin a track this often,
    rare = 6.0  # or always while it has had fewer bursts within that memory.
    doubtful = 0.5  # A sort that has lately had any stray at all is among the junk.
    further_odds = 10.0  # To confirm a track among junk, which makes thousands that have their chance.
    sort_db = 8.0  # The width of a sort in power.
    sort_log = 1.2  # And in the logarithms of length and bandwidth.
    gate_misfit = 4.5  # A track on its carrier might take in junk whose shape and power fit this badly.
    alike_sigmas = 6.0  # How far apart in each trait strays may be and still pass for one hopper's channels.
    clumping = 3.0  # Junk is not spread evenly, and may be this much denser than around it.
    near_prior = 0.3  # Imagined strays, since having seen none does not prove that there are none.
    hopper_odds = 20.0  # Against chance, among junk, which offers a new search twice a second.
