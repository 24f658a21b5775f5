"""Where an emitter is, from how strongly each listener hears it and from who does not.

A listener at distance ``d`` receives ``A - 10 n log10(d)`` decibels, plus shadowing. The emitter's own
level ``A`` is unknown and is integrated out. The exponent ``n``, the depth of the shadowing and the
listeners' gains are learned from the site's emitters. What remains is a posterior over a grid of places.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.formats.ground import Position, to_coordinates
from gr_rogue.records import Emitter
from gr_rogue.tracking.location.plan import REACHES, Grid, Mesh, Plan

CONFIDENCE = 0.9
LEAST_LISTENERS = 3

# How probable each of the reaches is before any emitter is seen.
_REACH_PRIOR = np.array([0.15, 0.25, 0.35, 0.15, 0.07, 0.03])
# However close the site's emitters keep, a stranger may be anywhere, and the region allows for that.
_FAR_SHARE = 0.3
# The degrees of freedom of the shadowing's Student distribution: a listener may be behind a wall.
_TAIL_DEGREES = 10
# The sensitivity is not known, but lies about this far below the weakest power that was heard.
_FLOOR_BELOW_WEAKEST_DB = 2.0
_DEAF_CHANCE = 0.02

_EXPONENTS = np.arange(1.5, 5.1, 0.5)
_SHADOWINGS_DB = np.array([3.0, 4.2, 6.0, 8.5, 12.0])
_TEACHERS = 64
# A site's emitters share its listeners' gains and buildings, so they are not independent witnesses.
_INDEPENDENT_TEACHERS = 32
# As many imagined emitters vouch for a gain of zero.
_GAIN_DOUBT = 4


class Location(Struct, kw_only=True):
    """Where an emitter is. If it was heard from fewer than three places, only the strongest is given."""

    strongest: str
    latitude: float | None = None
    longitude: float | None = None
    #: The circle around the estimate that holds the emitter with a probability of 90%.
    radius_m: float | None = None
    #: The smallest region that holds it as surely, as the coordinates of a GeoJSON MultiPolygon.
    region: list[list[list[list[float]]]] = []

    def fill_in(self, origin: Position, mesh: Mesh, centre: complex, density: NDArray[np.float64]) -> None:
        """Take the estimate, and the circle and region of a posterior over the places around `origin`."""
        longitude, self.latitude = to_coordinates(origin, centre)
        self.longitude = math.remainder(longitude, 360)
        self.radius_m = round(mesh.radius_m(density, centre, CONFIDENCE), 1)
        self.region = [
            [to_coordinates(origin, ring) for ring in polygon] for polygon in mesh.region(density, CONFIDENCE)
        ]


class Locator:
    """Locates the emitters of one site.

    Parameters
    ----------
    positions : mapping
        Each listener's latitude and longitude in degrees.
    emitters : iterable of Emitter
        The site's emitters, from which to learn how power falls with distance. With none, an exponent
        between 2 and 4 and about 6 dB of shadowing are assumed.

    Attributes
    ----------
    exponent, shadowing_db : float
        What was learned of the propagation.
    gains_db : dict
        How much louder each listener hears than the others.
    """

    def __init__(
        self, positions: Mapping[str, tuple[float, float]], emitters: Iterable[Emitter] = ()
    ) -> None:
        self._plan = Plan(positions)
        self.gains_db = dict.fromkeys(positions, 0.0)
        heard = [emitter.power_db for emitter in emitters if len(emitter.power_db) > LEAST_LISTENERS]
        heard = heard[:: math.ceil(len(heard) / _TEACHERS) or 1]
        teachers = [each for each in heard if self._plan.stand_apart(self._placed(each), LEAST_LISTENERS)]
        # Gains and propagation each explain part of the other's errors, so they are learned in turn.
        self._learn_propagation([])
        for learn in (self._learn_gains, self._learn_gains, self._learn_propagation) * 2:
            learn(teachers)

    def locate(self, power_db: Mapping[str, float], *, absent: Collection[str] = ()) -> Location | None:
        """Locate one emitter, or return ``None`` if nobody hears it.

        Parameters
        ----------
        power_db : mapping
            Its mean power at each listener that hears it. Any other listener's silence is evidence.
        absent : collection of str
            Listeners that could not have heard it, because they were down or tuned elsewhere.
        """
        heard = {name: power for name, power in power_db.items() if math.isfinite(power)}
        if not heard:
            return None
        location = Location(strongest=_strongest(heard))
        placed = self._placed(heard)
        if not self._plan.stand_apart(placed, LEAST_LISTENERS):
            return location

        origin = _strongest(placed)
        grid = self._plan.grid(origin)
        likelihood = _likelihood(grid, placed, absent, self._exponents, self.shadowing_db).sum(axis=0)
        usual = self._prior(grid)
        density = likelihood * ((1 - _FAR_SHARE) * usual + _FAR_SHARE * grid.priors[-1])
        location.fill_in(self._plan.positions[origin], grid, grid.median(likelihood * usual), density)
        return location

    def _prior(self, grid: Grid) -> NDArray[np.float64]:
        return np.einsum("r,rne->ne", self._reach_weights, grid.priors)

    def _learn_gains(self, teachers: list[dict[str, float]]) -> None:
        """Move each listener's gain by how much louder it hears than the emitters' places explain."""
        residuals_db: dict[str, list[float]] = {name: [] for name in self.gains_db}
        for placed in map(self._placed, teachers):
            grid = self._plan.grid(_strongest(placed))
            likelihood = _likelihood(grid, placed, (), np.array([self.exponent]), self.shadowing_db)[0]
            mass = grid.mass(likelihood * self._prior(grid))
            distances_db = np.einsum("lne,ne->l", grid.distance_db, mass)
            levels_db = {
                name: placed[name] + self.exponent * distance_db
                for name, distance_db in zip(grid.names, distances_db.tolist(), strict=True)
                if name in placed
            }
            mean_db = sum(levels_db.values()) / len(levels_db)
            for name, level_db in levels_db.items():
                residuals_db[name].append(level_db - mean_db)
        for name, residuals in residuals_db.items():
            excess_db = sum(residuals) - _GAIN_DOUBT * self.gains_db[name]
            self.gains_db[name] += excess_db / (len(residuals) + _GAIN_DOUBT)

    def _learn_propagation(self, teachers: list[dict[str, float]]) -> None:
        """Weigh each shadowing, exponent and reach by how well it explains a sample of the emitters."""
        evidence = np.zeros((len(_SHADOWINGS_DB), len(_EXPONENTS), len(REACHES)))
        for power_db in map(self._placed, teachers):
            grid = self._plan.grid(_strongest(power_db))
            masses = (grid.priors * grid.area)[:, ::2, ::2]
            for row, shadowing_db in enumerate(_SHADOWINGS_DB):
                likelihood = _likelihood(grid, power_db, (), _EXPONENTS, shadowing_db, step=2)
                evidence[row] += np.log(np.einsum("xne,rne->xr", likelihood, masses))
        evidence *= _INDEPENDENT_TEACHERS / max(len(teachers), _INDEPENDENT_TEACHERS)
        belief = ((_EXPONENTS - 2.8) / 0.8) ** 2 + (np.log(_SHADOWINGS_DB[:, None] / 6) / 0.4) ** 2
        joint = np.exp(evidence - evidence.max() - belief[..., None] / 2) * _REACH_PRIOR
        joint /= joint.sum()
        self._reach_weights = joint.sum(axis=(0, 1))
        weights = joint.sum(axis=2)
        self.exponent = float(np.sum(weights * _EXPONENTS))
        self.shadowing_db = float(np.sum(weights * _SHADOWINGS_DB[:, None]))
        doubt = max(math.sqrt(np.sum(weights * (_EXPONENTS - self.exponent) ** 2)), 0.3)
        # Three equal weights at these points have the mean and variance of the exponent's posterior.
        self._exponents = self.exponent + doubt * math.sqrt(1.5) * np.array([-1, 0, 1])

    def _placed(self, power_db: Mapping[str, float]) -> dict[str, float]:
        """The powers at the listeners that have positions, without their gains."""
        gains_db = self.gains_db
        return {
            name: db - gains_db[name]
            for name, db in power_db.items()
            if name in gains_db and math.isfinite(db)
        }


def _strongest(power_db: Mapping[str, float]) -> str:
    return max(power_db, key=power_db.__getitem__)


def _likelihood(
    grid: Grid,
    power_db: Mapping[str, float],
    absent: Collection[str],
    exponents: NDArray[np.float64],
    shadowing_db: float,
    step: int = 1,
) -> NDArray[np.float64]:
    """How probable this pattern of power is from every `step`-th place, shape (exponents, north, east)."""
    hearing = [number for number, name in enumerate(grid.names) if name in power_db]
    silent = [number for number, name in enumerate(grid.names) if name not in power_db and name not in absent]
    powers = np.array([power_db[grid.names[number]] for number in hearing])
    powers = (powers - powers.mean()).astype(np.float32)
    exponent = exponents.astype(np.float32)[:, None, None]

    # The best level A makes the residuals' mean zero, so only departures from the means are left.
    distance_db = grid.distance_db[hearing, ::step, ::step]
    mean_db = distance_db.mean(axis=0)
    distance_db -= mean_db
    cross = np.einsum("l,lne->ne", powers, distance_db)
    square = np.einsum("lne,lne->ne", distance_db, distance_db)
    misfit = powers @ powers + exponent * (2 * cross + exponent * square)
    free = len(hearing) - 1
    scaled = misfit.clip(min=0) * np.float32(1 / (_TAIL_DEGREES * shadowing_db**2))
    log_fit = np.log1p(scaled) * np.float32(-(_TAIL_DEGREES + free) / 2)

    # A silent listener received less than the floor. A logistic curve stands in for the normal's.
    doubt_db = math.hypot(shadowing_db * math.sqrt(1 + 1 / len(hearing)), _FLOOR_BELOW_WEAKEST_DB)
    slope = np.float32(1.7 / doubt_db)
    floor_db = np.float32(powers.min() - _FLOOR_BELOW_WEAKEST_DB)
    quiet = np.ones_like(log_fit)
    for number in silent:
        excess = (slope * exponent) * (mean_db - grid.distance_db[number, ::step, ::step]) - slope * floor_db
        quiet *= _DEAF_CHANCE + (1 - _DEAF_CHANCE) / (1 + np.exp(excess.clip(max=50)))
    return np.exp(log_fit, dtype=float) * quiet / shadowing_db**free


def geojson_features(location: Location, properties: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The estimate as a Point and its region as a MultiPolygon; or, with no estimate, no geometry."""
    shared = {**properties, "strongest_listener": location.strongest, "radius_m": location.radius_m}
    shapes: dict[str, Any] = {"unlocated": None}
    if location.region:
        shapes = {
            "estimate": {"type": "Point", "coordinates": [location.longitude, location.latitude]},
            "region": {"type": "MultiPolygon", "coordinates": location.region},
        }
    return [
        {"type": "Feature", "geometry": geometry, "properties": shared | {"shape": shape}}
        for shape, geometry in shapes.items()
    ]
