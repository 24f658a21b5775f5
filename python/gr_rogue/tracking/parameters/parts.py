"""The parameters of a track's parts, and of giving transmissions to tracks."""


class Life:
    longest_burst_s = 60.0  # A wrong duration must not make all that follows a repeat.
    settling_trains = 4  # After a merge or a split, an emitter is left alone for so many.


class Noise:
    prior_weight = 4.0  # The site's noise counts for this many of a track's own measurements.
    variance_memory = 40.0  # A variance needs more values than a mean does.
    first_count = 8.0  # The declared noise counts for so many errors, so that the first few cannot upset it.
    least_gain = 0.01  # The site's noise goes on following the receivers.
    named_prior = 12.0  # Until the site shows otherwise, one burst in so many gets a wrong modulation.
    naming_memory = 500.0  # In bursts. It also bounds what a wrong one can cost.
    several = 1.5  # The mean audience from which a track counts as heard by several listeners.
    clear_snr_db = 15.0  # False bursts are peaks of the noise, and stay well below this.


class Signature:
    mean_memory = 12.0  # Short enough to follow a drift.
    hopper_memory = 200.0  # A hopper's mean carrier needs many visits to all its channels.
    shared_error = 0.3  # Of the variance: averaging over listeners does not shrink what they share.
    wander_s = 1800.0  # Unheard, a crystal may wander with the temperature by one step in this time.
    wander_memory = 8.0  # In long silences, from which a track learns how far its own carrier wanders.
    wander_margin = 1.5  # The weather may turn.
    most_calm = 0.93  # So about a quarter of the full wander is always allowed for.
    wander_share = 1e-6  # That step, as a share of the carrier.
    least_wander_hz = 100.0  # And at low frequencies.
    most_wander = 8.0  # In steps: the weather has its limits.
    steady_roughness = 0.3  # The share of the variance that does not depend on who heard the burst.
    least_roughness = 0.7  # A strong reception is little better than a usual one.
    most_roughness = 9.0  # And a weak one still says something.
    typical_misfit = 0.6  # Given back for each trait, so that an ordinary transmission scores about zero.
    most_votes = 8  # For a modulation, so that a true change wins after as many bursts.
    weakness = 15.0  # As a ratio of powers, the SNR at which the variance of a measurement has doubled.
    weakest_snr_db = 3.0  # Lower readings are noise themselves.
    strong_snr_db = 30.0  # Above this, noise adds nothing to the errors.
    outlier_sigmas = 3.5  # A larger error is learned as one of this size.
    trusted_count = 3.0  # With fewer measurements of a trait, none can be called an outlier.
    widest_sigmas = 4.0  # Of the site's noise. Else each stray that a track took would widen it for more.
    faint_sigmas = 1.5  # The same for the carrier of what may be nothing but strays.
    drift_gain = 0.2  # Errors that keep one sign for some five bursts are a drift.
    most_drift_gain = 0.7  # Even in a fast drift, one measurement is not the truth.
    stale_doubt = 0.5  # When wandering is this share of the variance, the old mean gives way.
    revisit_share = 0.7  # Of a hopper's bursts, those on a channel that it has used lately.
    channel_sigmas = 3.0  # Carriers this close are on one channel.
    leap_units = 10.0  # A hop is further than any error of measurement.
    leaping_share = 0.3  # Of a hopper's trains. A drift or a new battery leaps only once.


