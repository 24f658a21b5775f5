"""Tables of feature rows drawn directly, without a radio channel, for measuring a model on many towns."""

import numpy as np
from numpy.typing import NDArray

from gr_rogue.records import STRONGEST_LISTENERS, WINDOWS

_WINDOW_S = 300.0
_CARRIERS_HZ = (433.42e6, 433.92e6, 434.4e6, 868.3e6, 915e6)
_LEAST_SHARE = 0.08
#: Of the logarithms of carrier, bandwidth and bitrate, among the devices of one kind.
_SPREADS = (2e-5, 0.05, 0.01)


class Population:
    """Three to seven kinds of device in unequal shares, some on schedules and some sending at random.

    Parameters
    ----------
    looseness : float
        The standard deviation of the logarithms of length and gap among the devices of one kind.
    """

    def __init__(self, seed: int, *, looseness: float = 0.1) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._looseness = looseness
        kinds = rng.integers(3, 8)
        self._shares = _LEAST_SHARE + rng.dirichlet(np.full(kinds, 2)) * (1 - _LEAST_SHARE * kinds)
        # Bandwidth, bitrate, length and gap.
        habits = np.exp(rng.uniform(np.log([8e3, 1e3, 80, 16]), np.log([2e5, 5e4, 1000, 190]), (kinds, 4)))
        self._kinds = np.column_stack([rng.choice(_CARRIERS_HZ, kinds), habits])
        self._at_random = rng.random(kinds) < 0.3
        self._borrowed, self._directions = rng.integers(kinds), rng.choice([-1.0, 1.0], 2)

    def civilians(self, count: int) -> NDArray[np.float64]:
        """Rows of the paper's 111 features in physical units, with zero for an empty window."""
        return self._rows(self._rng.choice(len(self._shares), count, p=self._shares), 1.0)

    def rogues(self, count: int, *, factor: float) -> NDArray[np.float64]:
        """One group with the radios of one kind, whose lengths and gaps both differ from it by `factor`."""
        return self._rows(np.full(count, self._borrowed), factor)

    def count_hosts(self, rows: NDArray) -> int:
        """How many of some rows have the radio that the rogues borrow."""
        radios = np.log(self._kinds[:, :3]) / _SPREADS
        distances = np.linalg.norm(np.log(rows[:, None, :3]) / _SPREADS - radios, axis=2)
        return int(np.count_nonzero(distances.argmin(axis=1) == self._borrowed))

    def _rows(self, kinds: NDArray[np.int64], factor: float) -> NDArray[np.float64]:
        rng, count = self._rng, len(kinds)
        spreads = [*_SPREADS, self._looseness, self._looseness]
        devices = self._kinds[kinds] * rng.lognormal(0, spreads, (count, 5))
        length, gap = (devices[:, 3:] * factor**self._directions).T[:, :, None]
        at_random = self._at_random[kinds, None]
        heard = np.where(at_random, rng.poisson(_WINDOW_S / gap, (count, WINDOWS)), np.ceil(_WINDOW_S / gap))
        some = np.maximum(heard, 1)
        lengths = length * rng.lognormal(0, 0.1 / np.sqrt(some)) * (heard > 0)
        gaps = gap * np.where(at_random, rng.gamma(some) / some, 1) * (heard > 0)
        windows = np.tile(np.hstack([lengths / devices[:, 2:3], lengths, gaps]), STRONGEST_LISTENERS)
        return np.hstack([devices[:, :3], windows * rng.lognormal(0, 0.02, windows.shape)])
