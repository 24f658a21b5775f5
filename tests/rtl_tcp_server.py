"""An ``rtl_tcp`` server on loopback, with the faults of a real dongle on request."""

import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from functools import cache

import numpy as np

FREQUENCY, RATE, GAIN_MODE, GAIN, PPM, AGC = 1, 2, 3, 4, 5, 8
BURST_PERIOD_S, BURST_S, BURST_OFFSET_HZ = 0.5, 0.02, 50e3

_R820T = 5


@cache
def _one_period(samp_rate):
    count = round(BURST_PERIOD_S * samp_rate)
    samples = np.random.default_rng(1).normal(scale=0.02, size=(count, 2))
    phase = 2 * np.pi * BURST_OFFSET_HZ / samp_rate * np.arange(round(BURST_S * samp_rate))
    samples[: len(phase)] += 0.2 * np.column_stack([np.cos(phase), np.sin(phase)])
    return np.round(127.4 + 128 * samples).astype(np.uint8).tobytes()


def bursts(center_hz, samp_rate, start_time, count):
    """Noise, and a tone above the centre that begins at each half second of the system clock."""
    period = _one_period(samp_rate)
    start = 2 * round(start_time % BURST_PERIOD_S * samp_rate)
    return (period * (2 + 2 * count // len(period)))[start : start + 2 * count]


class RtlTcpServer:
    """Serves `signal` in real time, or `speed` times faster, to one client after another.

    A retune takes effect `stale_s` late, as if the driver still held buffers from before it.
    """

    def __init__(self, signal=bursts, *, stale_s=0.0, speed=1.0, block_samples=8192):
        self._signal, self._stale_s, self._speed, self._block_samples = signal, stale_s, speed, block_samples
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.device = f"rtl_tcp=127.0.0.1:{self._listener.getsockname()[1]}"
        self.commands = []
        self.connections = 0
        self.sent_samples = 0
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
                    client.settimeout(5)
                    client.sendall(struct.pack(">4sII", b"RTL0", _R820T, 29))
                    self._stream(client)
                if self._fault != "quit":
                    self._fault = None

    def _stream(self, client):
        center_hz, samp_rate, retunes = 100e6, 2_048_000, deque()
        origin = time.time()
        elapsed_s = 0.0
        while self._fault in (None, "stall"):
            due = origin + (elapsed_s + self._block_samples / samp_rate) / self._speed
            wait_s = 0.05 if self._fault else max(0, due - time.time())
            if select.select([client], [], [], wait_s)[0]:
                if len(command := client.recv(5, socket.MSG_WAITALL)) < 5:
                    return
                code, value = struct.unpack(">Bi", command)
                self.commands.append((code, value))
                if code == RATE:
                    samp_rate = value
                elif code == FREQUENCY:
                    retunes.append((elapsed_s + self._stale_s, value))
            elif not self._fault:
                while retunes and retunes[0][0] <= elapsed_s:
                    center_hz = retunes.popleft()[1]
                client.sendall(self._signal(center_hz, samp_rate, origin + elapsed_s, self._block_samples))
                self.sent_samples += self._block_samples
                skip_s, self._skip_s = self._skip_s, 0.0
                elapsed_s += self._block_samples / samp_rate + skip_s
