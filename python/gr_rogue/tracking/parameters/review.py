"""The parameters of reviewing tracks: confirming, merging, splitting and forgetting them."""


class Review:
    most_emitters = 10_000  # Bounds the memory. The longest silent give way.
    emitter_memory_s = 90 * 86400.0  # Long enough for a device that rests for a season.
    longest_quiet_s = 3600.0  # When nothing at all is heard for longer, the site is down and nobody ages.
    most_unconfirmed = 1024  # Every review of a newcomer looks at them all.
    unconfirmed_memory_s = 3 * 86400.0  # Long enough for a daily sender to be heard thrice.
    infancy_s = 900.0  # Younger tracks are safe from the limit on unconfirmed ones, up to that on emitters.
    offering_s = 450.0  # A slight track that is silent for so long may be another's outliers.
    offering_gaps = 6.0  # A slight hopper also waits for so many of the other's gaps, as half may go unheard.
    bare_staleness = 3.0  # Barely measured tracks age faster, so that a slow emitter outlasts them.
    bare_audience = 2.0  # With fewer listeners, and no sign of a signal, a track is barely measured.
    flood_factor = 2  # So many times the limits in slots is a flood, which cannot wait for the next tidying.
    longest_doubt = 8  # In trains: a track that may yet prove to be an old one is confirmed all the same.
    longest_likeness = 20  # The same for one that keeps no period, and may be a part of another.
    clock_doubt_s = 240.0  # What only an unaligned listener hears waits until its clock was looked into.
    restating_missed_share = 0.1  # With more beats missed, the gaps from before the period was known mislead.
    hop_search_s = 0.5  # However many tracks are born, they look for other channels no more often.
    early_hop_trains = 4  # A track looks for its other channels up to this age.
    late_hop_trains = 9  # And again from this one, when a cycle of hops has shown its period.
    last_hop_trains = 12  # After which it is an emitter by itself, if it keeps a steady schedule.
    maturity = 40  # In trains. Until then a track has news, and looks for its kin at each review.
    junk_rest = 0.25  # The same as the next, for an unconfirmed track among junk.
    young_rest = 0.5  # A young track is reviewed each time its trains have grown by this share.
    eager_trains = 6  # Up to here, one with a period is reviewed at each train: an alert may be waiting.
    longest_young_rest = 12  # In trains: half a history, so that none goes unseen.
    renewed_rest = 6  # One that has just taken up a period may have caught another emitter.
    rest = 24  # A mature one is reviewed once for each new history.
    steady_rest = 192  # Or seldom if it is steady, since a train out of step calls for a review anyway.
    steady_on_time_share = 0.9  # What steady means: a second emitter would lower this.
    steady_missed_share = 0.2  # And a period that is too short would raise this.
    curious_rests = (
        2  # A mature track that is not steady may be part of an emitter, and looks once in so many.
    )


class Newcomers:
    fewest_trains = 3  # Unless the observations name it: any two strays make a pair.
    confirming_odds = 14.0  # With a false burst a minute at ten listeners, one passes in some months.
    faint_odds = 2.0  # Further odds are asked of a track that could be nothing but peaks of the noise.
    retry_penalty = 2.0  # Times the log of its trains: strays give a track chance after chance.
    best_shape = 0.5  # Between look-alikes, a good shape makes up for little of a bad pattern.
    best_pattern = 1.0  # And the reverse.
    stray_misfit = 5.0  # Strays that are this like a track could have made it.
    faint_stray_misfit = 14.0  # Strays that meet widen their track, so among the faint, shape proves little.
    stray_prior = 0.5  # Imagined strays, since having seen none does not prove that there are none.
    many_strays = 10.0  # With more, their own span of time gives their rate.
    least_band_hz = 200e3  # Strays fall all over a receiver's band, even if the few so far did not.
    shared_density = 1e-15  # Of strays for each hertz and second: noise does not fool several listeners.
    gate_sigmas = 12.0  # The width of carriers in which a stray would have joined the track.
    outlier_share = 0.02  # Of a known emitter's bursts, those that are mismeasured or collide.
    hopper_outlier_share = 0.2  # One of a hopper's channels may take a good part of its bursts.
    outlier_sigmas = 20.0  # How far off an outlier's carrier may be.
    outlier_units = 10.0  # The same, for an emitter that is usually measured very well.
    outlier_gaps = 5.0  # An emitter that fell silent so many gaps earlier sent no outliers.
    outlier_misfit = 10.0  # An outlier keeps something of its emitter's shape.
    outlier_factor = 2  # An emitter has at least so many times the trains of its outliers.