class Pattern:
    memory = 12.0  # Of powers and of who hears them: short enough to follow the weather.
    variance_memory = 80.0  # Each transmission gives a value at every listener.
    least_fade_db = 1.0  # rtl_433's weak powers come in steps of 3 dB, and so may not vary at all for hours.
    hopping_fade_db = 3.0  # Each channel fades in its own way, so a hopper's next may be unlike the rest.
    wander_db = 3.0  # Unheard, an emitter's power may change by this much: doors, parked cars and rain.
    wander_s = 6 * 3600.0  # It takes this long.
    peak_db = 7.5  # Over the sigma, the odds of an exact power against an emitter somewhere else.
    young_link_doubt = 0.4  # A power that was heard only once is a rough guess.
    least_odds = 0.005  # One collision or fade must not cost more.
    least_absence = 0.1  # The odds of a miss at a listener that has never missed.
    absence_weight = 2.0  # An emitter somewhere else is missed by about every other listener.
    absence_prior = 0.3  # Imagined misses, so that a young link is forgiven one.
    unheard_odds = 0.05  # When none of the track's listeners heard it.
    least_stranger_odds = 0.1  # For a listener that has never heard the track, as a lucky fade allows.
    crowd_penalty = 0.3  # For each listener: among many of a model, some other's pattern is roughly right.
    equal_sigmas = 2.5  # Powers this close are the same, where a collision is in question.
    weaker_tolerances = 1.4  # A collision only adds power, so one this much lower rules it out.
    most_squared_sigmas = 12.0  # One collision must not widen the track.
    widest_sigmas = 1.6  # Of the site's fading: nor may many, or it would take in all of its model.
    widest_db = 4.0  # But any emitter may fade by this much.
    least_heard = 0.05  # Keeps the weight of a link that has long been silent above zero.
    regular_share = 0.3  # Of its chances: a listener that catches more is one of the track's own.
    kept_share = 0.5  # A link that catches more never gives way to a new listener.
    first_chances = 4  # A new link has missed the track's earlier trains, but is charged for few.
    typical_share = 0.4  # Of the best link's count: a listener with less is absent from a typical burst.
    parted_chances = 3.0  # After a split the powers are rough, and have to be learned again.


class Lasting:
    penalty = 5.0  # A brief burst is seldom a piece of a lasting signal, or the reverse.
    brief_s = 0.1  # Bursts up to this long pay all of that,
    long_s = 2.0  # and from this long, none.
    credit = 4.0  # So many brief bursts make a lasting emitter an ordinary one again.
    over_s = 0.6  # Overs are longer than this on average,
    uneven = 0.25  # and their logarithms vary by more. A sensor's trains may do one, but not both.
    fewest_overs = 6
    longest_break_s = 2.0  # A deep fade, or a listener's retuning.
    endless_s = 120.0  # Handhelds cut off a longer over.


class Schedule:
    train_pause_s = 1.0  # Repeats follow each other faster than this.
    pause_share = 0.03  # Of its mean gap: a slow emitter's repeats may be slower.
    longest_pause_s = 3.0  # But no slower than this.
    longest_train_s = 5.0  # What goes on for longer is a fast emitter, or a carrier in pieces.
    silence_gaps = 12.0  # A gap this many times the usual one says nothing about the habit.
    fewest_trains = 4  # To tell a silence or a restart by.
    period_trains = 12.0  # The period is known as if from so many, and its error adds up over the beats.
    vague_sigmas = 3.0  # With fewer sigmas in a period, the phase says nothing.
    off_beat_odds = 0.03  # Even the strictest emitter sends out of turn, as when a button is pressed.
    even_gap_share = 0.33  # Of the gaps of an emitter that is heard every other time, on average.
    repeat_prior = 0.05  # Imagined repeats, so that a first one is possible.
    rate_memory = 12  # In gaps: a long silence soon outweighs them.
    rate_prior = 0.3  # Imagined gaps, which give a track of one train a rate.
    on_time_sigmas = 4.0  # Jitter has heavy tails.
    on_time_periods = 0.1  # And a train this close is on time, however strict the schedule was.
    on_time_s = 10.0  # But no further than this: a slow emitter's clock is no worse than a fast one's.
    teaching_share = 0.5  # Of trains on time: from here on, one that is out of turn may be a visitor's.
    restarting_share = 0.7  # Of trains on time: a looser schedule has no phase to lose.
    restart_trains = 4  # A train that is in step with none of the last so many begins a new phase.
    memory = 16  # Of the period, the jitter and the mean gap.
    reliable_share = 0.75  # Of trains on time: from here on, gaps are counted in periods.
    share_gain = 0.1  # Of the shares of trains on time and of beats missed.
    young_trains = 12  # A younger track is reviewed as soon as it is out of step.
    review_trains = 4  # An older one after so many more, which may show a second emitter.
    lost_beats = 2.0  # After more, a train that is out of step sets the phase. More yet if many are missed.
    least_missed_share = 0.08  # Even a well-heard emitter loses bursts to collisions.
    restarting_chance = 0.1  # That the old phase has only gone unheard, at which a new one replaces it.
    suspect_missed_share = 0.3  # With more beats missed, the true period may be a multiple.
    least_jitter = 0.002  # Of the period: a run of luck must not close the gate.
    least_jitter_s = 0.4  # But a crystal keeps even a long period to this.
    sparse_missed_share = 0.6  # Some short period fits random arrivals, if nearly all beats may be missed.
    sparse_penalty = 20.0  # So each share of misses beyond that takes better odds.
    least_chain_share = 0.4  # Of the history: a period that explains less is not the track's.
    refuting_trains = 6  # A shorter history, as after a silence, cannot take a period away.
    same_period = (
        0.03  # As a share: a period this near the last, or a multiple or part of it, is no new habit.
    )
    same_train_gaps = 0.3  # In a merge, trains closer than this share of a gap are one.


