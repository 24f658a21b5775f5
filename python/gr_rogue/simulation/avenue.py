"""The town of the demo: the scenario ``avenue``, with what no setting of a scenario can say."""

from collections.abc import Iterator

from gr_rogue.simulation.scenario import Scenario
from gr_rogue.simulation.town import Slice, Town

BOOST_DB = 20.0


class Avenue(Town):
    """Its cars come at even intervals, and from ``arrival_s`` on its first civilian is `BOOST_DB` louder.

    Attributes
    ----------
    tampered : TrueEmitter
        That civilian, which counts as a rogue.
    """

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        self.tampered = self.emitters[0]
        self.tampered.rogue = True
        # A real site learns for a day. In a few minutes, chance might bring no car to learn from.
        cars = [it for it in self.emitters if it.role == "visitor"]
        for number, car in enumerate(cars):
            visit_s = (car.departure_time or 0.0) - car.arrival_time
            car.arrival_time = scenario.start_time + scenario.duration_s * number / len(cars)
            car.departure_time = car.arrival_time + visit_s

    def slices(self) -> Iterator[Slice]:
        for part in super().slices():
            sent = part.transmissions
            part.power_db[(sent["emitter"] == 0) & (sent["start_s"] >= self.scenario.arrival_s)] += BOOST_DB
            yield part
