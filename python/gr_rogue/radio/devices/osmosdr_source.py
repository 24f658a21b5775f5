"""Making osmosdr's source do what is asked, and finding out when it has not."""

import math
import re
from typing import Any

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices.device_strings import arguments_of, with_arguments
from gr_rogue.radio.devices.driver import Abilities, Setting, Tuned
from gr_rogue.radio.devices.gains import OVERALL, Gain, format_gain
from gr_rogue.radio.devices.kinds import Ranges
from gr_rogue.radio.devices.settings import Settings, format_ranges, require_rate

#: What GNU Radio's own buffer may hold besides the driver's.
_FLOWGRAPH_SAMPLES = 8192
#: Short transfers make a retune cheap. The kernel moves them in blocks, and allows all radios 16 MB.
_RTL_TRANSFER_S = 0.008
_USB_BLOCK_BYTES = 16_384
_RTL_RING_BYTES = 3 << 20
_RTL_MOST_TRANSFERS = 96
#: Drivers round a gain to steps that they do not all declare.
_GAIN_ROUNDING = 3.0


def osmosdr_arguments(settings: Settings) -> str:
    """The device string, with what some drivers need added."""
    given = arguments_of(settings.device)
    if settings.driver == "file" and "rate" not in given:
        return with_arguments(settings.device, rate=settings.samp_rate)
    if settings.driver != "rtl" or {"buflen", "buffers"} & given.keys():
        return settings.device
    size = _USB_BLOCK_BYTES * max(1, round(2 * settings.samp_rate * _RTL_TRANSFER_S / _USB_BLOCK_BYTES))
    return with_arguments(
        settings.device, buflen=size, buffers=min(_RTL_MOST_TRANSFERS, _RTL_RING_BYTES // size)
    )


class OsmosdrSource:
    """Sets up an ``osmosdr.source`` that has just been made.

    Attributes
    ----------
    abilities : Abilities
    """

    def __init__(self, source: Any, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._gain: Gain = {}
        kind, is_file = settings.kind, settings.driver == "file"
        listed_rates = _ranges(source.get_sample_rates())
        rates = listed_rates if kind.has_fixed_rates else kind.rates
        samp_rate = self._set_rate(rates, listed_rates)
        usable_hz = kind.usable_share * samp_rate
        if kind.needs_filter:
            usable_hz = min(usable_hz, self._set_filter(usable_hz))
        if kind.corrects_ppm:
            source.set_freq_corr(settings.ppm)
        source.set_gain_mode(False)
        if source.get_gain_mode():
            raise InputError("its automatic gain cannot be switched off, and would make powers meaningless")
        buffer_samples = self._buffer_samples()
        self.abilities = Abilities(
            name=kind.name,
            kind=kind,
            samp_rate=samp_rate,
            rates=rates,
            bands_hz=() if is_file else kind.bands_hz or _ranges(source.get_freq_range()),
            usable_hz=usable_hz,
            stages=self._stages(),
            buffer_samples=buffer_samples,
            stale_samples=kind.stale_buffers * buffer_samples + _FLOWGRAPH_SAMPLES,
        )

    def set(self, setting: Setting) -> Tuned:
        """Tune, and then set the gain, whose range may depend on the band."""
        center_hz = setting.center_hz if self._settings.driver == "file" else self._tune(setting.center_hz)
        if setting.gain != self._gain:
            for stage, value in setting.gain.items():
                self._set_gain(stage, value)
            self._gain = setting.gain
        return Tuned(center_hz)

    def _set_rate(self, rates: Ranges, listed: Ranges) -> float:
        wanted = self._settings.samp_rate
        if self._settings.given_rate:
            require_rate(wanted, rates)
        elif listed:
            nearest = (min(max(wanted, least), most) for least, most in listed)
            wanted = min(nearest, key=lambda rate: abs(rate - self._settings.samp_rate))
        self._source.set_sample_rate(wanted)
        samp_rate = self._source.get_sample_rate()
        if not samp_rate > 0 or (self._settings.given_rate and abs(samp_rate - wanted) > 0.01 * wanted):
            asked, got = (format_hz(rate, unit="S/s") for rate in (wanted, samp_rate))
            offer = f"of {format_ranges(listed, unit='S/s')}" if listed else "that it has"
            raise InputError(f"it was asked for {asked} and chose {got}: give a --rate {offer}")
        return samp_rate

    def _set_filter(self, width_hz: float) -> float:
        """Set the narrowest filter that passes `width_hz`, and return its width."""
        if not (widths := _ranges(self._source.get_bandwidth_range())):
            return math.inf
        wide_enough = (max(least, width_hz) for least, most in widths if most >= width_hz)
        self._source.set_bandwidth(min(wide_enough, default=widths[-1][1]))
        return self._source.get_bandwidth() or math.inf

    def _buffer_samples(self) -> int:
        given = arguments_of(osmosdr_arguments(self._settings)).get("buflen", "")
        size = int(given) if given.isdecimal() else 0
        if self._settings.driver == "rtl" and size and not size % 512:
            return size // 2
        return max(size, self._settings.kind.buffer_samples)

    def _stages(self) -> dict[str, list[float]]:
        offers = {OVERALL: self._source.get_gain_range()}
        offers |= {name: self._source.get_gain_range(name) for name in self._source.get_gain_names()}
        stages = {name: _steps(offer) for name, offer in offers.items()}
        return {name: values for name, values in stages.items() if len(values) > 1}

    def _tune(self, center_hz: float) -> float:
        # A fast crystal takes the tuner too high, so it is asked for less.
        fast = 1 if self._settings.kind.corrects_ppm else 1 + self._settings.ppm * 1e-6
        self._source.set_center_freq(center_hz / fast)
        true_hz = self._source.get_center_freq() * fast
        if not abs(true_hz - center_hz) < self.abilities.samp_rate / 4:
            raise InputError(f"it did not tune to {format_hz(center_hz)}: give another --freq")
        return center_hz if abs(true_hz - center_hz) <= 1 else true_hz

    def _set_gain(self, stage: str, value: float) -> None:
        if stage == OVERALL:
            # osmosdr passes over the overall gain that it last saw, even if a stage has changed since.
            values = self.abilities.stages[OVERALL]
            self._source.set_gain(values[1] if value == values[0] else values[0])
            taken = self._source.set_gain(value)
        else:
            taken = self._source.set_gain(value, stage)
        if not abs(taken - value) <= _GAIN_ROUNDING:
            asked, offer = format_gain({stage: value}), self.abilities.amplifiers.offer
            raise InputError(f"it was asked for the gain {asked} and chose {taken:g}, although {offer}")


def _parts(offer: Any) -> list[list[float]]:
    """Read the start, stop and step of each part of a range. Python can reach them only through its text."""
    return [list(map(float, part.split(","))) for part in re.findall(r"\((.+?)\)", offer.to_pp_string())]


def _ranges(offer: Any) -> Ranges:
    return tuple(sorted((part[0], part[:2][-1]) for part in _parts(offer)))


def _steps(offer: Any) -> list[float]:
    values: set[float] = set()
    for part in _parts(offer):
        start, stop, step = part[0], part[:2][-1], part[2] if len(part) > 2 else 1.0
        values.update(
            round(start + index * step, 3) for index in range(int((stop - start) / step + 1e-6) + 1)
        )
    return sorted(values)
