"""Small signals, and blocks for either end of a flowgraph under test."""

import itertools

import numpy as np
from gnuradio import gr

from gr_rogue.blocks.messages import KINDS, REPORTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.blocks.sources import MessageSource
from gr_rogue.records import Observation

START = 1_798_761_600.0
SAMP_RATE = 250e3
BURST_S = 0.04
OFFSET_HZ = 40e3
SYMBOL_RATE = 5000


def fsk_bursts(starts_s, duration_s):
    """Noise, with a burst of two-tone FSK above the centre at each of `starts_s`."""
    rng = np.random.default_rng(1)
    samples = rng.normal(scale=0.01, size=2 * round(duration_s * SAMP_RATE)).astype("f4").view("c8")
    for start_s in starts_s:
        tones = rng.choice([-5e3, 5e3], round(BURST_S * SYMBOL_RATE)).repeat(SAMP_RATE / SYMBOL_RATE)
        stretch = samples[round(start_s * SAMP_RATE) :][: len(tones)]
        stretch += 0.1 * np.exp(2j * np.pi * np.cumsum(OFFSET_HZ + tones) / SAMP_RATE)[: len(stretch)]
    return samples


def numbered(count, listener="north"):
    """Batches of one observation each, whose times count up from 0."""
    for number in itertools.islice(itertools.count(), count):
        yield Batch(REPORTS, [Observation(listener=listener, time=number, carrier_hz=1e6, power_db=-40)])


class Feeder(MessageSource):
    def __init__(self, batches):
        super().__init__("feeder", receipts=True)
        self._batches = iter(batches)
        self.sent = 0
        self.receipts = []

    def read(self):
        self.sent += 1
        return next(self._batches, None)

    def committed(self, receipt):
        self.receipts.append(receipt)


class Collector(MessageBlock):
    """Keeps the records that it gets, and passes them on."""

    def __init__(self):
        super().__init__("collector", kinds=KINDS)
        self.records = []
        self.finished_with = None

    @property
    def observations(self):
        return [record for record in self.records if isinstance(record, Observation)]

    def handle(self, batch):
        self.records += batch.records
        self.publish(batch)

    def finish(self):
        self.finished_with = len(self.records)


def chain(*blocks, graph=None):
    """Join each block's ``out`` to the next one's ``in``."""
    graph = graph or gr.top_block()
    for source, target in itertools.pairwise(blocks):
        graph.msg_connect(source, "out", target, "in")
    return graph
