"""The order of a sweep's visits: every hop in turn, and between them those where something is going on."""

import random
from collections.abc import Iterator, Sequence

from gr_rogue.radio.devices.driver import Abilities
from gr_rogue.radio.devices.kinds import Ranges
from gr_rogue.radio.devices.reception import Visit
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.sweeping.hops import SWAY_SHARE, Division, Hop, cut_into_hops

#: Returns may lengthen a sweep by this share. So many seconds of them can be saved up.
_RETURN_SHARE, _MOST_CREDIT_S = 0.15, 6.0
#: How long a hop is watched after it had something new, or something brief, and how often.
NEWS_S, _NEWS_EVERY_S = 600.0, 3.5
_BURSTY_S, _BURSTY_EVERY_S = 600.0, 5.0
#: So many spells mostly settle what a channel is, so that it makes way for others.
_TELLING_SPELLS = 3
#: A hop's turn varies by this share of a sweep, or a transmitter could keep in step and never be heard.
_JITTER_SHARE = 0.3
#: Beyond this many seconds that gains nothing.
_MOST_JITTER_S = 10.0


class Tour:
    """A `Plan` for one radio. It runs in the radio's thread, and others only mark its hops.

    Attributes
    ----------
    hops : list of Hop
        In rising order.
    hop_at : dict
        The hop of each centre that has been visited.
    clock_s : float
        What the visits so far should have taken.
    sweep_s : float
        The time between two turns of a hop, at most.
    """

    def __init__(self, division: Division, radio: int = 0) -> None:
        self._division, self._radio = division, radio
        self._random = random.Random(radio)
        self._layout: object = None
        self._coming: list[Hop] = []
        self._credit_s = 0.0
        self.hops: list[Hop] = []
        self.hop_at: dict[float, Hop] = {}
        self.clock_s = self.sweep_s = 0.0

    def __call__(self, settings: Settings, abilities: Abilities) -> Iterator[Visit]:
        dwell_s = settings.dwell_s
        cost_s = abilities.retune_s + dwell_s
        while True:
            layout = self._division.part(self._radio, abilities, dwell_s), abilities.usable_hz
            if layout != self._layout:
                # A hop that stays keeps what it has learned.
                known = {(hop.low_hz, hop.high_hz, hop.span): hop for hop in self.hops}
                self.hops = [
                    known.get((hop.low_hz, hop.high_hz, hop.span), hop) for hop in cut_into_hops(*layout)
                ]
                self._layout, self._coming = layout, []
                self.sweep_s = len(self.hops) * cost_s * (1 + _RETURN_SHARE)
            self._coming = self._coming or self._shuffled(cost_s)
            self._credit_s = min(self._credit_s + _RETURN_SHARE * cost_s, _MOST_CREDIT_S)
            yield self._visit(self._coming.pop(), dwell_s, abilities)
            if hop := self._worth_a_return(cost_s):
                self._credit_s -= cost_s
                yield self._visit(hop, dwell_s, abilities)

    def _shuffled(self, cost_s: float) -> list[Hop]:
        """One sweep's hops, the first last."""
        spread = min(_JITTER_SHARE * len(self.hops), _MOST_JITTER_S / cost_s)
        turns = {hop: place + self._random.uniform(0, spread) for place, hop in enumerate(self.hops)}
        return sorted(turns, key=turns.__getitem__, reverse=True)

    def _worth_a_return(self, cost_s: float) -> Hop | None:
        now_s = self.clock_s
        news = [(it, hop) for hop in self.hops for it in hop.news.copy().values()]
        # Watching many a little would settle none of them, so the latest come first.
        news.sort(key=lambda pair: (pair[0].spells >= _TELLING_SPELLS, not pair[0].is_long, -pair[0].since_s))
        watched = dict.fromkeys(hop for it, hop in news if now_s - it.since_s < NEWS_S)
        # What has only just appeared may soon be gone, so a look at that may run into debt.
        for hop in watched if self._credit_s > -_MOST_CREDIT_S else ():
            if hop.visited_s < hop.look_s <= now_s:
                return hop
        for rank, hop in enumerate(watched, 1):
            if now_s - hop.visited_s > _NEWS_EVERY_S and self._credit_s >= rank * cost_s:
                return hop
        # What is saved is for news.
        if self._credit_s < _MOST_CREDIT_S:
            return None
        bursty = (hop for hop in self.hops if now_s - hop.bursty_s < _BURSTY_S)
        longest = min(bursty, key=lambda it: it.visited_s, default=None)
        return longest if longest and now_s - longest.visited_s > _BURSTY_EVERY_S else None

    def _visit(self, hop: Hop, dwell_s: float, abilities: Abilities) -> Visit:
        self.clock_s += abilities.retune_s + dwell_s
        # From the other side, what has just been heard might be on the DC line.
        hop.side *= 1 if hop.visited_s < hop.look_s else -1
        hop.visits, hop.visited_s = hop.visits + 1, self.clock_s
        center_hz = hop.middle_hz + hop.side * SWAY_SHARE * abilities.usable_hz
        # A range may end where the tuner does.
        for low_hz, high_hz in abilities.bands_hz:
            if low_hz <= hop.middle_hz <= high_hz:
                center_hz = min(max(center_hz, low_hz), high_hz)
        self.hop_at[center_hz := float(round(center_hz))] = hop
        return Visit(center_hz, dwell_s, hop.cut_db)


def plan_tours(ranges: Sequence[Ranges]) -> list[Tour | None]:
    """Return a tour for each radio that has ranges. Those that have the same share them."""
    divisions = {it: Division(it) for it in ranges}
    return [Tour(divisions[it], radio) if it else None for radio, it in enumerate(ranges)]