class Chains:
    periodic_odds = 3.0  # Against random arrivals: from here on, trains are taken to keep a period.
    strict_tolerance = 0.04  # Of the period: keeps another emitter's trains out of a strict chain.
    least_tolerance_s = 1.3  # Many logs give only whole seconds.
    tight_tolerance_s = (
        5.0  # A crystal keeps even a long period to this, which tells many of one model apart.
    )
    loose_tolerance = 0.3  # Takes in a jittery schedule whole.
    ends = 3  # The latest trains may be strays, so chains are tried from each of so many.
    habit_ends = 10  # The period that it used to keep is tried from so many.
    pair_reach = 7  # Periods are guessed from trains fewer than so many places apart.
    few_steps = 5  # Among fewer, some period divides any gaps if misses come free.
    few_misses = 0.7  # So this many are allowed for each step.
    precise_jitter = 0.003  # Of the period: unless they agree better than this.
    jitter_prior = 0.012  # Of the period: two or three gaps may agree by luck.
    jitter_prior_s = 2.0  # But a long period is not kept so well by luck.
    rounding_s = 0.4  # The jitter of gaps between times that were rounded to whole seconds.
    sparse_jitter = 0.04  # Of the period: a chain that misses most beats must be this strict.
    missed_prior = 0.1  # Imagined misses, so that a first one is possible.
    search_penalty = 2.0  # Many periods are tried.
    beat_jitters = 4.0  # The span in which a train passes for a beat.
    convincing_odds = 7.0  # Four trains of a crystal reach this, and seven with a jitter of 5%.
    most_share = 0.85  # A chain with this share leaves out only a few odd trains.
    whole_bonus = 6.0  # Every other train of a jittery schedule may keep better time than all do.
    perfect_missed_share = 0.1  # A whole chain that misses less cannot be bettered, and ends the search.


class Association:
    lapse_s = 1800.0  # After this silence, a faint burst on its carrier may as well be noise.
    vouching_beat = 1.5  # Unless it is so much likelier than at random to be on the track's beat.
    gate_sigmas = 9.5  # No fit in other respects makes up for a carrier further off.
    span_roughness = 1.5  # A span allows for a somewhat weak reception.
    young_trains = 3  # A track with fewer is little more than a guess.
    young_span = 0.6  # So its span is narrower, which also keeps the many strays cheap.
    allowance = 2.7  # The misfit that a new track may have before a new emitter is likelier.
    mature_allowance = 1.5  # Added as it grows, since a young one knows itself too little to claim outliers.
    mature_trains = 8  # By when it has all of that.
    hopping_penalty = 2.5  # A hopper's carrier proves nothing.
    worst_beat = 2.5  # A train out of turn costs no more, since emitters do send them.
    best_beat = 2.0  # A beat makes up for only this much of a bad carrier or pattern.
    hopper_beat = 2.5  # And for this much more with a hopper, which has little else to be known by.
    further_beat = 2.0  # And for this much more of a bad shape.
    best_place = 1.5  # A pattern makes up for only this much of a bad carrier: a newcomer may stand there.
    best_pattern = 4.0  # And for this much in all, with the shape.
    best_shape = 0.5  # A newcomer may well be of the same model.
    hopeless = 8.0  # No pattern and beat make up for such a misfit, so they are not worked out.
    hope_per_listener = 1.2  # Nor is the pattern of a track that could not win with so much from each.
    hope = 0.5  # And this much besides.
    covered_share = 0.98  # Unless more is missing, the plain gap is exact where the bands' clocks are not.
    covered_slack_s = 1.0  # Those clocks go by the listeners' own times.
