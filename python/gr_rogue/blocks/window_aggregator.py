"""The Window Aggregator block."""

from gr_rogue.blocks.messages import OWNERS, REPORTS, ROWS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.pipelines.bursts.owners import Owners
from gr_rogue.records import FeatureRow, Progress
from gr_rogue.tracking.aggregator import Aggregator


class window_aggregator(MessageBlock):
    """Infers emitters from the reports of any number of listeners, and publishes their feature rows.

    At ``owners`` it gives each observation back with its ``emitter``, once that is known.

    Parameters
    ----------
    window_s : float
        The length of each of a row's twelve windows, in the time of the reports.
    """

    def __init__(self, *, window_s: float = 300.0) -> None:
        self._aggregator = Aggregator(window_s=window_s)
        self._owners, self._count = Owners(), 0
        super().__init__("window_aggregator", kinds=[REPORTS], outputs=("out", "owners"))

    def handle(self, batch: Batch) -> None:
        keys = range(self._count, self._count + len(batch.records))
        self._count = keys.stop
        if self.is_wanted(OWNERS):
            self._owners.expect(batch.records, keys)
        self._publish_rows(self._aggregator.push(list(batch.records), keys))

    def finish(self) -> None:
        self._publish_rows(self._aggregator.flush())

    def _publish_rows(self, progress: Progress) -> None:
        if self.is_wanted(OWNERS):
            self.publish(Batch(REPORTS, self._owners.follow(progress)), OWNERS)
        self.publish(Batch(ROWS, [event for event in progress.events if isinstance(event, FeatureRow)]))
