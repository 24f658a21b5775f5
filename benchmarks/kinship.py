"""Fit the weights of the evidence that two tracks are one emitter: python benchmarks/kinship.py [--rounds N]

The tracker runs on simulated towns and on the real logs under GR_ROGUE_DATA, and each pair of tracks that
it weighs is noted. A pair is one emitter if one device sent most of each. Logistic regression is fitted to
some of that traffic and tested on the rest: other seeds, and the logs' second halves. The weights decide
which pairs arise, so each round adds the pairs that the last one's give. The result belongs in `Evidence`, in
tracking/parameters/review.py.
"""

import argparse
from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import expit

from gr_rogue.jit import compiled
from gr_rogue.simulation import Town, load_scenario, observe
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.identity import kinship
from gr_rogue.tracking.identity.duplication import EVIDENCE, gather_evidence
from gr_rogue.tracking.identity.kinship import is_main_beside, may_be_kin, search_reach_hz
from gr_rogue.tracking.identity.track import typify
from gr_rogue.tracking.layout import CARRIER
from gr_rogue.tracking.parameters import DEFAULTS
from hub import CIVILIANS_ONLY, ERRORS
from identity import find_logs, read_log

NAMES = [f"evidence.{piece}" for piece in EVIDENCE.names]
PAIR = np.dtype([("main", "i8"), ("young", "i8"), ("trains", "i8"), ("evidence", EVIDENCE)])
#: Each weight is drawn toward one, as by a normal prior of this width.
PRIOR_SIGMA = 5.0
#: No traffic counts for more pairs than this, so that the large towns do not drown the real logs.
MOST_PAIRS = 3000
#: A pair counts once for each train of its younger track, up to so many.
MOST_TRAINS = 12


@compiled
def list_pairs(slot, now, slots, pairs, context):
    """Note the evidence on each track that `find_kin` weighs beside this one, and count them."""
    site, young, count = context[0], slots.tracks[slot], 0
    typical, reach_hz = typify(young, site), search_reach_hz(young, site)
    for index in range(site.tally.slots):
        other = slots.tracks[index]
        is_near = (
            slots.lows_hz[index] - reach_hz
            < young.signature.means[CARRIER]
            < slots.highs_hz[index] + reach_hz
        )
        is_weighed = is_near and may_be_kin(other, young) and is_main_beside(other, young, site)
        if is_weighed and count < len(pairs) and gather_evidence(other, young, typical, now, site):
            pair = pairs[count]
            pair.main, pair.young, pair.evidence = other.life.number, young.life.number, site.evidence
            pair.trains, count = young.life.trains, count + 1
    return count


def collect(observations, devices, parameters):
    """Return the evidence on each pair that was weighed, whether it was one device, and the stakes."""
    found, room, find_kin = [], np.zeros(256, PAIR), kinship.find_kin

    def noting(slot, now, slots, context):
        found.append(room[: list_pairs(slot, now, slots, room, context)].copy())
        return find_kin(slot, now, slots, context)

    aggregator, senders = Aggregator(parameters=parameters), defaultdict(Counter)
    with patch.object(kinship, "find_kin", noting):
        for progress in (aggregator.push(observations), aggregator.flush()):
            for key, track in zip(progress.keys.tolist(), progress.tracks.tolist(), strict=True):
                senders[track][devices[key]] += 1
    owners = {track: counts.most_common(1)[0][0] for track, counts in senders.items()}
    pairs = np.concatenate(found)
    # A stray may be offered again and again with nothing new to show.
    pairs = pairs[np.unique(pairs[["main", "young", "trains"]], return_index=True)[1]]
    same = [bool(owners.get(a)) and owners[a] == owners.get(b) for a, b in pairs[["main", "young"]].tolist()]
    evidence = np.column_stack([pairs["evidence"][piece] for piece in EVIDENCE.names])
    # A wrong verdict on a lone burst costs little. One on an emitter is a false alert, or a missed one.
    return evidence, np.array(same), np.minimum(pairs["trains"], MOST_TRAINS)


