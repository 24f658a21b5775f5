"""The parameters of the stages before tracks, and of the one after them."""


class Chores:
    realigning_s = 100.0  # Often enough to catch a stepped clock before its strays are confirmed.
    tidying_s = 300.0  # Tidying looks at every track, so it is done less often.
    names_per_emitter = 10  # Unused names are cheap, and are cleared out only beyond so many.


class Buffer:
    recent = 8192  # Observations kept after matching, in case listeners have to be aligned again.


class Alignment:
    warm_up_s = 120.0  # A new listener holds up the stream, so that its errors are known before it is used.
    warm_up_observations = 30_000  # A busy site has heard enough sooner.
    longest_rest = 32  # Rounds between attempts, since listeners out of each other's range never align.
    first_spacing_s = 10.0  # Between a listener's observations, until it has made some.


class Calibration:
    most_votes = 300_000  # Bounds the time and memory of one attempt.
    most_trials = 100  # Of votes as a pile's centre: a true pile holds far more than one in so many.
    finest_pile_s = 0.004  # How closely listeners agree on a start is unknown, so four widths are tried.
    fine_pile_s = 0.03  # For starts that are measured on weak bursts.
    coarse_pile_s = 0.2  # For times that were stamped after decoding.
    coarsest_pile_s = 1.1  # For logs in whole seconds.
    pile_units = 6.0  # A pile's half-width in frequency, which takes in badly measured carriers.
    crystals = 25e-6  # Those of one model lie this close, so chance votes bunch in frequency too.
    fewest_others = 2  # Two votes agree by chance too often.
    least_surprise = 5.0  # Beyond what the number of votes explains.
    lucky_votes = 8.0  # A few votes can agree by luck, so a small pile's scatter gets a margin.
    least_scatter_s = 0.002  # One pile does not prove better agreement than this.
    least_scatter_units = 0.5  # The same for carriers.


class Matching:
    first_scatter_s = 0.01  # Between two listeners' times, until they have been compared.
    first_scatter_units = 1.0  # The same for carriers.
    least_scatter_s = 0.0005  # A run of luck must not close the gate.
    least_scatter_units = 0.1  # The same for carriers.
    grade_db = 6.0  # Weak bursts are measured worse, so scatter is learned for each such step of SNR.
    unit_share = 1e-6  # Of the carrier: how well a narrow signal's is measured.
    least_unit_hz = 100.0  # The same at low frequencies, and where a log gives only offsets.
    unit_of_bandwidth = 0.02  # A wide signal's carrier is measured only to this share of its width.
    reach_scatters = 12.0  # Errors in time have heavy tails.
    longest_burst_s = 1.0  # A start may be missed by a burst's length, but by no more than this.
    start_error_share = 0.01  # Of its length: a long burst's start is less sharp.
    end_scatters = 3.0  # Ends are compared in place of starts only if they agree this much better.
    most_chance = 0.03  # Of a chance neighbour in time, so that a busy listener can still be matched.
    carriers_apart = 50.0  # One chance neighbour in so many agrees in carrier as well.
    least_chance = 1e-6  # Even a quiet listener is not forgiven everything.
    disagreement_penalty = 3.5  # About one measurement in thirty fails at one of two listeners.
    identity_fit = 100.0  # An equal identity outweighs any likeness of measurements.
    values_per_trim = 5  # Of so many listeners' values, one at each end is left out of the mean.
    trim_lead = 2  # Counted as further values, so that three already lose their extremes.
    first_memory = 4  # Errors move fast while two listeners have shared few bursts.
    memory = 32  # Then slowly, but fast enough to follow a drift.
    frequency_gain = 0.25  # Relative to the clock's: crystals drift more slowly.
    step_scatters = 3.0  # One false match moves an error by no more than this.
    stronger_scatter = 1.2  # The strongest are seldom heard in pairs, and are measured no worse than this.
    longest_spacings = 10.0  # An outage must not make a listener seem quiet for long.
    spacing_gain = 0.05  # Follows the traffic over some twenty observations.
    least_spacing_s = 1e-3  # Logs in whole seconds give many observations one time.
    unshared_run = 20  # A longer run without partners is a fault, and must not become the norm.
    share_prior = 5  # Imagined observations without partners, so that one match proves little.
    share_memory = 100  # How often a listener finds partners changes slowly.
    most_shared = 0.99  # Even neighbours do not hear every burst alike.
    lost_chance = 1e-4  # A run without partners that is less likely than this means lost step.
    probation_s = 1800.0  # After it was new or last matched, a lone listener may be out of step.


class Clocks:
    landmark_spacing_s = 8.0  # Longer than a train, so that each landmark is evidence of its own.
    most_recent = 200  # Of each listener's observations: enough for a pile, and quick.
    most_votes = 100_000  # Bounds the time and memory of one comparison.
    most_neighbours = 200  # A vote is compared with no more than these, which bounds the time.
    fewest_votes = 7  # Fewer bursts recur at one lag by chance.
    width_scatters = 3.0  # Takes in nearly all true votes.
    least_width_s = 0.03  # A wild clock is not refined, so its lag drifts.
    tolerance_units = 3.0  # In frequency, for the same reason.
    rival_factor = 2  # Unrelated emitters of one period pile up too, but again at every multiple of it.
    rival_margin = 2  # The same, where the piles are small.
    furthest_s = 2.0  # Sound clocks are within a second of the truth, and so within two of their median.
    pardon_s = 6 * 3600.0  # With nobody left to disagree with, a wild listener is used again.
    longest_rest = 3  # Rounds between attempts at alignment, while a listener waits to be used again.
    memory_s = 600.0  # What came before a correction would outvote what has come since.
    memory = 256  # But a quiet site needs this many observations, however old.


class Coverage:
    status_delay_s = 30.0  # The status that covers the present moment may still be on its way.
    shortest_outage_s = 300.0  # Without statuses, a shorter pause is taken for quiet.
    outage_pauses = 20.0  # So is one of fewer usual pauses, which random arrivals make now and then.
    shortest_pause_s = 1.0  # Repeats within a train say nothing of the usual pause.
    pause_gain = 0.1  # Follows the traffic over some ten pauses.


class Windows:
    displacing_db = 3.0  # A listener takes a weaker one's column only by more than fading explains.
    regular_share = 0.2  # Of the busiest listener's count: one with less caught only a few lucky peaks.
    fewest_for_spread = 3  # The spread of fewer values means nothing.
    settled_votes = 3  # A modulation that is disputed, and leads by fewer bursts, may be a wrong guess.


class Reporting:
    hearing_share = 0.1  # A listener that catches less of an emitter is not said to hear it.
