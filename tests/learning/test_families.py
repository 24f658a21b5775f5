"""Families: how they are found, bounded, trusted and put into words."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_rows import flagged, row
from gr_rogue.learning.families.lineage import Lineage
from gr_rogue.learning.paper.adversaries import MOST_GAIN, Impostor
from gr_rogue.learning.projection import Projection
from gr_rogue.learning.training import train_model
from gr_rogue.records import FEATURES


def kind(count, seed=0, *, duration_s=0.1, gap_s=60, **radio):
    """Devices of one make, whose habits differ by 8%."""
    factors = np.random.default_rng(seed).lognormal(0, 0.08, (count, 2))
    return [row(duration_s=duration_s * a, gap_s=gap_s * b, **radio) for a, b in factors]


def standings(model):
    return [(family.size, family.trusted) for family in model.families]


def distances(model, rows):
    """How far rows are from the middle of the only family, in its spreads."""
    values, profile = model.profile.description.describe(np.array(rows)).values, model.profile
    return np.linalg.norm(
        np.nan_to_num((values - profile.usual.mean(axis=0)) / profile.regions.spreads[0]), axis=1
    )


@pytest.fixture(scope="module")
def two_channels():
    """One make on two channels."""
    return train_model(
        kind(60, carrier_hz=433.6e6) + kind(60, 1, carrier_hz=434.2e6), features=FEATURES, seed=0
    )


def test_the_svm_flags_a_row_between_two_modes_that_a_distance_from_the_centre_would_pass(two_channels):
    rows = [row(carrier_hz=hz) for hz in (433.6e6, 433.9e6, 434.2e6)]
    assert standings(two_channels) == [(120, True)]
    assert flagged(two_channels, rows).tolist() == [False, True, False]
    assert distances(two_channels, rows).argmin() == 1


def test_a_curved_family_gets_a_boundary_of_its_shape():
    def on_arc(turn, radius=1.0):
        return row(duration_s=0.1 * np.exp(radius * np.cos(turn)), gap_s=60 * np.exp(radius * np.sin(turn)))

    model = train_model([on_arc(turn) for turn in np.linspace(0, 1.5 * np.pi, 200)], seed=0)
    members, hollow = [on_arc(turn) for turn in (0.1, 2, 4.5)], on_arc(2.4, radius=0.1)
    assert standings(model) == [(200, True)]
    assert not flagged(model, members).any() and flagged(model, [hollow]).all()
    assert distances(model, [hollow]) < distances(model, members).min()


def test_the_score_is_the_output_of_the_svm_and_changes_with_its_weights():
    model = train_model(np.random.default_rng(0).normal(size=(300, 3)), seed=0)
    regions, rows = model.profile.regions, np.random.default_rng(1).normal(size=(200, 3))
    points = (model.profile.description.describe(rows).values - regions.centers[0]) / regions.spreads[0]
    outputs = Projection(regions.directions[0], regions.phases[0])(points) @ regions.weights[0]
    closeness = np.exp(-0.5 * (model.score(rows) * regions.limits[0] / regions.widths[0]) ** 2)
    np.testing.assert_allclose(closeness, np.minimum(outputs / regions.peaks[0], 1), atol=1e-4)
    blind = replace(model.profile, regions=replace(regions, weights=-regions.weights))
    assert (blind.score(rows) > 1).all()


@pytest.mark.parametrize("twins", [1, 4, 30, 95])
def test_a_twin_is_held_whatever_its_share(twins):
    rows = kind(100) + kind(60, 1, bitrate=19200) + kind(twins, 2, duration_s=0.2, gap_s=30)
    model = train_model(rows, seed=0)
    assert set(model.set_aside) == {f"row {161 + n}" for n in range(twins)}
    assert all("radio of F1 (100 emitters)" in it.reason for it in model.families if not it.trusted)
    late = kind(20, 3, duration_s=0.2, gap_s=30)
    assert flagged(model, late).all()
    assert twins < 30 or {family.trusted for family in model.place(late)[1]} == {False}


def test_a_rare_family_is_held_only_where_few_are_rare():
    loners = [
        row(carrier_hz=433.1e6 + 2e4 * n, bitrate=300 * 1.1**n, gap_s=10 + 40 * (n % 7)) for n in range(50)
    ]
    assert train_model(loners[::10], seed=0).set_aside == train_model(loners, seed=0).set_aside == []
    town = train_model(kind(150, modulation="ook") + loners[::10], seed=0)
    assert standings(town) == [(150, True), *[(1, False)] * 5]


def test_a_town_of_many_small_kinds_holds_only_what_is_far_smaller_than_those():
    rows = [
        values
        for n in range(40)
        for values in kind(10 + n % 5, n, bitrate=300 * 2 ** (n % 8), carrier_hz=2e8 * (1 + n // 8))
    ]
    model = train_model([*rows, row(carrier_hz=27e6)], dimension_share=0.25, seed=0)
    assert f"row {len(rows) + 1}" in model.set_aside and len(model.set_aside) < 0.01 * len(rows)


@pytest.mark.parametrize(
    ("lacking", "every", "habits"),
    [
        (("duration", "length", "gap", "duty"), 10, {"duration_s": 0.2, "gap_s": 30}),
        (("duration", "length", "gap", "duty"), 2, {"duration_s": 0.2, "gap_s": 30}),
        (("gap", "duty"), 4, {"gap_s": 30}),
    ],
)
def test_emitters_whose_habits_are_unknown_are_no_bridge_to_a_twin(lacking, every, habits):
    rows = np.array(kind(30, 1, **habits) + kind(120))
    rows[::every, [name.startswith(lacking) for name in FEATURES]] = np.nan
    model = train_model(rows, seed=0)
    assert flagged(model, kind(20, 2, **habits)).all()
    assert not flagged(model, kind(20, 3)).any()


@pytest.mark.parametrize("empty", [1, 30])
def test_empty_rows_vouch_for_nothing(empty):
    rows = np.random.default_rng(0).normal(size=(5, 30))
    model = train_model(np.vstack([rows, np.full((empty, 30), np.nan)]), seed=0)
    assert flagged(model, rows + 100).all() and not flagged(model, rows).any()


def test_a_twin_is_compared_with_the_family_whose_radio_it_has():
    other = kind(40, 1, bitrate=7200, duration_s=0.17, gap_s=30)
    model = train_model(kind(60) + other, seed=0)
    assert "the nearest family, F1" in model.explain(row(duration_s=0.1, gap_s=15))


def test_a_zero_is_written_as_zero():
    rows = np.column_stack([np.arange(90) % 3 * 0.7, np.arange(90) % 3 * 50])
    model = train_model(rows, seed=0)
    assert {"column 1": 0, "column 2": 0} in [family.typical for family in model.families]


def test_a_dozen_devices_vouch_for_a_newcomer_only_if_their_radios_were_measured():
    measured = np.array(kind(12))
    decoded = np.where([it.startswith(("band", "bit", "du", "len")) for it in FEATURES], np.nan, measured)
    assert train_model(measured, seed=0).expects_newcomers(None)
    assert not train_model(decoded, seed=0).expects_newcomers(None)


def test_a_table_gives_the_same_families_whatever_the_secret():
    rows = kind(40) + kind(40, 1, bitrate=9600) + kind(9, 2, gap_s=20)
    one, other = train_model(rows), train_model(rows)
    assert (standings(one), one.family_of) == (standings(other), other.family_of)
    assert (one.score(rows) != other.score(rows)).any()


@pytest.mark.parametrize("size", [1, 40])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"modulation": "ofdm"}, "its modulation is OFDM; the nearest family, F1: FSK"),
        ({"modulation": "lora"}, "its modulation is LoRa; the nearest family, F1: FSK"),
        ({"repeats": 20}, "its duty cycle is 3.3%; the nearest family, F1: 0.1"),
    ],
)
def test_modulation_and_duty_cycle_are_judged(size, change, reason):
    model = train_model(kind(size), seed=0)
    assert flagged(model, [row(), row(**change)]).tolist() == [False, True]
    assert model.explain(row(**change)).startswith(reason)


def test_a_family_is_described_in_plain_words():
    (family,) = train_model([row()], seed=0).families
    assert family.description == "FSK at 433.92 MHz, 20 kHz wide, 4.8 kbit/s; bursts of 100 ms every 60 s"


@given(carrier_hz=st.floats(433.3e6, 434.5e6), duration_s=st.floats(0.02, 0.5), gap_s=st.floats(20, 110))
def test_a_reason_never_quotes_a_range_that_holds_the_value(two_channels, carrier_hz, duration_s, gap_s):
    reason = two_channels.explain(row(carrier_hz=carrier_hz, duration_s=duration_s, gap_s=gap_s))
    assert "the nearest family, F1" in reason
    for clause in reason.split(". ") if ";" in reason else ():
        own, theirs = (
            [float(it) for it in re.findall(r"(?<!F)\b\d+\.?\d*", part.replace(",", ""))]
            for part in clause.split(";")
        )
        assert not min(theirs) <= own[0] <= max(theirs)


def test_an_id_follows_most_of_its_members_and_is_never_given_to_strangers():
    lineage = Lineage(family_of={**dict.fromkeys("abcde", "F2"), "x": "F1"}, next_number=7)
    assert lineage.ids([["p", "q"], ["a", "b"], ["c", "d", "e", "r"], ["x", "s", "t"]]) == [
        "F7",
        "F8",
        "F2",
        "F1",
    ]


def test_an_impostor_takes_the_most_data_that_passes():
    def flag(rows):
        return (rows[:, 14] > 0.3) | (rows[:, 38] < 20)

    impostor = Impostor(np.array([row()]), FEATURES)
    assert impostor.mimic(flag, flag).gain == pytest.approx(9, rel=0.05)
    assert impostor.mimic(lambda rows: rows[:, 0] < 0, flag) == pytest.approx((MOST_GAIN, 0))


def test_a_drifter_gains_with_each_retraining_against_a_learner_that_follows_it():
    def train(learned):
        return lambda rows: rows[:, 14] / rows[:, 38] > 1.5 * (learned[:, 14] / learned[:, 38]).max()

    haul, _ = Impostor(np.array([row()]), FEATURES).drift(train, members=2, retrainings=3)
    assert haul.gain == pytest.approx(1.5**4, rel=0.1)
