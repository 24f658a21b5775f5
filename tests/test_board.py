"""What the Alert Panel says. A quiet panel must not pass for a quiet band."""

from msgspec.structs import replace

from gr_rogue.pipelines import board as module
from gr_rogue.pipelines.board import Board
from gr_rogue.records import Alert, Observation, Status, Verdict
from gr_rogue.site.hub import Hub
from household import HOUR, in_order, neighbours, stranger


def alert(id, kind, **fields):
    return Alert(id=id, time=id, kind=kind, reason="why", updated=id, **fields)


def test_open_alerts_are_ranked_and_closed_ones_go():
    board = Board()
    assert board.summary().headline == "Nothing has been judged yet"
    rogues = [alert(1, "rogue", emitter="E1"), alert(2, "rogue", emitter="E2")]
    board.take([*rogues, alert(3, "notice", emitter="E3"), alert(4, "listener", listener="north")])
    assert [entry.subject for entry in board.summary().entries] == ["E2", "E1", "north", "E3"]
    board.take([replace(it, state="closed") for it in (*rogues, alert(4, "listener"))])
    assert board.summary()[:2] == ("1 open alert", False)


def test_an_emitter_is_shown_from_its_first_rogue_verdict_until_it_is_cleared():
    board = Board()
    board.take(
        [Verdict(emitter="E1", time=time, score=3, rogue=True, reason=f"at {time}") for time in (5, 10)]
    )
    assert board.summary().entries == [(5, "rogue", "E1", "at 10")]
    board.take([Verdict(emitter="E1", time=15, score=0, rogue=False)])
    assert board.summary()[:2] == ("No open alerts", False)


def test_reports_that_stop_or_never_start_are_alarming(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(module.time, "monotonic", lambda: clock[0])
    board = Board()
    board.expect_reports()
    clock[0] = 40
    assert board.summary()[1:3] == (True, "No report for 40 s")
    status = Status(listener="north", time=0, duration_s=10, center_hz=868e6, samp_rate=1e6, noise_db=-41.8)
    board.take([status, Observation(listener="north", time=1, carrier_hz=868e6, power_db=-20)])
    assert board.summary()[1:3] == (False, "1 burst heard; north at 868 MHz, noise -42 dBFS")
    clock[0] = 85
    assert board.summary()[1:3] == (True, "No report for 45 s")


def test_a_site_tells_of_its_learning_and_of_the_alerts_of_earlier_runs(tmp_path):
    board, hub = Board(), Hub(tmp_path / "site", learn_s=HOUR)
    board.read_site(tmp_path / "mistyped")
    assert ("is not a site" in board.summary().headline, board.summary().is_alarming) == (True, True)
    board.read_site(tmp_path / "site")
    assert board.summary().headline.startswith("Learning")
    hub.push(in_order(neighbours(1.5 * HOUR) + stranger(1.2 * HOUR, 1.5 * HOUR)))
    hub.flush()
    hub.close()
    board.read_site(tmp_path / "site")
    assert board.summary()[:2] == ("1 open alert", True)
    assert board.summary().entries[0].subject == "stranger at 434.31 MHz"
