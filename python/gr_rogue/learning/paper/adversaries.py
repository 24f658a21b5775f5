"""Attackers who adapt, which the paper leaves to future work.

Both borrow the radio of a host family, and want to send as much more than it as they can, by longer bursts
and shorter gaps. They know the method and the civilians, and so can train stand-ins for the real model. Only
its projection is secret.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.formats.columns import places
from gr_rogue.learning.families.habits import window_columns
from gr_rogue.learning.statistics import known_median
from gr_rogue.learning.training import train_model

#: Says which rows are rogues.
Flagger = Callable[[NDArray], NDArray[np.bool_]]
#: Trains on the civilians and on these further rows, one an emitter, with a new secret each time.
Trainer = Callable[[NDArray], Flagger]

MOST_GAIN = 64.0
_GAINS = np.geomspace(1, MOST_GAIN, 121)
#: The shares of a gain, on a scale of logarithms, that come from longer bursts and not from shorter gaps.
_BLENDS = np.linspace(0, 1, 5)
_COVERS = 8
#: A drifter tries these shares of the longest step that would pass, until one would also be learned.
_STRIDES = (1.0, 0.5, 0.25)


class Haul(NamedTuple):
    """What an attack gets away with."""

    #: How many times as much as its host it tries to send.
    tried: float
    #: The share of its rows that the real model passes.
    passed: float

    @property
    def gain(self) -> float:
        """How many times as much as its host it sends unflagged, if a flagged row gains nothing."""
        return 1 + self.passed * (self.tried - 1)


def change_habits(rows: NDArray, features: tuple[str, ...], bursts: NDArray, gaps: NDArray) -> NDArray:
    """Stretch the bursts and the gaps of feature rows by factors: one for all rows, or one for each."""
    changed = rows.astype(np.float64)
    for names, factors in (
        (window_columns("duration_s") + window_columns("length_bits"), bursts),
        (window_columns("gap_s"), gaps),
        (["duty_cycle"], bursts / gaps),
    ):
        columns = places(features, names)
        changed[:, columns[columns >= 0]] *= np.reshape(factors, (-1, 1))
    return changed


@dataclass(frozen=True)
class Impostor:
    """Copies a few typical rows of its host, and changes their habits."""

    covers: NDArray
    features: tuple[str, ...]

    @classmethod
    def among(cls, civilians: NDArray, features: tuple[str, ...], rng: np.random.Generator) -> "Impostor":
        """Take for host the trusted family of a random civilian."""
        model = train_model(civilians, features=features, seed=rng)
        fitted = model.place(civilians)[1]
        ids = np.array([family.id if family and family.trusted else "" for family in fitted])
        rows = civilians[ids == rng.choice(ids[ids != ""] if any(ids) else ids)]
        habits = np.column_stack(
            [
                known_median(np.log(np.where(cells > 0, cells, np.nan)).T)
                for name in ("duration_s", "gap_s")
                for cells in [rows[:, places(features, window_columns(name))]]
            ]
        )
        oddness = np.nansum(np.abs(habits - known_median(habits)), axis=1)
        return cls(rows[np.argsort(oddness)[:_COVERS]], features)

    def rows(self, stretch: NDArray, count: int = _COVERS) -> NDArray:
        """Its rows, given the logarithms of how much longer its bursts are and how much shorter its gaps."""
        covers = self.covers[np.arange(count) % len(self.covers)]
        return change_habits(covers, self.features, np.exp(stretch[0]), np.exp(-stretch[1]))

    def boldest(self, flag: Flagger) -> NDArray:
        """The stretch that carries most data while none of its rows is flagged."""
        stretches = (np.log(_GAINS)[:, None, None] * np.column_stack([_BLENDS, 1 - _BLENDS])).reshape(-1, 2)
        bursts, gaps = np.exp(stretches * [1, -1]).repeat(len(self.covers), axis=0).T
        rows = change_habits(np.tile(self.covers, (len(stretches), 1)), self.features, bursts, gaps)
        passing = np.flatnonzero(~flag(rows).reshape(len(stretches), -1).any(axis=1))
        return stretches[passing[-1] if len(passing) else 0]

    def haul(self, stretch: NDArray, real: Flagger) -> Haul:
        return Haul(float(np.exp(stretch.sum())), float(1 - real(self.rows(stretch)).mean()))

    def mimic(self, stand_in: Flagger, real: Flagger) -> Haul:
        """Come after the training, with the boldest habits that a stand-in passes."""
        return self.haul(self.boldest(stand_in), real)

    def drift(self, train: Trainer, *, members: int, retrainings: int) -> tuple[Haul, Flagger]:
        """Be learned as ordinary members, and move on before each retraining. Return the last model too.

        As at a site, the retraining does not learn a row that the model before it flagged.
        """
        stretch = np.zeros(2)
        learned = self.rows(stretch, members)
        stand_in, real = train(learned), train(learned)
        for _ in range(retrainings):
            step = self.boldest(stand_in) - stretch
            for stride in _STRIDES:
                rows = self.rows(stretch + stride * step, members)
                if not (rehearsal := train(rows))(rows).any():
                    stretch, stand_in = stretch + stride * step, rehearsal
                    learned = np.where(real(rows)[:, None], learned, rows)
                    break
            real = train(learned)
        return self.mimic(stand_in, real), real