class Hops:
    memory_s = 6 * 3600.0  # A slow hopper takes hours to show enough channels.
    misfit = 1.5  # A hopper's channels are alike in all but the carrier.
    own_missed_share = 0.5  # One channel of a periodic hopper keeps its period too, but misses more.
    own_period_trains = 6  # A track that keeps a period for longer is an emitter by itself.
    same_period = 0.02  # Unless a cycle of hops gives each channel the same, within this share.
    fewest_channels = 3  # Two may be two emitters.
    least_range_hz = 50e3  # Emitters of one model differ in carrier too, but only by their crystals' errors.
    bare_channels = 12  # The less is known of the bursts, the more easily several emitters pass for one.
    one_trait_channels = 8  # So many prove a hopper if one trait beside the carrier was measured.
    two_trait_channels = 6  # With two.
    measured_channels = 5  # With more.
    located_audience = 2.0  # More listeners than this show that the channels are in one place.
    located_channels = 2  # Which is worth so many channels.
    period_odds = 3.0  # Or else the channels together keep a period, by this much more than one track must.
    presumed_reach = 0.7  # Of a hopper's range, from its middle: it may not have shown its last channels.
    same_cycle = 0.002  # As a share: a few trains in whole seconds give a period to about half of this.
    fewest_returns = 4  # Of a hopper's trains, those that came a cycle after another on its channel.
    returning_share = 0.6  # Of all that came a cycle after another. A random hopper has one in its channels.
    returning_reach = 0.03  # Of its range: carriers this close are one channel, however roughly measured.
    silent_cycles = 6.0  # A hopper that has been silent for longer speaks for no channel.
    own_visits = 2  # With so many of its trains on a channel, a hopper is heard there itself.
    most_own_share = 0.6  # Of the trains that do: with more on one channel, the period is that track's own.
    most_counted = 32  # Of the tracks: enough to tell, and counting takes the square of it.
    channel_sigmas = 8.0  # Channels lie further apart than errors of measurement.
    channel_share = 40e-6  # And than the crystals of one model.


class Fragments:
    overlap_share = 0.6  # Of the bandwidth: a carrier this close lies within the signal.
    memory_s = 1800.0  # Older strays are more often somebody else's, and would spoil the period.
    misfit = 5.0  # Its trains may differ in length, too.
    missed_share = 0.4  # With more beats missed, some period fits any few trains.


class Kinship:
    margin = 2.0  # The best candidate must be this much likelier than the next.
    deciding_trains = 8  # Or the track this old, when more will not tell.
    stopping_odds = 6.0  # Against any one transmission being the last from its place.
    awaited_doubt = 0.3  # With more doubt that the old track has stopped, waiting will tell.
    near_miss = 3.0  # Deserves a few more trains, since a false stranger is an alert.
    merging_odds = 1.0  # Of being part of a track on the air: each pair is weighed many times.
    alone_trains = 60  # A younger track has no past that would speak against a merge.
    near_duplicate = 2.5  # The same, in odds of being part of a track on the air.
    unaligned_reach_hz = 50e3  # At least: an unaligned listener's carriers are not corrected.
    few_trains = 3  # With fewer, neither a pattern nor a carrier of its own is sure.
    near_units = 5.0  # How far such a track's carrier may be mismeasured, or one that many listeners hear.
    far_units = 30.0  # And that of any other unconfirmed track.
    located_audience = 2.0  # More listeners than this tell a place, and so a move or a collision.
    concurrent_gaps = 3.0  # A track that was silent for longer before another began was not on the air.
    mistaken_trains = 2  # A track that has ended may have taken so many of its successor's by mistake.
    trains_per_mistake = 4  # But no more than one in so many.
    blend_factor = 3.0  # An emitter has over so many times the trains of its collisions.
    most_blends = 6  # So many runs of collisions, with nothing clean between, are a move after all.


