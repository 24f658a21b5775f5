"""The Rogue Detector block."""

import logging
from pathlib import Path

from gr_rogue.blocks.messages import ROWS, VERDICTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.errors import InputError
from gr_rogue.learning.model import Model
from gr_rogue.records import FEATURES

_log = logging.getLogger(__name__)


class rogue_detector(MessageBlock):
    """Judges feature rows with a model, and publishes batches of verdicts. A higher score is stranger.

    Parameters
    ----------
    model : str
        A file from ``gr-rogue train``. Rows with another window than its own end the flowgraph.
    threshold : float, optional
        Rows that score above it are rogues. The default is the model's own.
    """

    def __init__(self, *, model: Path | str, threshold: float | None = None) -> None:
        self._window_s: float | None = None
        self._model = self._load(model)
        self._threshold = threshold
        super().__init__("rogue_detector", kinds=[ROWS])

    def set_model(self, model: Path | str) -> None:
        """Judge with another model from now on. If it cannot be used, say so and keep the present one."""
        try:
            self._model = self._load(model)
        except (InputError, OSError) as error:
            _log.warning("rogue_detector keeps its model: %s", error)

    def set_threshold(self, threshold: float | None) -> None:
        """Judge by another threshold from now on; ``None`` for the model's own."""
        self._threshold = threshold

    def handle(self, batch: Batch) -> None:
        model, threshold = self._model, self._threshold
        verdicts = model.judge(batch.records)
        for row, verdict in zip(batch.records, verdicts, strict=True):
            self._window_s = row.window_s
            if threshold is not None and verdict.rogue != (verdict.score > threshold):
                verdict.rogue = not verdict.rogue
                verdict.reason = model.explain(row.values) if verdict.rogue else ""
        self.publish(Batch(VERDICTS, verdicts))

    def _load(self, path: Path | str) -> Model:
        model = Model.load(path)
        model.require_compatible(FEATURES, self._window_s)
        return model
