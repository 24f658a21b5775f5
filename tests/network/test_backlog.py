from hypothesis import given
from hypothesis import strategies as st

from gr_rogue.network.backlog import MAX_HELD_BATCHES, MAX_LISTENERS, Backlog
from gr_rogue.network.batches import Batch
from mosquitto_broker import START, observations

ROUND_S = 0.05


def offer(backlog, name, number, reports, *, more, now, after=0, run="r"):
    batch = Batch(version=1, run=run, first=number, last=number, after=after, more=more, reports=[])
    if not backlog.wants(name, batch):
        return False
    backlog.add(name, batch, reports, now)
    return True


def drain(spools, *, batch_reports):
    """Let each listener send as fast as it may. Return the releases and the receipts, in order."""
    backlog, sent, released, receipts = Backlog(), dict.fromkeys(spools, 0), [], []
    for turn in range(5000):
        for name, spool in spools.items():
            while (first := sent[name]) < len(spool):
                batch, more = spool[first : first + batch_reports], first + batch_reports < len(spool)
                if not offer(backlog, name, first, batch, more=more, now=turn * ROUND_S):
                    break
                sent[name] += batch_reports
        release = backlog.release(turn * ROUND_S)
        released += release.reports
        for name, done in release.receipts:
            assert all(report in released for report in spools[name][done.first :][:batch_reports][-1:])
        receipts += release.receipts
        backlog.commit(release, turn * ROUND_S)
        if len(released) == sum(map(len, spools.values())):
            return released, receipts
    raise AssertionError("the backlog never drained")


@given(st.lists(st.integers(1, 300), min_size=1, max_size=4), st.integers(5, 50))
def test_busy_and_quiet_listeners_come_out_of_an_outage_side_by_side(counts, batch_reports):
    spools = {
        str(index): observations(count, listener=str(index), step_s=86400 / count)
        for index, count in enumerate(counts)
    }
    released, receipts = drain(spools, batch_reports=batch_reports)
    assert [report.time for report in released] == sorted(r.time for spool in spools.values() for r in spool)
    assert len(set(receipts)) == len(receipts) == sum(-(-count // batch_reports) for count in counts)


def test_a_listener_stuck_in_the_past_never_delays_one_that_keeps_up():
    backlog = Backlog()
    for second in range(600):
        if second > 5:
            offer(backlog, "stuck", second, observations(9, listener="stuck", start=0), more=True, now=second)
        live = observations(1, start=START + second)
        offer(backlog, "north", second, live, more=False, now=second)
        release = backlog.release(second)
        backlog.commit(release, second)
        assert live[0] in release.reports


def test_a_listener_that_promises_more_and_vanishes_is_not_waited_for_long():
    backlog = Backlog()
    offer(backlog, "gone", 1, observations(1, listener="gone", start=0), more=True, now=0)
    offer(backlog, "north", 1, observations(1), more=False, now=0)
    first = backlog.release(0)
    backlog.commit(first, 0)
    assert [report.listener for report in first.reports] == ["gone"]
    assert backlog.release(7).reports == observations(1)


def test_a_listener_that_had_caught_up_is_waited_for_after_a_slow_commit():
    backlog = Backlog()
    offer(backlog, "quiet", 1, observations(1, listener="quiet"), more=False, now=0)
    slow = backlog.release(0)
    offer(backlog, "busy", 1, observations(1, start=START + 3600), more=True, now=4)
    backlog.commit(slow, 5)
    assert not backlog.release(9).reports
    assert backlog.release(10.1).reports


def test_no_batch_overtakes_one_that_went_missing():
    backlog = Backlog()
    arrivals = [(2, 1, "r"), (1, 0, "r"), (3, 2, "r"), (2, 1, "r"), (3, 2, "r"), (4, 3, "restarted")]
    taken = [
        offer(backlog, "north", n, [], more=True, now=0, after=after, run=run) for n, after, run in arrivals
    ]
    assert taken == [False, True, False, True, True, False]


def test_one_wild_time_does_not_block_its_listener():
    spool = observations(200)
    for report in spool[::10]:
        report.time = 1e11
    released, _ = drain({"north": spool}, batch_reports=10)
    assert len(released) == 200


def test_memory_is_bounded_for_one_listener_and_for_many():
    backlog = Backlog()
    taken = [offer(backlog, "north", number // 2, observations(1), more=True, now=0) for number in range(99)]
    assert sum(taken) == MAX_HELD_BATCHES
    for number in range(2 * MAX_LISTENERS):
        offer(backlog, str(number), 1, observations(1), more=False, now=0)
    assert len(backlog.listeners) == MAX_LISTENERS

    backlog.commit(backlog.release(1), 1)
    assert offer(backlog, "newcomer", 1, observations(1), more=False, now=1)
    assert len(backlog.listeners) == MAX_LISTENERS
