"""The Batch Splitter block."""

import pmt

from gr_rogue.blocks.messages import KINDS, OUT, Batch, to_builtins
from gr_rogue.blocks.publishers import MessageBlock


class batch_splitter(MessageBlock):
    """Publishes each record of a batch as a PMT dictionary, which Message Debug and any block can read.

    GNU Radio keeps every distinct string for ever, so the ``reason`` of a verdict or an alert is left out
    unless asked for.

    Parameters
    ----------
    reasons : bool
    """

    def __init__(self, *, reasons: bool = False) -> None:
        super().__init__("batch_splitter", kinds=KINDS)
        self._left_out = () if reasons else ("reason",)

    def handle(self, batch: Batch) -> None:
        for fields in to_builtins(batch.records):
            # PMT has no null: None would come out as an empty list.
            known = {
                key: value for key, value in fields.items() if value is not None and key not in self._left_out
            }
            self.message_port_pub(OUT, pmt.to_pmt(known))
