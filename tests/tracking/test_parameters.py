import re
from pathlib import Path

import pytest

from gr_rogue import tracking
from gr_rogue.errors import InputError
from gr_rogue.tracking.aggregator import Aggregator
from gr_rogue.tracking.identity import association, chains
from gr_rogue.tracking.parameters import DEFAULTS
from tracking_towns import burst, in_order


def transmissions(aggregator, reports):
    aggregator.push(reports)
    return [emitter.transmissions for emitter in aggregator.flush().emitters]


def test_a_parameter_reaches_compiled_code_with_no_compiling_and_outlasts_a_snapshot():
    reports = [burst(time) for time in range(0, 100, 20)]
    assert transmissions(Aggregator(), reports) == [5]
    compiled = list(association.follow.signatures)
    # Its bursts are now the repeats of one train, which confirms nothing.
    pauses = {f"schedule.{name}_s": 200 for name in ("train_pause", "longest_pause", "longest_train")}
    assert transmissions(Aggregator.restore(Aggregator(parameters=pauses).snapshot()), reports) == []
    assert association.follow.signatures == compiled
    assert transmissions(Aggregator(), reports) == [5]


def test_a_declared_number_is_a_parameter_too():
    rates = {"north": 4800.0, "south": 6000.0}
    reports = [burst(time, name) for time in range(0, 600, 20) for name in rates]
    reports += [burst(time, name, symbol_rate=rates[name]) for time in range(600, 800, 20) for name in rates]

    def count(disagreement):
        changes = {"matching.disagreement_penalty": 100, "quantities.symbol_rate.disagreement": disagreement}
        return sum(transmissions(Aggregator(parameters=changes), in_order(reports)))

    assert (count(0.2), count(0.1)) == (40, 50)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("signature.mean_memmory", 3, "did you mean signature.mean_memory"),
        ("quantities.bitrate.noise.first", 1, "has no parameter"),
        ("signature.mean_memory", 0, "must be positive"),
        ("signature.mean_memory", float("nan"), "must be positive"),
        ("review.maturity", 2.5, "whole number"),
        ("review.maturity", 1e30, "whole number"),
    ],
)
def test_a_bad_parameter_is_refused(name, value, message):
    with pytest.raises(InputError, match=message):
        Aggregator(parameters={name: value})


def test_every_parameter_is_read_somewhere():
    sources = [
        path for path in Path(tracking.__file__).parent.rglob("*.py") if path.parent.name != "parameters"
    ]
    read = {name for path in sources for name in re.findall(r'(?:\.|\[")(\w+)', path.read_text())}
    assert [name for name in DEFAULTS if name.rpartition(".")[2] not in read] == []


def test_python_cannot_call_what_has_no_entry_for_it():
    with pytest.raises(TypeError, match="only compiled code can call size"):
        chains.size(5)


def test_chores_go_on_when_rounding_puts_the_next_round_at_the_present_report():
    aggregator = Aggregator(parameters={"chores.realigning_s": 10 / 3})
    assert transmissions(aggregator, [burst(time) for time in range(0, 600, 10)]) == [60]
