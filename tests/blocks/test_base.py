import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

from flowgraph_parts import Collector, Feeder, chain, numbered
from gr_rogue.blocks import messages
from gr_rogue.blocks.base import IN
from gr_rogue.errors import RogueError
from gr_rogue.flowgraphs.running import run_flowgraph


class Relay(gr.basic_block):
    """A user's own block, which knows nothing of this package."""

    def __init__(self, on_message=lambda: None):
        gr.basic_block.__init__(self, "relay", None, None)
        self.on_message = on_message
        self.message_port_register_in(IN)
        self.message_port_register_out(pmt.intern("out"))
        self.set_msg_handler(IN, self.relay)

    def relay(self, message):
        self.on_message()
        self.message_port_pub(pmt.intern("out"), message)


def test_a_block_ends_after_the_last_of_its_inputs():
    collector, relay = Collector(), Relay()
    graph = chain(Feeder(numbered(1)), collector)
    chain(Feeder(numbered(100)), collector, graph=graph)
    chain(Feeder(numbered(200)), relay, collector, graph=graph)
    graph.run()
    assert collector.finished_with == 301


def test_a_stock_block_gets_everything_from_several_of_ours():
    debug, short, collector = stock.message_debug(), Feeder(numbered(1)), Collector()
    graph = chain(short, collector)
    chain(Feeder(numbered(100)), collector, graph=graph)
    graph.msg_connect(short, "out", debug, "store")
    graph.msg_connect(collector, "out", debug, "store")
    graph.run()
    assert debug.num_messages() == 102


def test_messages_posted_by_hand_end_with_an_explicit_end():
    first, last = Collector(), Collector()
    graph = chain(first, last)
    for message in (*map(messages.pack, numbered(3)), messages.END):
        first._post(IN, message)
    graph.run()
    assert last.finished_with == 3


def test_a_strobe_of_dictionaries_is_read_as_records():
    fields = {"listener": "north", "time": 5, "carrier_hz": 1e6, "power_db": -40}
    graph, collector = gr.top_block(), Collector()
    graph.msg_connect(stock.message_strobe(pmt.to_pmt(fields), 1), "strobe", collector, "in")
    assert not run_flowgraph(graph, until=lambda: collector.records)
    assert collector.observations[0].time == 5


def test_malformed_messages_are_counted_and_dropped(caplog):
    collector = Collector()
    graph = chain(Feeder(numbered(2)), collector)
    for _ in range(100):
        collector._post(IN, pmt.from_long(1))
    graph.run()
    assert (collector.malformed, collector.finished_with) == (100, 2)
    assert len(caplog.records) == 7


def test_a_source_waits_for_a_slow_block_far_downstream():
    feeder, leads = Feeder(numbered(60)), []

    def dawdle():
        time.sleep(0.002)
        leads.append(feeder.sent - len(leads))

    slow = Relay(dawdle)
    chain(feeder, Collector(), slow).run()
    assert len(leads) == 60
    assert max(leads) < 16


@pytest.mark.parametrize("hook", ["handle", "finish", "close"])
def test_a_failure_is_raised_as_one_line(hook):
    collector = Collector()
    setattr(collector, hook, lambda *_: 1 / 0)
    with pytest.raises(RogueError, match=r"^collector failed at test_base.py:\d+: ZeroDivisionError.*$"):
        run_flowgraph(chain(Feeder(numbered(None if hook == "handle" else 3)), collector))


def test_a_failure_under_plain_run_ends_the_program():
    script = "from flowgraph_parts import *; chain(Feeder(open(p) for p in ['/no/log']), Collector()).run()"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "gr-rogue: /no/log: No such file or directory\n")


def test_a_signal_stops_the_graph_with_everything_delivered_and_nothing_finished():
    feeder, last = Feeder(numbered(None)), Collector()
    graph = chain(feeder, Collector(), last)
    assert not run_flowgraph(graph, tick=lambda: last.records and os.kill(os.getpid(), signal.SIGTERM))
    assert (len(last.records), last.finished_with) == (feeder.sent, None)


def test_a_block_ends_only_once_it_is_settled():
    collector, answers = Collector(), [True, False, False]
    collector.is_settled = answers.pop
    chain(Feeder(numbered(1)), collector).run()
    assert not answers
