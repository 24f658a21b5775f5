"""Trains the default profile: describe the emitters, find their families, fit each, and decide on trust."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.learning.families.crowds import is_crowd
from gr_rogue.learning.families.descriptions import Description, Shape, describe_in_blocks
from gr_rogue.learning.families.fitting import FALSE_ALARM_RATE, Fitter
from gr_rogue.learning.families.grouping import find_core, find_families
from gr_rogue.learning.families.habits import Habits
from gr_rogue.learning.families.lineage import Lineage
from gr_rogue.learning.families.measures import Census, Indices, Measures
from gr_rogue.learning.families.profile import FamilyProfile
from gr_rogue.learning.families.regions import Regions
from gr_rogue.learning.families.trust import find_hosts, find_rare
from gr_rogue.learning.families.wording import Wording
from gr_rogue.learning.model_file import MOST_BYTES
from gr_rogue.learning.statistics import known_median
from gr_rogue.records import APPROVED, Family

#: Classes of images overlap, so that at the usual rate little would be found.
IMAGE_FALSE_ALARM_RATE = 0.06
_CANDIDATES = 8


@dataclass(frozen=True, kw_only=True)
class Roll:
    """A baseline's emitters, and what is known of them beforehand."""

    names: Sequence[str]
    #: The number of each row's emitter.
    owners: Indices
    approved: Collection[str]
    lineage: Lineage


