"""Numbers for the names in reports, since compiled code cannot hold text."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray


class Vocabulary(Struct):
    """Numbers names from zero in order of appearance. No name at all is -1."""

    names: list[str | None] = []
    _numbers: dict[str, int] = {}
    _free: list[int] = []

    def encode(self, names: Sequence[str | None]) -> NDArray[np.int64]:
        """Return the number of each name, giving new ones as needed."""
        numbers = {name: self._enter(name) for name in dict.fromkeys(names)}
        if len(numbers) == 1:
            return np.full(len(names), numbers[names[0]])
        return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))

    def _enter(self, name: str | None) -> int:
        if name is None:
            return -1
        if name not in self._numbers:
            if not self._free:
                self._free.append(len(self.names))
                self.names.append(None)
            self._numbers[name] = self._free.pop()
            self.names[self._numbers[name]] = name
        return self._numbers[name]

    def find(self, name: str) -> int:
        """Return the number of a name, or -1 if it has none."""
        return self._numbers.get(name, -1)

    def name(self, number: int) -> str | None:
        """Return the name that has this number."""
        return self.names[number] if number >= 0 else None

    def is_crowded(self, most: int) -> bool:
        """Tell whether there are more names than `most`."""
        return len(self._numbers) > most

    def keep_only(self, numbers: Iterable[int]) -> None:
        """Forget every other name, so that a stream of new ones cannot fill the memory."""
        for number in sorted(set(self._numbers.values()).difference(numbers)):
            del self._numbers[self.names[number] or ""]
            self.names[number] = None
            self._free.append(number)


class Names(Struct):
    """The vocabularies of a site."""

    listeners: Vocabulary
    identities: Vocabulary
    modulations: Vocabulary
    #: The ids that were chosen for tracks, by their numbers.
    labels: dict[int, str] = {}
    #: What a decoder first called the type of each identity, by its number.
    models: dict[int, str] = {}
