"""The data on which the paper's experiments run: its authors', our simulator's, and images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.tables import read_arrays, read_table
from gr_rogue.learning.paper.attack import POISON_SHARE, SEVERITIES, count_beside, distort
from gr_rogue.records import PAPER_FEATURES, WINDOWS, FeatureRow, Observation

#: The severity that leaves an anomaly as it is.
UNDISTORTED = 1.0
RADIO_SEVERITIES = SEVERITIES[1:]
IMAGE_SEVERITIES = (0.3, 0.4, 0.5, 0.6)
AUTHORS, SIMULATOR = "Authors' data", "Our simulator"

_IMAGE_PARTS = ("normal_train", "anomaly_train", "normal_test", "anomaly_test")
_TEST_NORMALS, _TEST_ANOMALIES = 1000, 200
_WINDOW_S = 300.0


class ImageSet(NamedTuple):
    """A row of the paper's Table I."""

    title: str
    openml_name: str
    training_size: int
    normal: tuple[int, ...]
    anomaly: tuple[int, ...]


IMAGE_SETS = {
    "mnist": ImageSet("MNIST", "mnist_784", 2000, (9,), (8,)),
    "cifar10": ImageSet("CIFAR-10", "CIFAR_10", 3650, (0,), (9,)),
    # SVHN's own files label the digit 0 as 10.
    "svhn": ImageSet("SVHN", "SVHN", 4200, (8,), (0, 10)),
}


class Split(NamedTuple):
    """A poisoned training set, and the two halves of a test set."""

    training: NDArray
    civilians: NDArray
    rogues: NDArray


@dataclass(frozen=True)
class Dataset:
    """Data under attack at each severity, and at `UNDISTORTED`."""

    title: str
    severities: tuple[float, ...]
    #: Takes the severity and the number of the run.
    split: Callable[[float, int], Split]

    @property
    def is_radio(self) -> bool:
        return self.severities == RADIO_SEVERITIES


def find_datasets(path: Path) -> list[Dataset]:
    """The data sets in a file or folder, or in the folders just inside it, known by their names."""
    files = sorted([*path.glob("*"), *path.glob("*/*")]) if path.is_dir() else [path]
    found = [authors_data(file.parent) for file in files if file.name == "normal_training.mat"]
    for key, images in IMAGE_SETS.items():
        names = (f"{key}.npz", f"{key}.mat", *(["train_32x32.mat"] if key == "svhn" else []))
        found += [_read_images(images, file) for file in files if file.name.lower() in names][:1]
    if not found:
        raise InputError(
            f"{path} holds none of normal_training.mat, mnist.npz, cifar10.npz, svhn.npz and train_32x32.mat"
        )
    return found


def authors_data(folder: Path) -> Dataset:
    """The files of github.com/sandamal/omnet_simulation.

    The poisoned training set holds the clean rogues as well as the distorted ones, since only then does
    the RBF column of Fig. 6 come out. One distorted test set serves all severities.
    """

    def read(name: str) -> NDArray:
        return read_table(folder / f"{name}.mat").values

    def split(poison: list[NDArray], prefix: str) -> Split:
        test, labels = read(f"{prefix}test_data"), read(f"{prefix}test_labels").ravel()
        if len(test) != len(labels) or {part.shape[1] for part in (test, *clean, *poison)} != {
            len(PAPER_FEATURES)
        }:
            raise InputError(f"the tables in {folder} do not fit together as the authors' do")
        return Split(np.vstack([*clean, *poison]), test[labels == 1], test[labels == -1])

    clean = [read("normal_training"), read("anomaly_training")]
    splits = {s: split([read(f"dist_anomaly_training_{s}")], "dist_") for s in RADIO_SEVERITIES}
    splits[UNDISTORTED] = split([], "")
    return Dataset(AUTHORS, RADIO_SEVERITIES, lambda severity, run: splits[severity])


def simulated_data(seed: int) -> Dataset:
    """The paper's four hours in our simulator: a row an hour for each emitter, whose identity is given.

    The first three hours are for training. In the fourth come new civilians and rogues, four to one.
    """

    @cache
    def split(severity: float) -> Split:
        rows: dict[str, list[NDArray]] = {"civilian": [], "planted": [], "newcomer": [], "late": []}
        for role, hour, values in _simulate_hours(seed, severity):
            if (hour == 4) == (role in ("newcomer", "late")):
                rows[role].append(values)
        return Split(*map(np.array, (rows["civilian"] + rows["planted"], rows["newcomer"], rows["late"])))

    return Dataset(SIMULATOR, RADIO_SEVERITIES, lambda severity, run: split(severity))


