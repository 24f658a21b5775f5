"""An ``rtl_tcp`` server on loopback that keeps the real one's time, with a real dongle's faults on request.

As in rtl_tcp.c, samples flow from the moment that a client connects, at whatever the dongle was last set
to. A command acts on the dongle at once, and not on the buffers that wait for the link.
"""

import select
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

FREQUENCY, RATE, GAIN_MODE, GAIN, PPM, AGC, BIAS_TEE = 1, 2, 3, 4, 5, 8, 14
E4000, FC0012, FC0013, FC2580, R820T, R828D = range(1, 7)
BURST_PERIOD_S, BURST_S, BURST_OFFSET_HZ = 0.5, 0.02, 50e3
BUFFER_SAMPLES, QUEUED_BUFFERS = 131_072, 500

_GAIN_COUNTS = {E4000: 14, FC0012: 5, FC0013: 23, FC2580: 1, R820T: 29, R828D: 29}


@dataclass(frozen=True)
class Dongle:
    """What the dongle is set to."""

    center_hz: float = 100e6
    samp_rate: float = 2_048_000
    gain_db: float = 0.0
    ppm: int = 0


def to_bytes(samples):
    return (
        np.clip(np.round(127.4 + 128 * samples.view(samples.real.dtype)), 0, 255).astype(np.uint8).tobytes()
    )


@cache
def unit_noise():
    return np.random.default_rng(1).standard_normal(2**21, np.float32).view(np.complex64) * np.float32(
        0.5**0.5
    )


@cache
def _one_period(samp_rate):
    samples = 0.028 * np.resize(unit_noise(), round(BURST_PERIOD_S * samp_rate))
    count = round(BURST_S * samp_rate)
    samples[:count] += 0.2 * np.exp(2j * np.pi * BURST_OFFSET_HZ / samp_rate * np.arange(count))
    return to_bytes(samples)


