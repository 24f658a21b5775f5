"""The projection, Algorithm 1, the SVM and the attack, against theory and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import check_estimator

from gr_rogue.learning.estimators import PaperDetector, RogueDetector
from gr_rogue.learning.paper.attack import Rates, distort
from gr_rogue.learning.projection import compactness, draw_projections, most_compact
from gr_rogue.learning.svm import fit_one_class_svm
from gr_rogue.learning.training import train_model
from gr_rogue.reproduction.datasets import authors_data
from gr_rogue.reproduction.experiments import train_rbf_svm
from gr_rogue.reproduction.online_centroid import OnlineCentroid
from gr_rogue.reproduction.population import Population


def test_inner_products_approach_the_rbf_kernel():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(20, 5))
    (project,) = draw_projections(1, columns=5, dimension=20_000, gamma=0.1, rng=rng)
    np.testing.assert_allclose(project(rows) @ project(rows).T, rbf_kernel(rows, gamma=0.1), atol=0.03)


def test_compactness_is_the_centroids_distance_over_the_mean_radius():
    assert compactness(np.array([[3.0, 2.0], [3.0, 6.0]])) == pytest.approx(5 / 2)


def test_successive_halving_picks_the_exhaustive_winner():
    rng = np.random.default_rng(1)
    rows = rng.random((5000, 20))
    candidates = draw_projections(64, columns=20, dimension=8, gamma=0.05, rng=rng)
    winner = max(candidates, key=lambda candidate: compactness(candidate(rows)))
    np.testing.assert_array_equal(most_compact(candidates, rows, rng=rng).phases, winner.phases)


@given(seed=st.integers(0, 1000), count=st.integers(2, 200), nu=st.floats(0.02, 0.95))
def test_svm_finds_libsvms_hyperplane_and_leaves_out_at_most_nu(seed, count, nu):
    features = np.random.default_rng(seed).normal(2, 0.5, (count, 6))
    weights, offset = fit_one_class_svm(features, nu=nu)
    truth = OneClassSVM(kernel="linear", nu=nu, tol=1e-9).fit(features)
    np.testing.assert_allclose(weights, truth.coef_[0] / (nu * count), atol=3e-3)
    assert np.mean(features @ weights < offset) <= nu


def test_paper_profile_decides_as_scikit_learn_with_the_sign_reversed():
    town = Population(2)
    rows, unseen = town.civilians(355), town.civilians(500)
    model = train_model(rows, profile="paper", candidates=20, seed=0)
    project, scale = model.profile.boundary.projection, model.profile.description.scale
    truth = OneClassSVM(kernel="linear", nu=0.13, tol=1e-8).fit(project(scale(rows)))
    expected = -truth.decision_function(project(scale(unseen))) / (0.13 * len(rows))
    assert project.directions.shape == (111, 44)
    np.testing.assert_allclose(model.score(unseen), expected, atol=2e-4)


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_projection_repeats_only_with_a_seed(profile):
    rows = np.random.default_rng(0).random((60, 5))

    def phases(seed):
        fitted = train_model(rows, profile=profile, candidates=2, seed=seed).profile
        return fitted.boundary.projection.phases if profile == "paper" else fitted.regions.phases

    assert (phases(2**100) == phases(2**100)).all()
    assert (phases(None) != phases(None)).all()


@pytest.mark.parametrize(("severity", "expected"), [(0, 10), (0.3, 7), (1, 0)])
def test_attack_runs_from_full_mimicry_to_none(severity, expected):
    assert distort(np.zeros(1), np.full(1, 10), severity=severity) == pytest.approx(expected)


def test_rates_take_civilians_as_the_positive_class():
    civilians, rogues = np.arange(80) < 6, np.arange(20) < 11
    rates = Rates.of(civilians=civilians, rogues=rogues)
    assert rates == pytest.approx((0.55, 0.075, f1_score(np.arange(100) < 80, ~np.r_[civilians, rogues])))
    assert rates.utilities(0.4) == pytest.approx((1.25, rates.f_score))


def test_the_rbf_svm_misses_the_rogues_that_figure_6_says(data):
    (folder,) = {path.parent for path in (data / "omnet").rglob("normal_training.mat")}
    splits = [authors_data(folder).split(severity, 0) for severity in (0.3, 0.4, 0.5)]
    assert [np.count_nonzero(~train_rbf_svm(it.training)(it.rogues)) for it in splits] == [10, 9, 20]


def test_online_centroid_replaces_the_nearest_point_and_ignores_outsiders():
    detector = OnlineCentroid().fit([[-1.0], [1.0], [0.5], [9.0]])
    assert detector.center_ == pytest.approx([-0.25])
    assert detector.predict([[0.7], [0.8]]).tolist() == [1, -1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "detector", [RogueDetector(dimension_share=0.1), PaperDetector(), OnlineCentroid()], ids=repr
)
def test_detectors_pass_scikit_learns_checks(detector):
    check_estimator(detector)
