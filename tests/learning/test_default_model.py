"""The default model on populations whose rogues are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import make_blobs

from feature_rows import flagged, row
from gr_rogue.errors import InputError
from gr_rogue.learning.model import Model
from gr_rogue.learning.training import train_model
from gr_rogue.records import FEATURES, FeatureRow
from gr_rogue.reproduction.datasets import find_datasets
from gr_rogue.reproduction.population import Population


@pytest.fixture(scope="module")
def street():
    """Sixty devices of one kind, whose bursts last from 95 to 110 ms."""
    rows = [row(duration_s=duration_s) for duration_s in np.linspace(0.095, 0.11, 60)]
    return train_model(rows, emitters=[f"E{n}" for n in range(60)], features=FEATURES, window_s=300, seed=0)


@pytest.mark.parametrize("looseness", [0.03, 0.1, 0.2])
def test_poison_is_set_aside_and_its_like_are_flagged(looseness):
    rates = []
    for seed in range(100, 105):
        town = Population(seed, looseness=looseness)
        model = train_model(np.vstack([town.rogues(30, factor=2.7), town.civilians(570)]), seed=seed)
        found = len(set(model.set_aside) & {f"row {n}" for n in range(1, 31)}) / 30
        late, harmless = town.rogues(100, factor=2.7), town.civilians(400)
        rates.append((found, flagged(model, late).mean(), flagged(model, harmless).mean()))
    found, recall, false_alarms = np.mean(rates, axis=0)
    assert min(found, recall) >= 0.9
    assert false_alarms <= 0.02


def test_false_alarms_follow_the_rate_asked():
    town = Population(5, looseness=0.2)
    model = train_model(town.civilians(1500), false_alarm_rate=0.1, seed=0)
    assert flagged(model, town.civilians(2000)).mean() == pytest.approx(0.1, abs=0.04)


def test_a_talkative_rogue_has_one_vote_and_an_approved_one_is_let_in():
    town = Population(3)
    rogue = town.rogues(1, factor=3)
    rows = np.vstack([town.civilians(300), rogue.repeat(1000, axis=0)])
    emitters = [*map(str, range(300)), *["talker"] * 1000]
    wary = train_model(rows, emitters=emitters, seed=0)
    trusting = train_model(rows, emitters=emitters, trusted=["talker"], seed=0)
    assert "talker" in wary.set_aside and flagged(wary, rogue).all()
    assert "talker" not in trusting.set_aside and not flagged(trusting, rogue).any()


def test_a_kind_spread_over_channels_is_not_taken_for_poison():
    rows = [row(carrier_hz=902.3e6 + 2e5 * (n % 8), gap_s=30) for n in range(40)] + [row()] * 160
    assert train_model(rows, seed=0).set_aside == []


@given(unknown=arrays(bool, len(FEATURES)), blank=st.sampled_from([np.nan, np.inf]))
def test_what_is_unknown_never_looks_suspicious(street, unknown, blank):
    assert not flagged(street, [np.where(unknown, blank, row())]).any()


def test_zero_stands_for_an_empty_window_as_nan_does(street):
    assert street.score([np.nan_to_num(row(windows=2))]) == street.score([row(windows=2)])


def test_a_few_gaps_prove_less_than_many(street):
    early, late = row(gap_s=130, transmissions=3, windows=1), row(gap_s=130, transmissions=28)
    assert flagged(street, [early, late]).tolist() == [False, True]
    assert flagged(street, [row(duration_s=0.3, transmissions=3, windows=1)]).all()


def test_scores_keep_rising_far_outside_the_boundary(street):
    scores = street.score([row(duration_s=0.1 * factor) for factor in (1, 1.5, 3, 10, 1e3, 1e20)])
    assert (np.diff(scores) > 0).all()
    assert scores[2] > street.far_threshold


def test_verdicts_give_reasons_in_the_users_units(street):
    rows = [
        FeatureRow(emitter="x", time=1, first_seen=0, window_s=300, values=row(duration_s=d))
        for d in (0.1, 0.31)
    ]
    civilian, rogue = street.judge(rows)
    assert (civilian.rogue, civilian.reason, rogue.rogue) == (False, "", True)
    assert "bursts last 310 ms; the nearest family, f1: 95 to 110 ms" in rogue.reason.lower()
    assert street.nearest(row(duration_s=0.31), 2) == ["E59", "E58"]


def test_one_row_is_enough_to_learn_from():
    model = train_model([row(transmissions=4, windows=1)], seed=0)
    rows = [row(), row(duration_s=0.115, gap_s=75), row(duration_s=0.27, gap_s=22), row(carrier_hz=868e6)]
    assert flagged(model, rows).tolist() == [False, False, True, True]


def test_a_small_site_learns_each_of_an_emitters_moods():
    rows = [row()] * 40 + [row(duration_s=1, gap_s=5)] * 2
    model = train_model(rows, emitters=["alarm"] * 42, seed=0)
    assert not flagged(model, rows).any()
    assert flagged(model, [row(duration_s=1), row(gap_s=5)]).all()


def test_any_table_of_numbers_is_learned_whatever_its_units():
    rows = make_blobs(1600, n_features=6, centers=4, random_state=0)[0] * [1, 1e6, 1e-3, 1, 50, 1]
    rogues = rows[:130] + np.array([0, 0, 0.04, 0, 0, 0])
    model = train_model(np.vstack([rows[:570], rogues[:30]]), features=list("abcdef"), seed=0)
    assert flagged(model, rogues[30:]).mean() >= 0.9
    assert flagged(model, rows[600:]).mean() <= 0.02
    assert model.explain(rogues[-1]).startswith(f"c is {rogues[-1, 2]:.4g};")


@pytest.mark.parametrize("profile", ["default", "paper"])
@given(rows=arrays(float, st.tuples(st.integers(1, 60), st.sampled_from([1, 3, 111]))))
def test_any_table_gives_finite_scores_or_a_message(profile, rows):
    if not np.isfinite(rows).any():
        with pytest.raises(InputError, match="no values"):
            train_model(rows, profile=profile)
        return
    model = train_model(rows, profile=profile, candidates=2, dimension_share=0.1, seed=0)
    assert np.isfinite(model.score(rows)).all()
    assert all(model.reasons(rows[:3]))


def test_model_refuses_other_features_windows_and_widths(street):
    street.require_compatible(FEATURES, 300)
    with pytest.raises(InputError, match=r"windows of 5 min, but .* 20 s"):
        street.require_compatible(FEATURES, 20)
    with pytest.raises(InputError, match="'colour'"):
        street.require_compatible((*FEATURES, "colour"), 300)
    with pytest.raises(InputError, match=f"{len(FEATURES)} columns, but these have 7"):
        street.score(np.ones((1, 7)))


@pytest.mark.parametrize(
    ("profile", "columns"), [("default", 4), ("default", 111), ("default", 300), ("paper", 9)]
)
def test_model_file_is_private_and_gives_the_same_scores(tmp_path, profile, columns):
    rows = np.random.default_rng(0).random((80, columns))
    model = train_model(rows, profile=profile, candidates=2, seed=0)
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(Model.load(tmp_path / "model.npz").score(rows), model.score(rows))
    assert (tmp_path / "model.npz").stat().st_mode & 0o077 == 0


def test_model_file_with_any_array_cut_short_or_a_later_version_is_refused(tmp_path, street):
    path = tmp_path / "model.npz"
    street.save(path)
    parts = dict(np.load(path))
    for name, array in parts.items():
        np.savez(path, **parts | {name: array[:-1]})
        with pytest.raises(InputError, match="damaged"):
            Model.load(path)
    later = parts["metadata"].tobytes().replace(b'"version":2', b'"version":3')
    np.savez(path, **parts | {"metadata": np.frombuffer(later, np.uint8)})
    with pytest.raises(InputError, match="format version 3"):
        Model.load(path)


@pytest.mark.parametrize(
    ("name", "most_false_alarms"), [("omnet", 0.03), ("images/mnist.npz", 0.13), ("images/cifar10.npz", 0.13)]
)
def test_disguised_rogues_are_found_in_the_papers_data(data, name, most_false_alarms):
    (dataset,) = find_datasets(data / name)
    training, civilians, rogues = dataset.split(0.5, 0)
    model = train_model(training, seed=0)
    assert flagged(model, rogues).mean() >= 0.95
    assert flagged(model, civilians).mean() <= most_false_alarms
