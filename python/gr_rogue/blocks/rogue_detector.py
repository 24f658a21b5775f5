"""The Rogue Detector block."""

import threading
from pathlib import Path

from gr_rogue.blocks.controls import number, refusing
from gr_rogue.blocks.messages import ROWS, VERDICTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.judging.detector import Detector
from gr_rogue.learning.model import Model


class rogue_detector(MessageBlock):
    """Judges feature rows by a model and the hub's rules, and publishes batches of verdicts.

    A higher score is stranger. A verdict is ``rogue`` while a hub would have an incident open on its emitter.

    Parameters
    ----------
    model : str
        A file from ``gr-rogue train``. Rows with another window than its own end the flowgraph.
    threshold : float, optional
        Go by the score alone: rows that score above it are rogues.
    """

    def __init__(self, *, model: Path | str, threshold: float | None = None) -> None:
        first = Model.load(model)
        self._detector, self._window_s = Detector(first, _checked(threshold)), first.window_s
        # Settings change in the user's thread.
        self._lock = threading.Lock()
        super().__init__("rogue_detector", kinds=[ROWS])

    @refusing
    def set_model(self, model: Path | str) -> None:
        """Judge with another model from now on. If it cannot be used, say so and keep the present one."""
        loaded = Model.load(model)
        # Before the first row has come, only the first model tells their window.
        loaded.require_window(self._window_s)
        with self._lock:
            self._detector.use_model(loaded)

    @refusing
    def set_threshold(self, threshold: float | None) -> None:
        """Judge by another threshold from now on; ``None`` for the model's own and the hub's rules."""
        with self._lock:
            self._detector.use_threshold(_checked(threshold))

    def handle(self, batch: Batch) -> None:
        with self._lock:
            verdicts = self._detector.push(batch.records)
        self.publish(Batch(VERDICTS, verdicts))


def _checked(threshold: float | None) -> float | None:
    return None if threshold is None else number("threshold", threshold)
