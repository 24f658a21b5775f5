"""A trained model: what it says of rows, and which rows it can judge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_seconds
from gr_rogue.learning.descriptions import Habits
from gr_rogue.learning.model_file import read_record, write_record
from gr_rogue.learning.profiles import DefaultProfile, PaperProfile
from gr_rogue.learning.reasons import explain_default, explain_paper
from gr_rogue.records import FEATURES, PAPER_FEATURES, FeatureRow, Verdict

_LARGEST = 1e30


@dataclass(frozen=True, kw_only=True)
class Model:
    """Scores rows. A higher score is stranger, the reverse of scikit-learn.

    `gr_rogue.learning.training.train_model` makes one.
    """

    profile: DefaultProfile | PaperProfile
    columns: int
    #: The names of the columns; empty if the table gave none.
    features: tuple[str, ...]
    window_s: float | None
    #: There were too few emitters, or too few alike, for rarity to mean anything, so all were learned.
    small_site: bool = False
    #: All that the default profile was shown, and those of them that it left out as suspect.
    emitters: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)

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
        return 1.0 if isinstance(self.profile, DefaultProfile) else 0.0

    @property
    def far_threshold(self) -> float:
        """Above this, one row is proof enough. The paper's score gives no such measure."""
        return 1.5 if isinstance(self.profile, DefaultProfile) else math.inf

    def require_compatible(self, features: Sequence[str], window_s: float | None) -> None:
        """Raise `InputError` unless rows with these columns and this window can be judged."""
        if not self.features:
            raise InputError(
                "the model was trained on a table without names or physical units, not on these features"
            )
        if (
            not {tuple(features), self.features} <= {FEATURES, PAPER_FEATURES}
            and tuple(features) != self.features
        ):
            odd = next(
                (
                    name
                    for name in (*self.features, *features)
                    if (name in features) != (name in self.features)
                ),
                None,
            )
            cause = f"only one has {odd!r}" if odd else "their order differs"
            raise InputError(f"the model and these rows have other features: {cause}")
        self.require_window(window_s)

    def require_window(self, window_s: float | None) -> None:
        """Raise `InputError` if the model is known to have been trained with another window."""
        if window_s and self.window_s and not math.isclose(window_s, self.window_s):
            raise InputError(
                f"the model was trained on windows of {format_seconds(self.window_s)}, "
                f"but these rows have windows of {format_seconds(window_s)}"
            )

    def score(self, values: ArrayLike) -> NDArray[np.float64]:
        """Score rows of shape (n, columns), with NaN for what is not known."""
        return self.profile.score(self._fitted(values))

    def judge(self, rows: Sequence[FeatureRow]) -> list[Verdict]:
        """Give a verdict on each row, with a reason for each rogue."""
        if not rows:
            return []
        for window_s in {row.window_s for row in rows}:
            self.require_window(window_s)
        values = self._fitted([row.values for row in rows])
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
        """Say for each row, in the user's units, how it differs from the most similar known devices."""
        rows = self._fitted(values)
        if not len(rows):
            return []
        if isinstance(self.profile, PaperProfile):
            return explain_paper(self.profile, rows, self.features)
        return explain_default(self.profile, rows, self.features)

    def explain(self, values: ArrayLike) -> str:
        """The reason for one row."""
        return self.reasons(np.asarray(values)[None])[0]

    def nearest(self, values: ArrayLike, count: int) -> list[str]:
        """The baseline's emitters that are most like one row, nearest first. The paper's model keeps none."""
        if isinstance(self.profile, PaperProfile):
            return []
        exemplars = self.profile.exemplars
        measures = self.profile.description.describe(self._fitted(np.asarray(values)[None]))
        owners = exemplars.owners[exemplars.nearest(measures, 8 * count + 8)[0]]
        return [self.emitters[owner] for owner in dict.fromkeys(owners.tolist()) if owner >= 0][:count]

    def _fitted(self, values: ArrayLike) -> NDArray:
        """Rows of this model's width. Feature rows may come with or without the columns after the paper's."""
        rows = as_rows(values)
        width = rows.shape[1]
        if width == self.columns:
            return rows
        of_radio = isinstance(self.profile.description, Habits) or self.features[:1] == FEATURES[:1]
        if not of_radio or {width, self.columns} != {len(FEATURES), len(PAPER_FEATURES)}:
            raise InputError(f"the model takes rows of {self.columns} columns, but these have {width}")
        return np.hstack([rows, np.full((len(rows), len(FEATURES) - width), np.nan)])[:, : self.columns]

    def _check(self) -> None:
        """Raise `ValueError` unless the parts fit together."""
        self.profile.check(columns=self.columns, emitters=len(self.emitters))
        if len(self.features) not in (0, self.columns) or not np.isfinite(
            self.score(np.ones((1, self.columns)))
        ):
            raise ValueError("it gives no score")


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
