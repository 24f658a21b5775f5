"""Trains a model of either profile from a table."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.columns import MOST_COLUMNS, WIDE, name_feature_rows
from gr_rogue.learning.families.descriptions import Columns, Description, Shape
from gr_rogue.learning.families.fitting import DIMENSION
from gr_rogue.learning.families.habits import Habits, feature_columns
from gr_rogue.learning.families.lineage import Lineage
from gr_rogue.learning.families.training import Roll, train_families
from gr_rogue.learning.model import Model, as_rows
from gr_rogue.learning.paper.profile import Scaled, train_paper

#: The paper's parameters, and the dimension at its game's equilibrium.
PAPER_NU, PAPER_GAMMA, PAPER_DIMENSION_SHARE = 0.13, 0.009, 0.4


def train_model(
    values: ArrayLike,
    *,
    emitters: Sequence[str] | NDArray | None = None,
    trusted: Iterable[str] = (),
    lineage: Lineage | None = None,
    features: Sequence[str] | None = None,
    window_s: float | None = None,
    profile: str = "default",
    false_alarm_rate: float | None = None,
    dimension_share: float | None = None,
    candidates: int | None = None,
    nu: float = PAPER_NU,
    gamma: float = PAPER_GAMMA,
    seed: int | np.random.Generator | None = None,
) -> Model:
    """Learn what is ordinary from rows that may be poisoned.

    Parameters
    ----------
    values : array of shape (rows, columns)
        Feature rows, images or any other numbers, with NaN for what is not known.
    emitters : sequence of str, optional
        Whose each row is. Without it each row is an emitter, named ``row 1`` and so on.
    trusted : iterable of str
        Emitters that the default profile never holds. `Model.deciding` trusts whole families.
    lineage : Lineage, optional
        The families of earlier models, whose ids are to last.
    features : sequence of str, optional
        The names of the columns, which tell feature rows from other tables. Without them the width does.
    window_s : float, optional
        The window with which feature rows were made. The model refuses rows made with another.
    profile : {"default", "paper"}
    false_alarm_rate : float, optional
        Default profile: the share of harmless emitters that may ever be flagged; 0.002, or 0.06 of images.
    dimension_share : float, optional
        The number of random features, as a share of 1,024 for the default profile (all of them) and of
        the columns for the paper's (0.4).
    candidates, nu, gamma
        Paper profile: N of Algorithm 1 (up to 1,000), and the SVM's and the kernel's parameter.
    seed : int, optional
        Without it the projection is unpredictable, as the paper's defence requires.
    """
    rows = as_rows(values)
    if not rows.size or np.isnan(np.fmax.reduce(rows, axis=None)):
        raise InputError("there are no values to learn from")
    if rows.shape[1] > MOST_COLUMNS:
        raise InputError(f"the table has {rows.shape[1]:,} columns, and the limit is {MOST_COLUMNS:,}")
    for name, given, needed in (("emitters", emitters, len(rows)), ("features", features, rows.shape[1])):
        if given is not None and len(given) != needed:
            raise InputError(f"{name} must have {needed} names, got {len(given)}")
    for name, share in (
        ("false_alarm_rate", false_alarm_rate),
        ("dimension_share", dimension_share),
        ("nu", nu),
    ):
        if share is not None and not 0 < share <= 1:
            raise InputError(f"{name} must be above 0 and at most 1, got {share:g}")
    features = () if features is None else tuple(map(str, features))
    of_radio = feature_columns(rows, features)
    # Feature rows that came without our names get them only if they are in hertz and seconds.
    in_hertz = bool(of_radio) and (name_feature_rows(features) or bool((np.abs(rows[:, 0]) > 1e5).any()))
    features = of_radio if in_hertz and (not features or name_feature_rows(features)) else features
    rng = np.random.default_rng(seed)

    if profile == "paper":
        if false_alarm_rate is not None:
            raise InputError("the paper's model has no false-alarm rate: its boundary leaves out a share ν")
        share = dimension_share or PAPER_DIMENSION_SHARE
        paper = train_paper(rows, Scaled.fit(rows, of_radio), share, candidates, nu, gamma, rng)
        return Model(profile=paper, columns=rows.shape[1], features=features, window_s=window_s)
    if profile != "default":
        raise InputError(f"profile must be default or paper, got {profile!r}")

    names, owners = _number_emitters(emitters, len(rows))
    families = train_families(
        Habits.fit(rows, of_radio, in_hertz=in_hertz) if of_radio else _describe_other(rows, rng),
        rows,
        Roll(names=names, owners=owners, approved=set(trusted), lineage=lineage or Lineage()),
        features=features,
        false_alarm_rate=false_alarm_rate,
        dimension=max(64, round(DIMENSION * (dimension_share or 1))),
        rng=rng,
    )
    return Model(
        profile=families, columns=rows.shape[1], features=features, window_s=window_s, emitters=names
    )


def _describe_other(rows: NDArray, rng: np.random.Generator) -> Description:
    return Shape.fit(rows, rng) if rows.shape[1] >= WIDE else Columns.fit(rows)


def _number_emitters(
    emitters: Sequence[str] | NDArray | None, count: int
) -> tuple[list[str], NDArray[np.int64]]:
    if emitters is None:
        return [f"row {number}" for number in range(1, count + 1)], np.arange(count)
    numbers: dict[str, int] = {}
    owners = np.array([numbers.setdefault(str(name), len(numbers)) for name in emitters])
    return list(numbers), owners
