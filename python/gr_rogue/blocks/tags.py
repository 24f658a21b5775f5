"""Stream tags: what a source states of its samples, in GNU Radio's terms and back."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import pmt

from gr_rogue.blocks.messages import RX_FREQ, RX_LOST, RX_RATE, RX_TIME, time_to_tag
from gr_rogue.pipelines.tuning import Stated

#: The source of an ``rx_time`` tag that comes from a recording, and so is UTC however early it is.
RECORDED = pmt.intern("recording_source")

#: A radio's time before 2001 counts from when it was opened, as with gr-soapy's RTL-SDR or a plain USRP.
_EARLIEST_UTC = 1e9
HIGHEST_HZ = 1e12
_SETTINGS = {str(RX_RATE): "samp_rate", str(RX_FREQ): "center_hz", str(RX_TIME): "time", str(RX_LOST): "lost"}
_RANGES = {
    "samp_rate": (1, 1e12),
    "center_hz": (-HIGHEST_HZ, HIGHEST_HZ),
    "time": (0, 1e11),
    "lost": (0, 1e15),
}


def to_tags(stated: Stated) -> Iterator[tuple[Any, Any]]:
    """Yield the key and value of each tag that says `stated`."""
    if "time" in stated:
        yield RX_TIME, time_to_tag(stated["time"])
    if "samp_rate" in stated:
        yield RX_RATE, pmt.from_double(stated["samp_rate"])
    if "center_hz" in stated:
        yield RX_FREQ, pmt.from_double(stated["center_hz"])
    if "lost" in stated:
        yield RX_LOST, pmt.from_long(stated["lost"])


def from_tags(tags: Iterable[Any], *, on_malformed: Callable[[str], None]) -> Stated:
    """Gather what the tags of one sample say."""
    stated: dict[str, float] = {}
    for tag in tags:
        if (setting := _SETTINGS.get(str(tag.key))) is None:
            continue
        value = _number(tag.value)
        low, high = _RANGES[setting]
        if not low <= value <= high:
            on_malformed(f"the tag {tag.key} has the value {tag.value}")
        elif setting == "time" and value < _EARLIEST_UTC and not pmt.eq(tag.srcid, RECORDED):
            stated["radio_time"] = value
        else:
            stated[setting] = value
    return cast("Stated", stated)


def _number(value: Any) -> float:
    """Read a number, or whole seconds and their fraction. Anything else is NaN."""
    try:
        plain = pmt.to_python(value)
        return float(sum(plain) if isinstance(plain, tuple) else plain + 0)
    except (TypeError, ValueError):
        return math.nan
