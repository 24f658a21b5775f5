"""A trained model: what it says of rows, and which rows it can judge."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import (
    MOST_COLUMNS,
    arranged,
    column_name,
    features_by_width,
    name_feature_rows,
    picked,
    places,
)
from gr_rogue.formats.units import format_seconds
from gr_rogue.learning.families.exemplars import ExemplarProfile
from gr_rogue.learning.families.habits import Habits
from gr_rogue.learning.families.profile import FamilyProfile
from gr_rogue.learning.model_file import read_record, write_record
from gr_rogue.learning.paper.profile import PaperProfile
from gr_rogue.records import FEATURES, Family, FeatureRow, Verdict

_LARGEST = 1e30


@dataclass(frozen=True, kw_only=True)
class Model:
    """Scores rows. A higher score is stranger, the reverse of scikit-learn.

    `gr_rogue.learning.training.train_model` makes one.
    """

    profile: FamilyProfile | PaperProfile | ExemplarProfile
    columns: int
    #: The names of the columns; empty if the table gave none.
    features: tuple[str, ...]
    window_s: float | None
    #: All that the default profile was shown.
    emitters: list[str] = field(default_factory=list)
    #: If it was trained on a site, what else that showed, as JSON for `gr_rogue.judging` to read.
    customs: str = "{}"

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Read a model file, or raise `InputError` if it is not a sound one."""
        return read_record(path, cls, check=cls._check)

    def save(self, path: Path | str) -> None:
        """Write the model atomically, for its owner's eyes only: the projection is a secret."""
        write_record(path, self)

    @property
    def threshold(self) -> float:
        """A row that scores above this is a rogue: 1 for the default profile, 0 for the paper's."""
        return 0.0 if isinstance(self.profile, PaperProfile) else 1.0

    @property
    def far_threshold(self) -> float:
        """Above this, one row is proof enough. The paper's score gives no such measure."""
        return math.inf if isinstance(self.profile, PaperProfile) else 1.5

    @property
    def families(self) -> list[Family]:
        """The default profile's. The paper's has none, and nor has a model from release 0.1.0."""
        return self.profile.families if isinstance(self.profile, FamilyProfile) else []

    @cached_property
    def family_of(self) -> dict[str, str]:
        """The id of each emitter's family."""
        kin = self.profile.kin.tolist() if isinstance(self.profile, FamilyProfile) else []
        return {
            name: self.families[place].id
            for name, place in zip(self.emitters, kin, strict=False)
            if place >= 0
        }

    @property
    def set_aside(self) -> list[str]:
        """The emitters that it was shown and did not learn."""
        if isinstance(self.profile, FamilyProfile):
            return [self.emitters[number] for number in np.flatnonzero(~self.profile.is_learned())]
        return self.profile.set_aside if isinstance(self.profile, ExemplarProfile) else []

    def deciding(self, decisions: Mapping[str, bool]) -> "Model":
        """The same model, with the families of some ids trusted (true) or not (false)."""
        if not isinstance(self.profile, FamilyProfile) or not decisions:
            return self
        return replace(self, profile=self.profile.deciding(decisions))

    def expects_newcomers(self, family: Family | None) -> bool:
        """Whether emitters that were not learned are ordinary in one family, or without one, in any."""
        if isinstance(self.profile, FamilyProfile):
            return any(it.is_crowd and it.trusted for it in ([family] if family else self.families))
        return isinstance(self.profile, PaperProfile) or not self.profile.small_site

    def require_compatible(self, features: Sequence[str], window_s: float | None) -> None:
        """Raise `InputError` unless rows with these columns and this window can be scored as they are."""
        if not self.features:
            raise InputError(
                "the model was trained on a table without names or physical units, not on these features"
            )
        self.arrange(np.empty((0, len(features))), features)
        taken = self.features if len(features) == self.columns else features_by_width(len(features))
        if list(map(column_name, features)) != list(map(column_name, taken)):
            odd = [name for name in features if name not in (*self.features, *taken)]
            raise _mismatch(f"only one has {odd[0]!r}" if odd else "their order differs")
        self.require_window(window_s)

    def require_window(self, window_s: float | None) -> None:
        """Raise `InputError` if the model is known to have been trained with another window."""
        if window_s and self.window_s and not math.isclose(window_s, self.window_s):
            raise InputError(
                f"the model was trained on windows of {format_seconds(self.window_s)}, "
                f"but these rows have windows of {format_seconds(window_s)}"
            )

    def arrange(self, values: ArrayLike, features: Sequence[str] | None) -> NDArray:
        """Match the columns of rows to those that the model was trained on, by name if both have names.

        Of feature rows, a column that the model never saw is dropped, and one that they lack is unknown.
        """
        rows = as_rows(values)
        if features and self._features and (self.features or name_feature_rows(features)):
            try:
                return arranged(rows, features, self._features)
            except InputError as error:
                raise _mismatch(str(error)) from None
        if features and len(features) != self.columns:
            raise self._other_width(len(features))
        return self._fitted(rows)

    def score(self, values: ArrayLike) -> NDArray[np.float64]:
        """Score rows of shape (n, columns), with NaN for what is not known."""
        return self.profile.score(self._fitted(values))

    def place(self, values: ArrayLike) -> tuple[NDArray[np.float64], list[Family | None]]:
        """Each row's score, and the family that it fits: a trusted one, or else a held one, or none."""
        rows = self._fitted(values)
        if isinstance(self.profile, FamilyProfile):
            return self.profile.place(rows)
        return self.profile.score(rows), [None] * len(rows)

    def judge(self, rows: Sequence[FeatureRow]) -> list[Verdict]:
        """Give a verdict on each row, with a reason for each rogue."""
        if not rows:
            return []
        for window_s in {row.window_s for row in rows}:
            self.require_window(window_s)
        values = self._of_feature_rows(as_rows([row.values for row in rows]))
        scores = self.profile.score(values)
        rogue = scores > self.threshold
        reasons = iter(self.reasons(values[rogue]))
        return [
            Verdict(
                emitter=row.emitter,
                time=row.time,
                score=score,
                rogue=flag,
                reason=next(reasons) if flag else "",
            )
            for row, score, flag in zip(rows, scores.tolist(), rogue.tolist(), strict=True)
        ]

    def reasons(self, values: ArrayLike) -> list[str]:
        """Say for each row, in the user's units, how it differs from the nearest trusted family."""
        rows = self._fitted(values)
        return self.profile.explain(rows, self.features) if len(rows) else []

    def explain(self, values: ArrayLike) -> str:
        """The reason for one row."""
        return self.reasons(np.asarray(values)[None])[0]

    def nearest(self, values: ArrayLike, count: int) -> list[str]:
        """The baseline's emitters that are most like one row, nearest first. The paper's model keeps none."""
        row = self._fitted(np.asarray(values)[None])[0]
        return [self.emitters[number] for number in self.profile.nearest(row, count)]

    @cached_property
    def _features(self) -> tuple[str, ...]:
        """The names of the columns, which feature rows have even if their table gave none."""
        is_of_radio = isinstance(self.profile.description, Habits)
        return self.features or (features_by_width(self.columns) if is_of_radio else ())

    @cached_property
    def _places(self) -> NDArray[np.int64] | None:
        """Where the model's columns stand among `FEATURES`, if it is a model of feature rows."""
        return places(FEATURES, self._features) if name_feature_rows(self._features) else None

    def _fitted(self, values: ArrayLike) -> NDArray:
        """Rows with the model's columns. Those of another width may be feature rows of any release."""
        rows = as_rows(values)
        return rows if rows.shape[1] == self.columns else self._of_feature_rows(rows)

    def _of_feature_rows(self, rows: NDArray) -> NDArray:
        width = rows.shape[1]
        if width == self.columns and (self._places is None or self._features == FEATURES[:width]):
            return rows
        if self._places is None or not features_by_width(width):
            raise self._other_width(width)
        return picked(rows, np.where(self._places < width, self._places, -1))

    def _other_width(self, width: int) -> InputError:
        return InputError(f"the model takes rows of {self.columns} columns, but these have {width}")

    def _check(self) -> None:
        """Raise `ValueError` unless the parts fit together."""
        self.profile.check(len(self.emitters))
        if not 0 < self.columns <= MOST_COLUMNS:
            raise ValueError("no table has so many columns")
        if len(self.features) not in (0, self.columns) or not np.isfinite(
            self.score(np.ones((1, self.columns)))
        ):
            raise ValueError("it gives no score")


def _mismatch(cause: str) -> InputError:
    return InputError(f"the model and these rows have other features: {cause}")


def as_rows(values: ArrayLike) -> NDArray:
    """A table of real numbers, not copied if it is one. Infinity is as good as unknown, and becomes NaN."""
    rows = np.asarray(values)
    if rows.ndim != 2 or rows.dtype.kind not in "fiub":
        raise InputError(f"rows must be a table of numbers, got shape {rows.shape} of {rows.dtype}")
    if rows.dtype.kind != "f" or rows.itemsize < 4:
        rows = rows.astype(np.float32 if rows.itemsize <= 2 else np.float64)
    if rows.size and (
        np.fmax.reduce(rows, axis=None) > _LARGEST or np.fmin.reduce(rows, axis=None) < -_LARGEST
    ):
        return np.where(np.isinf(rows), np.nan, rows.clip(-_LARGEST, _LARGEST))
    return rows