def simulate(seed, change=lambda it, elapsed_s: it, **settings):
    town = Town(load_scenario("town", seed=seed, **CIVILIANS_ONLY, **ERRORS, **settings))
    pairs = [
        (report, emitter)
        for heard in observe(town)
        for report, emitter in zip(heard.reports, heard.emitters, strict=True)
        if hasattr(report, "carrier_hz")
    ]
    return [change(it, it.time - pairs[0][0].time) for it, _ in pairs], [emitter for _, emitter in pairs]


def step_clocks(observation, elapsed_s):
    """Step one listener's clock after another, so that they make copies until they are aligned afresh."""
    is_late = elapsed_s > 600 * int(observation.listener[1:])
    return replace(observation, time=observation.time + 0.4 * is_late)


def shift_some(observation, _):
    """Real devices have a second sort of message, whose carrier is measured elsewhere in the signal."""
    is_other = round(observation.time * 10) % 4 == 0
    return replace(
        observation, carrier_hz=observation.carrier_hz + 0.15 * is_other * observation.bandwidth_hz
    )


def strip(observation, _):
    return replace(observation, duration_s=None, bandwidth_hz=None, symbol_rate=None, modulation=None)


def make_traffic(half):
    """Return named traffic, of which the two halves share no burst."""
    seed = 200 + 10 * half
    traffic = {
        "town": simulate(seed, duration_s="1h"),
        "moving": simulate(seed + 1, civilians=100, duration_s="90m", moving_share=1),
        "bare": simulate(seed + 2, strip, civilians=70, duration_s="1h"),
        "clock steps": simulate(
            seed + 3, step_clocks, civilians=40, listeners=4, side_m=600, duration_s="1h"
        ),
        "one listener": simulate(seed + 4, civilians=40, listeners=1, side_m=300, duration_s="6h"),
    }
    if half:
        # Every device has this quirk here and few do in life, so it must not sway the fit.
        traffic["two sorts"] = simulate(
            seed + 5, shift_some, civilians=20, listeners=1, side_m=200, duration_s="2h"
        )
    for path in find_logs(["street", "lorawan-915"]):
        observations, devices = read_log(path)
        part = slice(half * len(devices) // 2, (half + 1) * len(devices) // 2)
        traffic[path.name.partition(".")[0]] = observations[part], devices[part].tolist()
    return traffic


def fit(samples):
    evidence, same, _ = map(np.concatenate, zip(*samples, strict=True))
    shares = np.concatenate([stakes * min(MOST_PAIRS / stakes.sum(), 1) for *_, stakes in samples])

    def loss(weights):
        odds, pull = evidence @ weights, (weights - 1) / PRIOR_SIGMA**2
        value = shares @ (np.logaddexp(0, odds) - same * odds) + pull @ (weights - 1) / 2
        return value, (shares * (expit(odds) - same)) @ evidence + pull

    return minimize(loss, np.ones(len(NAMES)), jac=True, bounds=[(0.1, None)] * len(NAMES)).x.round(1)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=4)
    rounds = parser.parse_args().rounds
    weights, fitting = np.array([DEFAULTS[name] for name in NAMES]), make_traffic(0)
    samples = []
    for _ in range(rounds):
        parameters = dict(zip(NAMES, weights, strict=True))
        samples += [collect(*traffic, parameters) for traffic in fitting.values()]
        weights = fit(samples)
        print(
            ", ".join(f"{piece} = {it}" for piece, it in zip(EVIDENCE.names, weights, strict=True)),
            flush=True,
        )
    for name, traffic in make_traffic(1).items():
        evidence, same, _ = collect(*traffic, dict(zip(NAMES, weights, strict=True)))
        joins = evidence @ weights > 0
        print(
            f"{name:13} joins {np.sum(joins & same)} of {same.sum()} pairs that are one device,"
            f" and {np.sum(joins & ~same)} of {np.sum(~same)} that are two",
            flush=True,
        )


if __name__ == "__main__":
    main()