class Succession:
    crystals = 60e-6  # The range of carriers over which another unit of the model might lie.
    least_crystals_hz = 20e3  # The same at low frequencies.
    hopper_odds = 1.0  # In place of the carrier's, which says little of a hopper.
    same_clock = 2e-4  # As a share: crystals of one model keep their periods about this close.
    clock_odds = 3.0  # For a hopper's successor with such a period: few others would have it.
    least_shape_share = 0.2  # Of one burst's variance: a move shifts even the mean of a shape.
    best_shape = 1.0  # A newcomer may well be of the same model.
    best_pattern = 3.0  # Staying put is likelier than moving, but a move forgives any pattern.
    move_penalty = 2.0  # Against a succession, where the listeners can bear it out.
    far_move_penalty = 5.0  # And where its few listeners are all new.
    worst_phase = 1.5  # A reboot loses the phase.
    best_phase = 3.0  # Among many emitters, some other is in phase too.
    worst_period = 5.0  # Emitters seldom change their period.
    best_period = 2.0  # But all of a model share it.
    irregular_trains = 8  # After more with no period, an emitter is known to keep none.
    new_period_penalty = 4.0  # And is unlikely to begin.
    same_rate_odds = 1.0  # For irregular tracks of one rate.
    overdue_gaps = 0.3  # A beat counts as missed only this long after it was due.


class Duplication:
    same_train_periods = 0.1  # Any burst is near a train of a fast emitter, and that shows nothing.
    hole_odds = 3.0  # One train says no more than this for or against filling a hole.
    fewest_compared = 3.0  # Of trains: a share of fewer means nothing.
    most_share = 0.75  # Of trains that are near: the rule, and no accident.
    hopeless_pattern = 14.0  # Nothing but a collision or a wrong clock explains such a misfit.
    overlap_share = 0.6  # Of the bandwidth: a carrier this close lies within the signal.
    sure_holes = 6.0  # From these odds of being in step, a wrong carrier is forgiven.
    most_holes = 12.0  # More count only where the other is silent, as two timers in phase would both send.
    forgiven_carrier = 6.0  # The most that the carrier then costs.
    forgiven_shape = 2.0  # And the shape, if the two never send at once.
    lapsed_periods = 5.0  # A track that has been silent for longer keeps no period now.
    own_missed_share = 0.25  # With fewer beats missed, it keeps a schedule of its own.
    blend_pattern = 2.0  # The most that the pattern of a collision costs.
    sparse_share = 0.25  # Of the other's rate: a rarer track may be its outliers.
    turn_jitters = 3.0  # A train this near the middle between two of the other's takes its turn.
    turn_periods = 0.03  # But no further: among loose timers, some pair is always about half a period apart.
    fewest_turns = 8  # Two units of one model stay so close for a few beats at most.
    settled_trains = 3  # After more with no period, a track is known to keep none.


class Evidence:
    """The weights of the evidence that two tracks on the air are one emitter, from benchmarks/kinship.py."""

    prior = 0.7  # Against any pair.
    carrier = 0.6  # Times the misfit of the younger track's carrier.
    shape = 0.4  # And of its shape.
    pattern = 0.3  # And of its powers.
    elsewhere = 3.3  # None of the main track's listeners hears it.
    blend = 1.0  # Its powers could be the main track's in a collision.
    copy = 0.1  # It has the same bursts, at a listener that is not aligned.
    channel = 0.1  # The main track hops, and it does not.
    in_step = 1.9  # It fills holes in the main track's schedule.
    holes = 0.2  # Times the log-odds of that.
    out_of_step = 0.3  # Times the log-odds against that.
    own_period = 0.1  # It keeps a period, in a phase of its own.
    own_schedule = 3.2  # It misses few beats.
    rare = 0.9  # It is heard far less often, as outliers are.
    lone = 2.8  # And only once.
    irregular = 2.5  # Or it is heard about as often, keeps no period, and hops or is measured well.
    unscheduled = 1.3  # The same, although the main track keeps one.


