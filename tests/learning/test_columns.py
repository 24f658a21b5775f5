"""Models find their columns by name, and follow the declarations of the quantities."""

import re
from dataclasses import replace

import numpy as np
import pytest

from gr_rogue.errors import InputError
from gr_rogue.formats.tables import Table
from gr_rogue.learning.estimators import RogueDetector
from gr_rogue.learning.model import Model
from gr_rogue.learning.paper.attack import LEARNER_ACTIONS, attack_table
from gr_rogue.learning.training import train_model
from gr_rogue.quantities import QUANTITIES, Tolerance
from gr_rogue.records import FEATURES, PAPER_FEATURES, FeatureRow
from gr_rogue.reproduction.population import Population

PROFILES = pytest.mark.parametrize("profile", ["default", "paper"])


def train(rows, features, profile="default"):
    return train_model(rows, features=features, profile=profile, candidates=2, seed=0)


@pytest.fixture
def rows():
    town = Population(4)
    paper = np.vstack([town.civilians(200), town.rogues(3, factor=3)])
    further = np.random.default_rng(0).uniform(1, 2, (203, len(FEATURES) - 111))
    return np.where(np.isin(FEATURES, "modulation"), 2, np.hstack([paper, further]))


@PROFILES
@pytest.mark.parametrize("width", [111, 114])
def test_a_table_with_other_names_is_judged_by_every_column_whatever_its_width(profile, width):
    rows = np.random.default_rng(0).normal(10, 1, (300, width))
    model = train(rows, [f"gene{n}" for n in range(width)], profile)
    outliers = np.where(np.eye(width), 1e6, rows[:width])
    assert (model.score(outliers) > model.threshold).all()
    assert model.explain(outliers[-1]).startswith(f"gene{width - 1} is 1e+06")
    with pytest.raises(InputError, match="columns, but these have"):
        model.score(np.ones((1, 111 + 114 - width)))


@PROFILES
def test_order_letter_case_and_strange_columns_change_nothing(rows, profile, tmp_path):
    order = np.random.default_rng(0).permutation(len(FEATURES) + 1)
    names = [(*FEATURES, "colour")[column].upper() for column in order]
    shuffled = np.column_stack([rows, -np.arange(len(rows))])[:, order]
    usual = train(rows, FEATURES, profile)
    train(shuffled, names, profile).save(tmp_path / "model.npz")
    other = Model.load(tmp_path / "model.npz")
    for scores in (other.score(shuffled), other.score(rows), usual.score(usual.arrange(shuffled, names))):
        np.testing.assert_allclose(scores, usual.score(rows), atol=1e-5)
    assert other.reasons(shuffled[-3:]) == usual.reasons(rows[-3:])


def test_rows_are_never_taken_in_the_wrong_order(rows):
    model = train(rows[:, ::-1], FEATURES[::-1])
    with pytest.raises(InputError, match="order differs"):
        model.require_compatible(FEATURES, None)
    row = FeatureRow(emitter="x", time=0, first_seen=0, window_s=300, values=rows[0])
    assert model.judge([row])[0].score == model.score(rows[:1, ::-1])[0]


def test_a_column_that_the_model_or_the_rows_lack_is_unknown(rows):
    names = [*PAPER_FEATURES, "gap_spread"]
    without = np.where(np.isin(FEATURES, names), rows, np.nan)
    fewer = rows[:, np.isin(FEATURES, names)]
    whole = train(rows, FEATURES)
    np.testing.assert_array_equal(whole.score(whole.arrange(fewer, names)), whole.score(without))
    np.testing.assert_array_equal(train(fewer, names).score(rows), train(without, FEATURES).score(without))


def test_the_game_attacks_by_name(rows, monkeypatch):
    monkeypatch.setitem(LEARNER_ACTIONS, "default", ("false_alarm_rate", (0.002,)))
    monkeypatch.setattr("gr_rogue.learning.paper.attack.RETRAININGS", 1)

    def payoffs(table):
        return attack_table(table, profile="default", runs=1, rng=np.random.default_rng(0)).game.runs

    np.testing.assert_array_equal(
        payoffs(Table(rows[:90, ::-1], FEATURES[::-1])), payoffs(Table(rows[:90], FEATURES))
    )


def test_an_estimator_goes_by_the_names_of_a_data_frame(rows, monkeypatch):
    def note_names(self, X, *, reset):
        self.feature_names_in_ = np.array([f"gene{n}" for n in range(X.shape[1])], object)
        return X

    monkeypatch.setattr(RogueDetector, "_validated", note_names)
    assert RogueDetector(random_state=0).fit(rows).model_.explain(rows[-1]).startswith("gene")


@pytest.mark.parametrize(("scale", "odd"), [("log", 9600), ("linear", -7)])
def test_a_newly_declared_quantity_is_judged_and_older_models_are_as_they_were(rows, tmp_path, scale, odd):
    train(rows, FEATURES).save(tmp_path / "older.npz")
    before = Model.load(tmp_path / "older.npz").score(rows)
    tolerance = Tolerance(least=0.05, own=0.1, scatter=(0.1, 0.1))
    declared = replace(QUANTITIES["symbol_rate"], name="shift", scale=scale, wording="it shifts by")
    grown, wider = (*FEATURES, "shift"), np.column_stack([rows, np.full(len(rows), 1200)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(QUANTITIES, "shift", replace(declared, tolerance=tolerance))
        patch.setattr("gr_rogue.learning.families.habits._FURTHER", grown[114:])
        for module in ("formats.columns", "learning.model"):
            patch.setattr(f"gr_rogue.{module}.FEATURES", grown)
        older = Model.load(tmp_path / "older.npz")
        older.require_compatible(grown, None)
        np.testing.assert_array_equal(older.score(wider), before)
        newer = train(wider, grown)
        newer.save(tmp_path / "newer.npz")
        stranger = np.append(rows[0], odd)
        assert max(newer.score(wider[:1]), newer.score(rows[:1])) < newer.threshold < newer.score([stranger])
        assert re.fullmatch(
            f"it shifts by {declared.write(odd)}; the nearest family, F.: 1.2 kBd", newer.explain(stranger)
        )
    with pytest.raises(InputError, match="it judges 'shift': use it with a newer"):
        Model.load(tmp_path / "newer.npz")


def test_a_paper_model_too_large_to_open_is_not_trained():
    with pytest.raises(InputError, match="20,000 columns would exceed 512 MiB"):
        train(np.ones((2, 20_000)), None, "paper")