def train_families(
    description: Description,
    rows: NDArray,
    roll: Roll,
    *,
    features: Sequence[str],
    false_alarm_rate: float | None,
    dimension: int,
    rng: np.random.Generator,
) -> FamilyProfile:
    census = Census.of(
        describe_in_blocks(description, rows), roll.owners, description.limits, description.loosest
    )
    of_images = isinstance(description, Shape)
    rate = false_alarm_rate or (IMAGE_FALSE_ALARM_RATE if of_images else FALSE_ALARM_RATE)
    fitter = Fitter(
        census=census, rate=rate, dimension=dimension, candidates=_CANDIDATES, rng=rng, is_round=of_images
    )
    is_approved = np.array([name in roll.approved for name in roll.names])
    held = _still_held(roll)
    # A family of emitters that show nothing would take in every row.
    shown = np.flatnonzero(~np.isnan(census.emitters.values).all(axis=1))
    if not len(shown):
        raise InputError("there are no values to learn from")
    free = np.setdiff1d(shown, np.concatenate([[], *held.values()]))

    groups = _group(description, census, free, is_approved)
    # The projections are nearly all of the file, which must stay small enough to be opened.
    groups = groups[: MOST_BYTES // (8 * dimension * (len(census.limits.least) + 2))]
    doubts = _find_doubts(description, census, groups)
    groups, doubts = _part_approved(groups, doubts, is_approved)
    parts = list(map(fitter.fit, groups))
    # An approved emitter must pass as it is, even from the fringe of a large family.
    for place in range(len(groups)):
        for outsider in _outsiders(census, groups[place], parts[place], is_approved):
            groups[place] = groups[place][groups[place] != outsider]
            groups.append(np.array([outsider]))
            parts.append(fitter.fit(groups[-1]))

    ids = [*roll.lineage.ids([[roll.names[it] for it in group] for group in groups]), *held]
    groups += held.values()
    parts += map(fitter.fit, held.values())
    profile = _assemble(description, census, groups, ids, Regions.join(parts), features)
    families = []
    for place, (family, group) in enumerate(zip(profile.families, groups, strict=True)):
        if family.id in held:
            doubt = roll.lineage.held[family.id]
        else:
            doubt = _tell_doubt(profile, census, group, doubts[place], features) if place in doubts else ""
        reason = doubt or (APPROVED if is_approved[group].all() else _tell_trust(family, len(roll.names)))
        families.append(structs.replace(family, trusted=not doubt, reason=reason))
    return replace(profile, families=families)


def _still_held(roll: Roll) -> dict[str, Indices]:
    members: dict[str, list[int]] = {}
    for number, name in enumerate(roll.names if roll.lineage.held else ()):
        if (id := roll.lineage.family_of.get(name, "")) in roll.lineage.held and name not in roll.approved:
            members.setdefault(id, []).append(number)
    return {id: np.array(numbers) for id, numbers in members.items()}


def _group(description: Description, census: Census, free: Indices, is_approved: NDArray) -> list[Indices]:
    """The families, largest first. Of two as large, that which sends less is the likelier to be honest."""
    if not len(free):
        return []
    if isinstance(description, Shape):
        (core,) = find_core(census, free)
        others = np.setdiff1d(free[is_approved[free]], core)
        return [core if len(core) else free, *(others[:, None] if len(core) else [])]

    def traffic(group: Indices) -> float:
        return description.traffic(census.emitters.values[group]) if isinstance(description, Habits) else 0.0

    groups = find_families(census, free)
    return sorted(groups, key=lambda it: (-len(it), traffic(it), it.min()))


def _find_doubts(description: Description, census: Census, groups: list[Indices]) -> dict[int, int | None]:
    """For each group that is to be held, its host if it is a twin, and ``None`` if it is only rare."""
    hosts = find_hosts(description, census, groups) if groups else {}
    others = np.array([place for place in range(len(groups)) if place not in hosts], int)
    sizes = np.array([len(groups[place]) for place in others], int)
    rare = others[find_rare(sizes, len(census.variation), description.rare_share)]
    return {**dict.fromkeys(rare.tolist()), **hosts}


def _part_approved(
    groups: list[Indices], doubts: dict[int, int | None], is_approved: NDArray
) -> tuple[list[Indices], dict[int, int | None]]:
    """Lift the doubt from approved emitters, which leave their group unless they are all of it."""
    groups, doubts = [*groups], {**doubts}
    for place in list(doubts):
        approved, others = (groups[place][is_approved[groups[place]] == side] for side in (True, False))
        if not len(others):
            del doubts[place]
        elif len(approved):
            groups[place] = others
            groups.append(approved)
    return groups, doubts


def _outsiders(census: Census, group: Indices, region: Regions, is_approved: NDArray) -> Indices:
    """A large family's approved members whose usual row lies outside its region."""
    approved = group[is_approved[group]] if is_crowd(census, group) else group[:0]
    return approved[region.best(census.emitters.take(approved))[0] > 1][: len(group) - 1]


def _assemble(
    description: Description,
    census: Census,
    groups: list[Indices],
    ids: list[str],
    regions: Regions,
    features: Sequence[str],
) -> FamilyProfile:
    wording, usual = Wording(description, features), census.emitters.values
    kin, families = np.full(len(usual), -1), []
    for place, (id, group) in enumerate(zip(ids, groups, strict=True)):
        kin[group], center = place, known_median(usual[group])
        words, typical = wording.describe(center), wording.typical(center)
        families.append(
            Family(
                id=id,
                size=len(group),
                is_crowd=is_crowd(census, group),
                trusted=True,
                reason="",
                description=words,
                typical=typical,
            )
        )
    lows, highs = (np.array([end.reduce(usual[group]) for group in groups]) for end in (np.fmin, np.fmax))
    return FamilyProfile(description, families, regions, lows, highs, usual, kin)


def _tell_doubt(
    profile: FamilyProfile, census: Census, group: Indices, host: int | None, features: Sequence[str]
) -> str:
    if host is None:
        return f"it is rare here: {len(group)} of {len(profile.kin):,} emitters"
    typical = Measures(*(known_median(array[group])[None] for array in census.emitters))
    family = profile.families[host]
    (difference,) = profile.contrast(typical, host, features, family.id)
    # Only size tells a twin from its host.
    warning = ". The two are of like size, so look at both" if 2 * len(group) > family.size else ""
    return f"it has the radio of {family.id} ({family.size:,} emitters), but {difference}{warning}"


def _tell_trust(family: Family, total: int) -> str:
    share = f"{family.size:,} of {total:,} emitters"
    return f"it is common here: {share}" if family.is_crowd else f"it is no rarer than others here: {share}"
