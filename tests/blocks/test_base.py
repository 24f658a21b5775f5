import gc
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

from flowgraph_parts import Collector, Feeder, chain, numbered
from gr_rogue.blocks import messages
from gr_rogue.blocks.messages import IN
from gr_rogue.errors import RogueError
from gr_rogue.flowgraphs.running import run_flowgraph
from mosquitto_broker import wait_until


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


@pytest.mark.parametrize("manner", ["plain", "introduced", "run_flowgraph", "hierarchical"])
def test_a_block_waits_for_every_other_modules_block_however_late_it_speaks(manner, monkeypatch):
    collector, quick = Collector(), Relay()
    late = Relay(lambda: wait_until(lambda: len(collector.records) >= 11))
    graph = gr.top_block()
    inner = gr.hier_block2("inner", *2 * [gr.io_signature(0, 0, 0)]) if manner == "hierarchical" else graph
    chain(Feeder(numbered(1)), collector, graph=inner)
    chain(Feeder(numbered(10)), quick, collector, graph=inner)
    chain(Feeder(numbered(100)), late, collector, graph=inner)
    if manner == "hierarchical":
        graph.connect(inner)
    elif manner != "plain":
        monkeypatch.setattr("gr_rogue.blocks.wiring.starting_flowgraphs", list)
    if manner == "introduced":
        collector.set_flowgraph(graph)
    run_flowgraph(graph) if manner == "run_flowgraph" else graph.run()
    assert collector.finished_with == 111


def test_a_new_block_is_not_fed_by_the_feeder_of_a_deleted_namesake():
    feeder = Feeder(numbered(1))
    chain(feeder, Collector()).run()
    gc.collect()
    collectors = [Collector() for _ in range(50)]
    graph = gr.top_block()
    for collector in collectors:
        chain(Feeder(numbered(2)), collector, graph=graph)
    graph.run()
    assert {collector.finished_with for collector in collectors} == {2}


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


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_source_waits_for_a_slow_block_far_downstream(is_ours):
    feeder, leads = Feeder(numbered(60)), []

    def dawdle():
        time.sleep(0.002)
        leads.append(feeder.sent - len(leads))

    slow = Collector() if is_ours else Relay(dawdle)
    graph = chain(feeder, Collector(), slow)
    if is_ours:
        slow.handle = lambda batch: dawdle()
    graph.run()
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


FAILING_PROGRAM = """
import atexit, threading, time
import numpy, pmt
from gnuradio import blocks as stock, gr
from flowgraph_parts import *
from gr_rogue import blocks

class Own(gr.sync_block):
    def work(self, input_items, output_items):
        return len(input_items[0])

atexit.register(print, "exit handler")
last = Collector()
graph = chain(Feeder(itertools.chain(numbered(3), map(open, ["/no/log"]))), Collector(), last)
{more}
try:
    {run}
    print("went on")
finally:
    print(len(last.records), last.finished_with)
"""
ENDLESS = """
graph.msg_connect(stock.message_strobe(pmt.PMT_T, 10), "strobe", stock.message_debug(), "store")
listener, source = blocks.listener(samp_rate=250e3), stock.null_source(8)
graph.connect(source, listener)
graph.connect(source, stock.null_sink(8))
own = Own("own", [numpy.complex64], None)
graph.connect(source, own)
"""


@pytest.mark.parametrize(
    ("more", "run"),
    [
        ("", "graph.run()"),
        ("", "graph.start(); input()"),
        ("", "graph.start(); time.sleep(1000)"),
        (ENDLESS, "threading.Thread(target=graph.run).start(); time.sleep(1000)"),
        (ENDLESS, "graph.run()"),
        (ENDLESS, "graph.start(); input()"),
    ],
    ids=["run", "prompt", "sleep", "thread", "endless", "endless prompt"],
)
def test_a_failure_delivers_what_is_held_and_lets_the_program_clean_up(more, run):
    words = [sys.executable, "-c", FAILING_PROGRAM.format(more=more, run=run)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, cwd=Path(__file__).parents[1], text=True, **pipes) as process:
        said = process.stderr.read(), process.stdout.read(), process.wait()
    assert said == ("gr-rogue: /no/log: No such file or directory\n", "3 None\nexit handler\n", 1)


def test_a_stop_waits_for_what_a_source_is_reading_and_for_each_block_after_it():
    is_reading, is_stopped = threading.Event(), threading.Event()

    def slowly():
        is_reading.set()
        is_stopped.wait()
        yield from numbered(1)

    last = Collector()
    graph = chain(Feeder(slowly()), Collector(), Collector(), last)
    graph.start()
    is_reading.wait()
    graph.stop()
    assert not last.stopped.wait(0.1)
    is_stopped.set()
    graph.wait()
    assert len(last.records) == 1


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
