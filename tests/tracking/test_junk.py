import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gr_rogue.records import Observation
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.identity.shares import choose_surplus
from household import HOUR, START, device, feed, neighbours, table
from tracking_towns import gather, in_order, track

MEASURED = ("duration_s", "bandwidth_hz", "symbol_rate")


def junk(listener, per_s, start_s, end_s, *, measured=MEASURED, snr_db=5.0, named=False):
    """Bursts at random times and carriers, of random shapes."""
    rng = random.Random(listener)
    logs = dict(zip(MEASURED, [(-3, -1), (3.5, 5), (3, 4.5)], strict=True))
    return [
        Observation(
            listener=listener,
            time=START + rng.uniform(start_s, end_s),
            carrier_hz=rng.uniform(433e6, 435e6),
            power_db=rng.gauss(-62, 3),
            snr_db=snr_db,
            emitter=f"false {number}" if named else None,
            **{name: 10 ** rng.uniform(*logs[name]) for name in measured},
        )
        for number in range(int(per_s * (end_s - start_s)))
    ]


def carriers_with_rows(outcome):
    with_rows = {row.emitter for row in outcome.rows}
    return sorted(it.carrier_hz for it in outcome.emitters.values() if it.emitter in with_rows)


KNOWN_HZ = [433.5e6 + 61e3 * n for n in range(6)]


@pytest.mark.parametrize(
    "kind", [{}, {"measured": MEASURED[:2], "snr_db": 25.0}, {"measured": ()}, {"named": True}], ids=str
)
def test_junk_is_no_emitter_and_crowds_nobody_out_even_at_its_own_listener(kind):
    rogue = device("slow", 434.31e6, 420, 0.4, start_s=600, end_s=HOUR, named=False)
    reports = in_order(neighbours(HOUR, named=False) + rogue + junk("north", 5, 400, HOUR, **kind))
    aggregator = Aggregator(parameters={"review.most_emitters": 300, "review.most_unconfirmed": 100})
    outcome = gather([aggregator.push(reports), aggregator.flush()], len(reports))
    assert carriers_with_rows(outcome) == pytest.approx([*KNOWN_HZ, 434.31e6], abs=1e3)
    assert sum(it.first_seen < START + 100 for it in outcome.emitters.values()) == 6


def test_a_flood_at_two_listeners_from_the_start_leaves_them_aligned_however_it_is_cut():
    known = neighbours(700, listeners=("north", "south", "east"), named=False)
    reports = in_order(known + junk("north", 300, 0, 60) + junk("south", 30, 0, 700))
    whole, cut = track(reports, push_size=len(reports)), track(reports, push_size=777)
    assert carriers_with_rows(whole) == pytest.approx(KNOWN_HZ, abs=1e3)
    assert all(len(it.power_db) == 3 for it in whole.emitters.values())
    assert cut.emitters == whole.emitters
    np.testing.assert_array_equal(cut.labels, whole.labels)


def test_a_noisy_listener_gets_one_alert_which_closes_when_it_is_quiet_again(tmp_path):
    known = neighbours(2.5 * HOUR, listeners=("north", "south"), named=False)
    feed(tmp_path, known, junk("south", 8, 1.1 * HOUR, 1.5 * HOUR))
    assert [(row["reason"], row["state"]) for row in table(tmp_path, "alerts")] == [
        ("south is noisy: about 8 bursts a second belong to no emitter", "closed")
    ]


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1, max_size=60), st.data())
def test_nobody_loses_an_entry_while_another_keeps_more(entries, data):
    listeners, sorts = np.array(entries).T
    count = data.draw(st.integers(0, len(entries)))
    gone = choose_surplus(listeners, sorts, np.arange(len(entries), dtype=float), count)
    is_kept = ~np.isin(np.arange(len(entries)), gone)
    assert is_kept.sum() == len(entries) - count
    for place in gone:
        own = is_kept & (listeners == listeners[place])
        alike = own & (sorts == sorts[place])
        assert own.sum() + 1 >= np.bincount(listeners[is_kept], minlength=1).max()
        assert alike.sum() + 1 >= np.bincount(sorts[own], minlength=1).max()
        assert not alike[place:].any()
