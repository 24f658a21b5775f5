"""Both profiles as scikit-learn outlier detectors.

These follow scikit-learn's signs: ``predict`` gives −1 for a rogue, and a higher score is more ordinary.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import check_random_state, validation

from gr_rogue.learning.training import PAPER_DIMENSION_SHARE, PAPER_GAMMA, PAPER_NU, train_model


class Detector(OutlierMixin, BaseEstimator):
    """An outlier detector, given how strange each row is and the `offset_` beyond which it is a rogue."""

    _allow_nan = True
    offset_: float

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """How ordinary each row is."""
        validation.check_is_fitted(self)
        return -self._strangeness(self._validated(X, reset=False))

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Negative for a rogue."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """+1 for a civilian and −1 for a rogue."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _strangeness(self, rows: NDArray) -> NDArray[np.float64]:
        raise NotImplementedError

    def _validated(self, X: ArrayLike, *, reset: bool) -> NDArray:
        finite = "allow-nan" if self._allow_nan else True
        # scikit-learn 1.6 renamed both the call and the tags.
        if hasattr(validation, "validate_data"):
            return validation.validate_data(self, X, reset=reset, ensure_all_finite=finite)
        return self._validate_data(X, reset=reset, force_all_finite=finite)

    def _more_tags(self) -> dict[str, bool]:
        return {"allow_nan": self._allow_nan}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allow_nan
        return tags


class _ModelDetector(Detector):
    def _train(self, X: ArrayLike, **options: Any) -> None:
        options |= self.get_params()
        state = options.pop("random_state")
        # A whole number means what --seed does, and no seed stays unpredictable.
        seed = check_random_state(state).randint(2**31) if isinstance(state, np.random.RandomState) else state
        rows = self._validated(X, reset=True)
        # scikit-learn has noted the names of a data frame's columns.
        self.model_ = train_model(
            rows, features=getattr(self, "feature_names_in_", None), seed=seed, **options
        )
        self.offset_ = -self.model_.threshold

    def _strangeness(self, rows: NDArray) -> NDArray[np.float64]:
        return self.model_.score(rows)


class RogueDetector(_ModelDetector):
    """The default profile. `gr_rogue.learning.training.train_model` explains the parameters.

    Attributes
    ----------
    model_ : Model
        What ``gr-rogue train`` would have made; ``model_.save(path)`` writes it.
    """

    def __init__(
        self, *, false_alarm_rate: float | None = None, dimension_share: float = 1.0, random_state: Any = None
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.dimension_share = dimension_share
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, *, emitters: NDArray | None = None) -> "RogueDetector":
        """Learn from rows that may be poisoned. `emitters` says whose each row is."""
        self._train(X, emitters=emitters)
        return self


class PaperDetector(_ModelDetector):
    """The paper's profile, with the same attributes. One candidate gives its unselected projection."""

    def __init__(
        self,
        *,
        nu: float = PAPER_NU,
        gamma: float = PAPER_GAMMA,
        dimension_share: float = PAPER_DIMENSION_SHARE,
        candidates: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.nu = nu
        self.gamma = gamma
        self.dimension_share = dimension_share
        self.candidates = candidates
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> "PaperDetector":
        """Learn from rows that may be poisoned."""
        self._train(X, profile="paper")
        return self
