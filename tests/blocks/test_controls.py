"""Whatever a widget hands to a running block, the flowgraph goes on as it was."""

import math

import pytest
from gnuradio import blocks as stock

from flowgraph_parts import OFFSET_HZ, SAMP_RATE, Collector, chain, fsk_bursts
from gr_rogue import blocks
from gr_rogue.errors import InputError
from gr_rogue.flowgraphs.running import run_flowgraph

NO_NUMBERS = ["abc", math.nan, math.inf, [1], 1j, True, 10**400]
BAD = {
    "center_hz": [*NO_NUMBERS, None, 1e13],
    "samp_rate": [*NO_NUMBERS, 0, -1, 5, 1e12],
    "false_bursts_per_min": [*NO_NUMBERS, None, 0, -1],
}


@pytest.mark.parametrize("setting", BAD)
def test_a_bad_value_is_one_warning_and_the_old_one_stays(setting, caplog):
    listener, collector = blocks.listener(samp_rate=SAMP_RATE, center_hz=434e6), Collector()
    for value in BAD[setting]:
        getattr(listener, f"set_{setting}")(value)
    graph = chain(listener, collector)
    graph.connect(stock.vector_source_c(fsk_bursts([0.3], 0.5)), listener)
    run_flowgraph(graph)
    assert [it.carrier_hz for it in collector.observations] == [pytest.approx(434e6 + OFFSET_HZ, abs=1000)]
    assert [line.partition(":")[0] for line in caplog.messages] == len(BAD[setting]) * [
        f"listener keeps its {setting}"
    ]


def test_the_alert_panel_without_a_window_is_an_error_and_no_crash():
    pytest.importorskip("PyQt5")
    with pytest.raises(InputError, match="needs a window"):
        blocks.alert_panel()
