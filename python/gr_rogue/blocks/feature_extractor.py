"""The Feature Extractor block."""

from typing import Any

from gr_rogue.blocks.messages import REPORTS, Batch, unpack_burst
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.radio.burst import Burst
from gr_rogue.radio.measurement.measuring import measure


class feature_extractor(MessageBlock):
    """Measures each burst PDU, and publishes its observation as a batch.

    Parameters
    ----------
    name : str
        The listener's, which tells its observations from others'.
    """

    def __init__(self, *, name: str = "listener") -> None:
        super().__init__("feature_extractor", kinds=())
        self._listener = name

    def unpack(self, message: Any) -> Burst:
        return unpack_burst(message)

    def handle(self, burst: Burst) -> None:
        if observation := measure(burst, listener=self._listener):
            self.publish(Batch(REPORTS, [observation]))