def fetch_images(key: str) -> Dataset:
    """Download a data set from OpenML, or take it from scikit-learn's cache."""
    from sklearn.datasets import fetch_openml

    images = IMAGE_SETS[key]
    try:
        rows, labels = fetch_openml(
            images.openml_name, version=1, return_X_y=True, as_frame=False, parser="liac-arff"
        )
    except (OSError, ValueError) as error:
        raise RogueError(f"could not fetch {images.title} from OpenML ({error}): give it as a file") from None
    return _image_data(images, *_divide_classes(images, rows, labels))


def _simulate_hours(seed: int, severity: float) -> Iterator[tuple[str, int, NDArray]]:
    from gr_rogue.simulation import Town, load_scenario, observe
    from gr_rogue.tracking.aggregator import Aggregator

    arrivals = {"newcomers": 160, "late_rogues": 40, "arrival_s": "3h", "arrival_spread_s": 0}
    town = Town(load_scenario("paper", seed=seed, severity=severity, borrowing_share=1, **arrivals))
    aggregator = Aggregator(window_s=_WINDOW_S)
    events = []
    for heard in observe(town):
        for report, emitter in zip(heard.reports, heard.emitters, strict=True):
            if isinstance(report, Observation):
                report.emitter = emitter
        events += aggregator.push(heard.reports).events
    roles = {emitter.name: emitter.role for emitter in town.emitters}
    latest = {}
    for row in [*events, *aggregator.flush().events]:
        if isinstance(row, FeatureRow) and row.emitter in roles:
            windows = round((row.time - town.scenario.start_time) / _WINDOW_S)
            if windows and windows % WINDOWS == 0:
                latest[row.emitter, windows // WINDOWS] = row.values[: len(PAPER_FEATURES)]
    return ((roles[emitter], hour, values) for (emitter, hour), values in latest.items())


def _read_images(images: ImageSet, path: Path) -> Dataset:
    arrays = read_arrays(path)
    if set(_IMAGE_PARTS) <= set(arrays):
        return _image_data(images, *(arrays[part] for part in _IMAGE_PARTS))
    if not {"X", "y"} <= set(arrays) or arrays["y"].size not in (arrays["X"].shape[0], arrays["X"].shape[-1]):
        raise InputError(f"{path} must hold images X with labels y, or else {', '.join(_IMAGE_PARTS)}")
    rows, labels = arrays["X"], arrays["y"].ravel()
    # MATLAB files count images along the last axis.
    rows = rows if len(rows) == len(labels) else np.moveaxis(rows, -1, 0)
    return _image_data(images, *_divide_classes(images, rows, labels))


def _divide_classes(images: ImageSet, rows: NDArray, labels: NDArray) -> tuple[NDArray, ...]:
    normal, anomalous = (
        rows[np.isin(labels.astype(int), classes)] for classes in (images.normal, images.anomaly)
    )
    tested, hunted = min(_TEST_NORMALS, len(normal) // 3), min(_TEST_ANOMALIES, len(anomalous) // 2)
    return (
        normal[tested:][: images.training_size],
        anomalous[hunted:][:1000],
        normal[:tested],
        anomalous[:hunted],
    )


def _image_data(images: ImageSet, *parts: NDArray) -> Dataset:
    if min(map(len, parts)) < 2 or len({part[0].size for part in parts}) > 1:
        raise InputError(f"{images.title} needs several images of one size in each of its two classes")
    normal, anomalies, civilians, rogues = (part.reshape(len(part), -1).astype(np.float32) for part in parts)
    centroid = normal.mean(axis=0)

    def split(severity: float, run: int) -> Split:
        planted = np.random.default_rng(run).permutation(anomalies)[: count_beside(len(normal), POISON_SHARE)]
        poison, disguised = (distort(part, centroid, severity=severity) for part in (planted, rogues))
        return Split(np.vstack([normal, poison]), civilians, disguised)

    return Dataset(images.title, IMAGE_SEVERITIES, split)
