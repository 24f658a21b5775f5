"""The Window Aggregator block."""

import logging

from gr_rogue.blocks.messages import OWNERS, REPORTS, ROWS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.pipelines.bursts.owners import Owners
from gr_rogue.records import FeatureRow, Observation, Progress
from gr_rogue.tracking.aggregator import Aggregator

_log = logging.getLogger(__name__)


class window_aggregator(MessageBlock):
    """Infers emitters from the reports of any number of listeners, and publishes their feature rows.

    At ``owners`` it gives each observation back with its ``emitter``, once that is known.

    Parameters
    ----------
    window_s : float
        The length of each of a row's twelve windows, in the time of the reports.

    Attributes
    ----------
    late : int
        How many observations came after their turn, and are in no row.
    """

    def __init__(self, *, window_s: float = 300.0) -> None:
        self._aggregator = Aggregator(window_s=window_s)
        self._owners, self._count, self.late = Owners(), 0, 0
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
        if late := sum(isinstance(report, Observation) for report in progress.late):
            if not self.late:
                _log.warning(
                    "window_aggregator leaves out observations that come late, the first from %s:"
                    " Site Sink would go back and judge them",
                    progress.late[0].listener,
                )
            self.late += late
        if self.is_wanted(OWNERS):
            self.publish(Batch(REPORTS, self._owners.follow(progress)), OWNERS)
        self.publish(Batch(ROWS, [event for event in progress.events if isinstance(event, FeatureRow)]))