class Companions:
    reach_hz = 500e3  # Spurs and distortion fall within a narrow receiver's band.
    memory = 8  # In trains, so that a track that goes its own way is soon an emitter.
    fewest = 2  # Trains in company, before the one at which a track could first be confirmed.
    least_share = 0.7  # Of its trains: collisions hide some of the host's.
    pause_s = 0.2  # Between the parts of one transmission, at most.
    spur_db = 8.0  # A spur is weaker by more, and a part differs by less.
    longest_spur = 2.0  # Times the host's usual train, which may vary and lose bursts.
    parallel_db = 10.0  # From one place, the difference in power varies less than this between listeners.
    overlap_share = 0.6  # Of the host's bandwidth: a carrier this close lies within the signal.
    part_shape = 3.0  # The least misfit in shape of a part.
    rest = 4  # In trains, between the reviews of a companion.


class Shadows:
    longer_train = 1.3  # One train may last so many times the usual.
    settled_s = 5.0  # By then the train that a stray may lie in has been heard.
    covered_share = 0.9  # Of a spur's trains, those whose sender is heard and remembered.
    least_chance = 0.22  # Senders may share a clock, so an overlap must count for less than a train alone.
    least_odds = 2.0  # It takes two overlaps in a row.
    most_against = 0.5  # A track of old noise may begin to catch spurs.
    most_odds = 5.0  # A spur that goes its own way is an emitter two trains later.
    stray_memory = 300.0  # The strays that an emitter sheds are counted among about so many of the site's.
    shedding_factor = 2.0  # With so many times what chance would give, most of those are its own.
    first_sheddings = 1.5  # And so many more, unless it has had a companion.


class Repertoire:
    clear_snr_db = 10.0  # Weaker bursts may be noise, and are not remembered.
    strong_snr_db = 20.0  # Far enough above that for a known sort's fading to make no news.
    shortest_s = 120.0  # Until the site has listened for so long, everything is new.
    brief_s = 0.25  # Shorter bursts count as this long. Tyre sensors stay well below it.
    lasting_s = 10.0  # And the piece of a lasting signal as this long.
    band_share = 0.01  # Of the carrier: a distance of one, which takes in a hopper's next channels.
    least_band_hz = 1e6  # The same at low frequencies.
    longer = 4.0  # The factor in length that is a distance of one. Collisions and joined repeats do less.
    wider = 8.0  # From this factor on, the width has its whole weight.
    width = 0.35  # That weight.
    modulation = 0.35  # And that of another modulation. Together they stay under one.
    same = 0.2  # A nearer sort is not kept apart.
    new = 1.0  # From this distance, two trains confirm a track.
    plainly_new = 2.0  # And from this, one does.


class Renaming:
    shortest_life_s = 6 * 3600.0  # Of the old name: a visitor is soon followed by another of its model.
    last_trains = 9  # Of the new name: by then its period is known, and the old name is plainly silent.
    longest_pause_s = 86400.0  # A flat battery may wait for a day.
    least_odds = 4.0  # Of succession: the carrier, shape, period and powers must all agree.
    same_period = 0.02  # As a share.
    worst_pattern = 1.5  # Unlike a nameless successor, it must not have moved.


class Marks:
    strict_jitter = 0.04  # Of the period, which is then known to about 1%.
    restless_sigmas = 1.5  # Of the site's fading. What stands still seldom varies more over a history.


class Splitting:
    fewest_each = 4  # Trains of each emitter, and turns between them: fewer happen by chance.
    least_sigma = 0.7  # Of the site's noise: a few trains may agree by luck.
    alternate_sigmas = 14.0  # Between the means of alternate trains, times the root of their number.
    whole_penalty = 30.0  # In seeking two timers under one identity, a schedule of all trains comes last.
    looser = 2.5  # And is believed unless it has so many times the jitter of the best part.
    second_odds = 2.0  # A second chain is sought among leftovers, so it needs better odds than the first.
    clone_odds = 14.0  # A wrong split heals, but a clone is an alert, and months of events give chains too.
    second_missed_share = 0.7  # And must be heard regularly, though a gateway may lose every other burst.
    fewest_trains = 12  # To part two irregular emitters by carrier or power alone.
    off_beat_sigmas = 3.0  # Between the trains that keep the period and the rest, which no cut has chosen.
    apart_sigmas = 6.0  # Cutting one normal distribution at its mean already gives nearly three.