def bursts(dongle, start_time, count):
    """Noise, and a tone above the centre that begins at each half second of the system clock."""
    period = _one_period(dongle.samp_rate)
    start = 2 * round(start_time % BURST_PERIOD_S * dongle.samp_rate)
    return (period * (2 + 2 * count // len(period)))[start : start + 2 * count]


@dataclass(frozen=True)
class Carrier:
    """A tone that is on for `on_s` in every `period_s`. Its power is in dBFS at a gain of 0."""

    hz: float
    power_db: float
    on_s: float = 1.0
    period_s: float = 1.0
    start_time: float = 0.0


@dataclass
class Air:
    """Carriers on any frequency, as a dongle hears them through its gain and its crystal."""

    carriers: list[Carrier] = field(default_factory=list)
    #: The noise from the antenna at a gain of 0, and the converter's own.
    noise_db: float = -65.0
    converter_db: float = -52.0
    crystal_ppm: float = 0.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(2))

    def samples(self, dongle, start_time, count):
        noise = (10 ** ((self.noise_db + dongle.gain_db) / 10) + 10 ** (self.converter_db / 10)) ** 0.5
        first = self.rng.integers(len(unit_noise()))
        samples = np.float32(noise) * unit_noise().take(np.arange(first, first + count), mode="wrap")
        tuned_hz = dongle.center_hz * (1 + (self.crystal_ppm - dongle.ppm) * 1e-6)
        for carrier in self.carriers:
            if abs(offset_hz := carrier.hz - tuned_hz) < dongle.samp_rate / 2:
                times = start_time - carrier.start_time + np.arange(count) / dongle.samp_rate
                on = np.flatnonzero((times >= 0) & (times % carrier.period_s < carrier.on_s))
                amplitude = 10 ** ((carrier.power_db + dongle.gain_db) / 20)
                samples[on] += amplitude * np.exp(2j * np.pi * offset_hz * times[on])
        return samples

    def __call__(self, dongle, start_time, count):
        return to_bytes(self.samples(dongle, start_time, count))


class Stream:
    """The server's side of one connection, on any clock that starts at 0.

    `signal(dongle, time, count)` renders bytes. `link(time)` is the link's speed over the stream's.
    """

    def __init__(self, signal, dongle, *, link, tune_s, epoch=0.0):
        self._signal, self._link, self._tune_s, self._epoch = signal, link, tune_s, epoch
        self.changes = [(0.0, dongle)]
        self._taken_s = self._sent_s = 0.0

    def command(self, code, value, now):
        since, dongle = self.changes[-1]
        changes = {FREQUENCY: ("center_hz", value), RATE: ("samp_rate", value), PPM: ("ppm", value)}
        if code == GAIN or code in changes:
            name, value = changes.get(code, ("gain_db", value / 10))
            # Commands are carried out one after another, and a retune is the slow one.
            delay_s = self._tune_s if code == FREQUENCY else self._tune_s / 10
            self.changes.append((max(since, now) + delay_s, replace(dongle, **{name: value})))

    def lose(self, seconds):
        self._taken_s += seconds

    @property
    def due(self):
        """When the next buffer will have crossed the link."""
        ready = self._taken_s + sum(count / dongle.samp_rate for dongle, count in self._stretches())
        start = max(ready, self._sent_s)
        return start + (ready - self._taken_s) / self._link(start)

    def next_buffer(self):
        self._sent_s, parts = self.due, []
        for dongle, count in list(self._stretches()):
            parts.append(self._signal(dongle, self._epoch + self._taken_s, count))
            self._taken_s += count / dongle.samp_rate
        while len(self.changes) > 1 and self.changes[1][0] <= self._taken_s:
            del self.changes[0]
        queue_s = QUEUED_BUFFERS * BUFFER_SAMPLES / self.changes[0][1].samp_rate
        self._taken_s = max(self._taken_s, self._sent_s - queue_s)
        return b"".join(parts)

    def _stretches(self):
        """Cut the next buffer where the dongle changes."""
        now, left = self._taken_s, BUFFER_SAMPLES
        for (_, dongle), (until, _) in zip(self.changes, [*self.changes[1:], (np.inf, None)], strict=True):
            if count := round(min(left, max(0, (until - now) * dongle.samp_rate))):
                yield dongle, count
                now, left = now + count / dongle.samp_rate, left - count


class RtlTcpServer:
    """Serves a `Stream` in real time, to one client after another."""

    def __init__(self, signal=bursts, *, tuner=R820T, link=lambda time: 50.0, tune_s=0.03):
        self._signal, self._tuner, self._timing = signal, tuner, {"link": link, "tune_s": tune_s}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.device = f"rtl_tcp=127.0.0.1:{self._listener.getsockname()[1]}"
        self.dongle = Dongle()
        self.commands = []
        self.connections = 0
        self._fault = None
        self._skip_s = 0.0
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._fault = "quit"
        self._thread.join()
        self._listener.close()

    def hang_up(self):
        self._fault = "close"

    def stall(self):
        self._fault = "stall"

    def lose(self, seconds):
        self._skip_s = seconds

    def _serve(self):
        while self._fault != "quit":
            if select.select([self._listener], [], [], 0.05)[0]:
                client, _ = self._listener.accept()
                self.connections += 1
                with client, suppress(OSError):
                    client.sendall(struct.pack(">4sII", b"RTL0", self._tuner, _GAIN_COUNTS[self._tuner]))
                    self._stream(client)
                if self._fault != "quit":
                    self._fault = None

    def _stream(self, client):
        began, unsent = time.monotonic(), b""
        stream = Stream(self._signal, self.dongle, epoch=time.time(), **self._timing)
        while self._fault in (None, "stall"):
            wait_s = (
                0.05 if self._fault or unsent else np.clip(began + stream.due - time.monotonic(), 0, 0.05)
            )
            readable, writable, _ = select.select([client], [client] if unsent else [], [], wait_s)
            if readable:
                if len(command := client.recv(5, socket.MSG_WAITALL)) < 5:
                    return
                code, value = struct.unpack(">BI", command)
                value -= 2**32 if code in (GAIN, PPM) and value >= 2**31 else 0
                self.commands.append((code, value))
                stream.command(code, value, time.monotonic() - began)
                self.dongle = stream.changes[-1][1]
            elif writable:
                unsent = unsent[client.send(unsent, socket.MSG_DONTWAIT) :]
            elif not (self._fault or unsent) and time.monotonic() >= began + stream.due:
                unsent, skip_s, self._skip_s = stream.next_buffer(), self._skip_s, 0.0
                stream.lose(skip_s)
