"""Keeping samples back until their time is sure.

Samples that follow a hole seem to come late, and are given too early a time until the clock has found
that the delay stays. Samples that come on time show that there was no hole before them.
"""

from collections import deque

from gr_rogue.radio.devices.clock import QUEUE_PATIENCE_S
from gr_rogue.radio.devices.scanner import Chunk

#: By then the clock has called any steady delay a loss. One that is still changing is a slow link's.
_LONGEST_S = QUEUE_PATIENCE_S + 4.0
#: These take 400 MB, and last that long at a dongle's highest dependable rate.
_MOST_SAMPLES = 50_000_000


class Holdback:
    """Passes on a radio's chunks in order, each once its time can no longer change."""

    def __init__(self) -> None:
        self._sure: deque[Chunk] = deque()
        self._late: deque[Chunk] = deque()
        self._late_samples = 0

    def push(self, chunk: Chunk) -> None:
        if chunk.step_s:
            self._place_hole(chunk)
        self._late.append(chunk)
        self._late_samples += len(chunk.samples)
        if chunk.step_s or not chunk.unsure_s:
            self.flush()
        while self._late and (self._late_samples > _MOST_SAMPLES or _is_settled(self._late[0], chunk)):
            self._late_samples -= len(self._late[0].samples)
            self._sure.append(self._late.popleft())

    def flush(self) -> None:
        """Take the times of those that wait for true."""
        self._sure += self._late
        self._late.clear()
        self._late_samples = 0

    def pop(self) -> Chunk | None:
        """Return the next chunk that is sure, if there is one."""
        return self._sure.popleft() if self._sure else None

    def _place_hole(self, verdict: Chunk) -> None:
        """Move the loss back to where the delay began. A chunk that was only jostled is late by far less."""
        first = verdict
        for chunk in reversed(self._late):
            if chunk.late_s < verdict.step_s / 2:
                break
            chunk.time += verdict.step_s
            first = chunk
        lost = min(verdict.lost, round(verdict.step_s * verdict.samp_rate))
        verdict.lost -= lost
        first.lost += lost


def _is_settled(chunk: Chunk, newest: Chunk) -> bool:
    waited_s = (newest.end + newest.late_s) - (chunk.end + chunk.late_s)
    return (chunk.time + chunk.end) / 2 < newest.end - newest.unsure_s or waited_s > _LONGEST_S
