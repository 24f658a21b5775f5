"""Numbers for the names in reports, since compiled code cannot hold text."""

from collections.abc import Iterable, Sequence

from msgspec import Struct


class Vocabulary(Struct):
    """Numbers names from zero in order of appearance. No name at all is -1."""

    names: list[str | None] = []
    _numbers: dict[str, int] = {}
    _free: list[int] = []

    def encode(self, names: Sequence[str | None]) -> list[int]:
        """Return the number of each name, giving new ones as needed."""
        numbers = self._numbers
        for name in dict.fromkeys(names):
            if name is not None and name not in numbers:
                if not self._free:
                    self._free.append(len(self.names))
                    self.names.append(None)
                numbers[name] = self._free.pop()
                self.names[numbers[name]] = name
        return [numbers.get(name, -1) for name in names]  # type: ignore[arg-type]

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
