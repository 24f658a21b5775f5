"""The Window Aggregator block."""

from gr_rogue.blocks.messages import REPORTS, ROWS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.records import FeatureRow, Progress
from gr_rogue.tracking.aggregator import Aggregator


class window_aggregator(MessageBlock):
    """Infers emitters from the reports of any number of listeners, and publishes their feature rows.

    Parameters
    ----------
    window_s : float
        The length of each of a row's twelve windows, in the time of the reports.
    """

    def __init__(self, *, window_s: float = 300.0) -> None:
        self._aggregator = Aggregator(window_s=window_s)
        super().__init__("window_aggregator", kinds=[REPORTS])

    def handle(self, batch: Batch) -> None:
        self._publish_rows(self._aggregator.push(list(batch.records)))

    def finish(self) -> None:
        self._publish_rows(self._aggregator.flush())

    def _publish_rows(self, progress: Progress) -> None:
        self.publish(Batch(ROWS, [event for event in progress.events if isinstance(event, FeatureRow)]))
