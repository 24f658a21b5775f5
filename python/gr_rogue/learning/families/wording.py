"""Says in the user's units what a family is like, and how a row differs from it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from gr_rogue.formats.columns import name_of_column
from gr_rogue.learning.families.descriptions import Columns, Description
from gr_rogue.learning.families.habits import Habits
from gr_rogue.learning.families.measures import Floats

_MOST_CLAUSES = 3
#: Departures below this many spreads are not worth a clause.
_NOTABLE = 1.5
_MOST_COLUMNS_TOLD = 4
#: Gaps that vary by more than this share follow no schedule.
_IRREGULAR = 0.4
_plain = "{:.3g}".format

#: The start of a clause about one quantity, and how to write its values.
_Phrase = tuple[str, Callable[[float], str]]
_SHAPE: dict[str, _Phrase] = {
    "distance": ("its distance from the mean row is", _plain),
    "share_outside": ("its share outside the usual patterns is", "{:.0%}".format),
    "peak": ("its largest difference from the mean row is", _plain),
}


class Wording:
    """The words for the quantities of one description."""

    def __init__(self, description: Description, features: Sequence[str]) -> None:
        self._description = description
        self._phrases: list[_Phrase]
        self._is_physical = isinstance(description, Habits) and "carrier_hz" in features
        if isinstance(description, Habits):
            self._names = [quantity.name for quantity in description.quantities]
            self._phrases = [
                (it.wording or f"its {it.name} is", it.write if self._is_physical else _plain)
                for it in description.quantities
            ]
        elif isinstance(description, Columns):
            self._names = [name_of_column(features, at) for at in range(len(description.knees))]
            self._phrases = [(f"{name} is", "{:.4g}".format) for name in self._names]
        else:
            self._names, self._phrases = list(_SHAPE), [_SHAPE[name] for name in _SHAPE]

    def typical(self, center: Floats) -> dict[str, float]:
        """A family's known values in the user's units, by name."""
        values = zip(self._names, self._restore(center[None])[0], strict=True)
        return {name: float(f"{value:.7g}") for name, value in values if math.isfinite(value)}

    def describe(self, center: Floats) -> str:
        """``FSK at 433.92 MHz, 20 kHz wide, 4.8 kbit/s; bursts of 100 ms every 60 s``."""
        typical = self.typical(center)
        written = {
            name: write(typical[name])
            for name, (_, write) in zip(self._names, self._phrases, strict=True)
            if name in typical
        }
        if not self._is_physical:
            telling = (
                np.argsort(-np.abs(center), kind="stable")
                if isinstance(self._description, Columns)
                else range(len(center))
            )
            names = [self._names[at] for at in telling if self._names[at] in written][:_MOST_COLUMNS_TOLD]
            return ", ".join(f"{name} {written[name]}" for name in names)

        def say(separator: str, **forms: str) -> str:
            return separator.join(
                form.format(written[name]) for name, form in forms.items() if name in written
            )

        radio = [
            say(" ", modulation="{}", carrier_hz="at {}"),
            say(", ", bandwidth_hz="{} wide", bitrate="{}"),
        ]
        every = "about every {}, irregularly" if typical.get("gap_spread", 0) > _IRREGULAR else "every {}"
        habits = say(" ", duration_s="bursts of {}", gap_s=every)
        habits = habits or ("always on" if typical.get("duty_cycle") == 1 else "")
        return "; ".join(filter(None, [", ".join(filter(None, radio)), habits]))

    def contrast(
        self,
        values: Floats,
        departures: Floats,
        *,
        nearest: Floats,
        titles: tuple[str, str],
        span: tuple[Floats, Floats] | None = None,
    ) -> list[str]:
        """Name each row's largest departures from others, who have the first title and then the second.

        A value stands beside the others' `span` only if it lies outside that. Within it, as between two
        modes, it stands beside the `nearest` of them.
        """
        own, near, sizes = self._restore(values), self._restore(nearest), np.abs(departures)
        low, high = self._restore(np.array(span)) if span else [[math.nan] * values.shape[1]] * 2
        largest = np.argsort(-sizes, axis=1, kind="stable")[:, :_MOST_CLAUSES].tolist()
        notable = (sizes >= np.maximum(sizes.max(axis=1, keepdims=True) / 3, _NOTABLE)).tolist()
        is_category = self._description.limits.is_category.tolist()

        def reason(row: int) -> str:
            clauses: list[str] = []
            for at in (at for at in largest[row] if notable[row][at]):
                start, write = self._phrases[at]
                value, theirs = write(own[row][at]), write(near[row][at])
                if not is_category[at] and (own[row][at] < low[at] or own[row][at] > high[at]):
                    ends = write(low[at]), write(high[at])
                    theirs = theirs if value in ends else _span(*ends)
                if value != theirs:
                    start = start[0].upper() + start[1:] if clauses else start
                    clauses.append(f"{start} {value}; {titles[bool(clauses)]}: {theirs}")
            return ". ".join(clauses) or f"no one quantity sets it apart from {titles[0]}"

        return list(map(reason, range(len(values))))

    def _restore(self, values: Floats) -> list[list[float]]:
        return self._description.restore(values.astype(np.float64)).tolist()


def _span(first: str, last: str) -> str:
    """``95 to 110 ms``, with the unit once if the ends share it."""
    if first == last:
        return first
    number, _, unit = first.partition(" ")
    return f"{number if last.endswith(' ' + unit) else first} to {last}"
