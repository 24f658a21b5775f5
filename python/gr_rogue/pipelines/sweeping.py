"""A listener whose radio sweeps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gr_rogue.pipelines.streams import ListenerStream
from gr_rogue.radio.sweeping.sweeper import Sweeper
from gr_rogue.radio.sweeping.tour import Tour
from gr_rogue.records import Report


class SweepStream(ListenerStream):
    """The stream of a radio that follows `tour`. The other parameters are those of `ListenerStream`."""

    # Steady signals fade between visits. Over an old floor they pass for bursts, and hide their neighbours.
    keeps_floors = False

    def __init__(self, tour: Tour, **settings: Any) -> None:
        super().__init__(**settings)
        self._sweeper = Sweeper(tour)
        #: That of the latest samples. The tuning has moved on by the time that their visit is reported.
        self._cut_db = 0.0

    def push(self, samples: NDArray[np.complex64]) -> list[Report]:
        self._cut_db = self.tuning.cut_db
        return super().push(samples)

    def flush(self) -> list[Report]:
        return super().flush() + super()._finished(self._sweeper.flush())

    def _finished(self, results: list[Report]) -> list[Report]:
        return super()._finished(self._sweeper.push(results, self._cut_db))
