"""The Alert Panel block."""

import time
from pathlib import Path

from gr_rogue.blocks.messages import ALERTS, REPORTS, VERDICTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.pipelines.board import Board

_READ_EVERY_S = 2.0
_REPORTERS = ("listener", "mqtt_source")


class alert_panel(MessageBlock):
    """Shows open alerts, or the emitters that verdicts call rogues, in a Qt window.

    Given reports as well, it shows what is heard, and says when they stop.

    Parameters
    ----------
    site : str, optional
        Site Sink's folder, from which it also shows the progress of learning and the alerts of earlier runs.

    Attributes
    ----------
    widget : QWidget
    """

    def __init__(self, *, site: Path | str = "") -> None:
        # Only this block needs PyQt.
        from gr_rogue.blocks.alert_widget import AlertWidget

        self._site, self._board, self._read_at = site, Board(), 0.0
        self.widget = AlertWidget(self._board.summary)
        super().__init__("alert_panel", kinds=(ALERTS, VERDICTS, REPORTS), outputs=())

    def start(self) -> bool:
        super().start()
        if any(feeder.name() in _REPORTERS for feeder in self._feeders()):
            self._board.expect_reports()
        if self._site:
            self.wake()
            self.wake_every(_READ_EVERY_S)
        return True

    def handle(self, batch: Batch) -> None:
        self._board.take(batch.records)

    def caught_up(self) -> None:
        if time.monotonic() >= self._read_at:
            self.finish()

    def finish(self) -> None:
        self._read_at = time.monotonic() + _READ_EVERY_S / 2
        if self._site:
            self._board.read_site(self._site)
