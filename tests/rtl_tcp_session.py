"""A radio behind the stand-in for ``rtl_tcp``, on simulated time."""

from collections import deque

import numpy as np

import rtl_tcp_server as rtl
from gr_rogue.radio.devices.driver import Abilities, Tuned
from gr_rogue.radio.devices.gains import OVERALL
from gr_rogue.radio.devices.kinds import RTL_TCP
from gr_rogue.radio.devices.memory import Memory
from gr_rogue.radio.devices.reception import Reception, in_turn
from gr_rogue.radio.devices.settings import Settings
from stand_ins.osmosdr import R82XX_GAINS


def band_as_level(dongle, start_time, count):
    return bytes([round(dongle.center_hz / 1e7)]) * (2 * count)


class Session:
    """A `Driver` on simulated time, and the `Reception` that runs it."""

    def __init__(self, signal=band_as_level, *, link=lambda time: 50.0, memory=None, plan=in_turn, **given):
        self._is_air = signal is not band_as_level
        settings = Settings.checked("rtl_tcp", **({} if self._is_air else {"gain_db": 20}) | given)
        self.stream = rtl.Stream(signal, rtl.Dongle(samp_rate=settings.samp_rate), link=link, tune_s=0.04)
        self.now, self.gains = 0.0, []
        self._answers = deque()
        self.abilities = abilities = Abilities(
            name="",
            kind=RTL_TCP,
            samp_rate=settings.samp_rate,
            rates=(),
            bands_hz=((24e6, 1766e6),),
            usable_hz=RTL_TCP.usable_share * settings.samp_rate,
            stages={OVERALL: [gain / 10 for gain in R82XX_GAINS]},
            buffer_samples=rtl.BUFFER_SAMPLES,
            stale_samples=RTL_TCP.stale_buffers * rtl.BUFFER_SAMPLES,
        )
        memory = memory or Memory(None, "")
        self.reception = Reception(self, abilities, settings, memory=memory, plan=plan, now=0.0)

    def set(self, setting):
        self.stream.command(rtl.FREQUENCY, setting.center_hz, self.now)
        self.stream.command(rtl.GAIN, 10 * setting.gain[OVERALL], self.now)
        self.gains.append(setting.gain[OVERALL])
        self._answers.append(Tuned(setting.center_hz))

    def until(self, end, *, late_s=lambda time: 0.0):
        while self.now < end:
            if self._answers:
                self.reception.take(self._answers.popleft(), self.now)
            self.now = max(self.now, self.stream.due + late_s(self.stream.due))
            levels = np.frombuffer(self.stream.next_buffer(), np.uint8)
            samples = ((levels - np.float32(127.4)) / 128).view(np.complex64) if self._is_air else levels[::2]
            yield from self.reception.take(samples, self.now)
