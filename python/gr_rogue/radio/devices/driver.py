"""One opening of a radio, in a process of its own."""

import fcntl
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, RogueError
from gr_rogue.radio.devices import osmosdr_process
from gr_rogue.radio.devices.settings import Answer, Failed, Settings

_PIPE_BYTES = 1 << 20
_SAMPLE_BYTES = np.dtype(np.complex64).itemsize
_STOP_PATIENCE_S = 0.5
_REMARK_LENGTH = 400


class Driver:
    """Runs `osmosdr_process`. The process dies with the thread that made this object."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._control, control = socket.socketpair()
        self._samples, samples = os.pipe()
        self._chatter, chatter = os.pipe()
        # The default pipe holds 3 ms of samples. Only Linux can widen it, and only up to a quota.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(samples, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # The child must find this very package, also where only our own sys.path leads to it.
        search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[3]), os.getenv("PYTHONPATH")]))
        descriptors = (control.fileno(), samples)
        self._process = subprocess.Popen(
            [sys.executable, "-m", osmosdr_process.__name__, *map(str, (os.getpid(), *descriptors))],
            stdin=subprocess.DEVNULL,
            stdout=chatter,
            stderr=chatter,
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": search_path, "PYTHONSAFEPATH": "1"},
            # Ctrl-C is for the parent, which then ends the child in good order.
            start_new_session=True,
        )
        control.close()
        os.close(samples)
        os.close(chatter)
        self._partial_sample = self._partial_answer = b""
        self._remarks = ""
        self._send(settings)

    def tune(self, center_hz: float) -> None:
        """Ask for another band. A `Tuned` answer follows."""
        self._send(center_hz)

    def poll(self, timeout_s: float) -> Answer | NDArray[np.complex64] | None:
        """Return the next answer or samples, or ``None`` if nothing comes in time.

        Raises
        ------
        RogueError
            The radio has failed or gone. An `InputError` says that these settings can never work.
        """
        if b"\n" not in self._partial_answer:
            control = self._control.fileno()
            ready = select.select([control, self._samples, self._chatter], [], [], timeout_s)[0]
            if self._chatter in ready:
                fresh = os.read(self._chatter, 65536).decode(errors="replace")
                self._remarks = self._remarks[-_REMARK_LENGTH:] + fresh
                self._settings.require_driver(self._remarks)
            if control not in ready:
                return self._read_samples() if self._samples in ready else None
            self._partial_answer += self._read(control)
        line, complete, rest = self._partial_answer.partition(b"\n")
        if not complete:
            return None
        self._partial_answer = rest
        answer = msgspec.json.decode(line, type=Answer)
        if isinstance(answer, Failed):
            raise (InputError if answer.lasting else RogueError)(answer.cause)
        return answer

    def close(self) -> None:
        """End the process, by force if it does not go at once."""
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_PATIENCE_S)
        self._process.kill()
        # A process that is stuck in a USB call may outlast even that.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_PATIENCE_S)
        os.close(self._chatter)
        os.close(self._samples)

    def _send(self, request: Settings | float) -> None:
        # If the process has gone, the next poll says so.
        with suppress(ConnectionError):
            self._control.sendall(msgspec.json.encode(request) + b"\n")

    def _read_samples(self) -> NDArray[np.complex64] | None:
        data = self._partial_sample + self._read(self._samples)
        count = len(data) // _SAMPLE_BYTES
        self._partial_sample = data[count * _SAMPLE_BYTES :]
        return np.frombuffer(data, np.complex64, count) if count else None

    def _read(self, descriptor: int) -> bytes:
        with suppress(ConnectionError):
            if data := os.read(descriptor, _PIPE_BYTES):
                return data
        remark = self._remarks[-_REMARK_LENGTH:].strip().rpartition("\n")[2]
        raise RogueError(
            f"its stream ended, after the driver said {remark!r}" if remark else "its stream ended"
        )
