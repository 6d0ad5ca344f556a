"""The training stages of `path`."""

from dataclasses import dataclass, field, replace

import numpy as np

from endotrace.cascade.augmentation import augmented, effort
from endotrace.cascade.boundary_training import fit_network
from endotrace.cascade.ensemble import Ensemble
from endotrace.cascade.neighbours import Neighbour, enclosed_cases, usual_place
from endotrace.cascade.network import Network
from endotrace.cascade.regression import START_ERROR_RADII, Step, fit_cascade
from endotrace.cascade.shape import Shape, fit_shape
from endotrace.cascade.steps import POSE_PROBLEMS, SHAPE_PROBLEMS
from endotrace.cascade.structures import Surroundings, fit_surroundings
from endotrace.data.contours import ATRIUM, MYOCARDIUM
from endotrace.data.subjects import subject_folds
from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings

_NEIGHBOUR_MEMBERS = 3
_NEIGHBOUR_START_RADII = 0.18


@dataclass(frozen=True)
class Cascades:
    members: list[list[Step]]


@dataclass(frozen=True)
class Networks:
    members: list[Network]


@dataclass(frozen=True)
class Structures:
    surroundings: Surroundings | None
    """For the further structures that are not among the `neighbours`, if there are any."""
    neighbours: list[Neighbour] = field(default_factory=list)


def learn_shape(training: list[WorkingCase], settings: Settings, parts: Parts) -> Shape:
    return fit_shape(training)


def learn_cascades(training: list[WorkingCase], settings: Settings, parts: Parts) -> Cascades:
    shares = _shares(training, parts["shape"], settings.cascade.members, settings)
    return Cascades([cascade_member(*share, settings, k) for k, share in enumerate(shares)])


def learn_networks(training: list[WorkingCase], settings: Settings, parts: Parts) -> Networks:
    shares = _shares(training, parts["shape"], settings.refinement.members, settings)
    return Networks([network_member(*share, settings, k) for k, share in enumerate(shares)])


def learn_structures(training: list[WorkingCase], settings: Settings, parts: Parts) -> Structures:
    names, cavity = training[0].structures, parts["shape"]
    outlined = [place for place, name in enumerate(names) if name in (MYOCARDIUM, ATRIUM)]
    neighbours = [_neighbour(training, cavity, place, settings) for place in outlined]
    others = [place for place in range(len(training[0].masks)) if place not in outlined]
    if len(others) == 1:
        return Structures(None, neighbours)
    cases = [replace(case, masks=case.masks[others]) for case in training]
    random = np.random.default_rng([settings.seed, 3])
    return Structures(fit_surroundings(cases, cavity, random), neighbours)


def leaves_out(members: int, settings: Settings) -> bool:
    """Whether member k of so many leaves out fold k, which gives a validation at no cost."""
    return 2 <= settings.validation.folds <= members


def without_fold(
    training: list[WorkingCase], shape: Shape, fold: int, settings: Settings
) -> tuple[list[WorkingCase], Shape]:
    subjects = [case.subject for case in training]
    kept = subject_folds(subjects, settings.validation.folds, settings.seed) != fold
    contours = shape.contours[np.repeat(kept, [len(case.cavity) for case in training])]
    return [training[k] for k in np.flatnonzero(kept)], replace(shape, contours=contours)


def cascade_member(
    cases: list[WorkingCase],
    shape: Shape,
    settings: Settings,
    member: int,
    start_error: float = START_ERROR_RADII,
) -> list[Step]:
    random = np.random.default_rng([settings.seed, 1, member])
    surroundings = settings.augmentation.surroundings * settings.cascade.surroundings_share
    milder = settings.augmentation.model_copy(update={"surroundings": surroundings})
    problems = POSE_PROBLEMS + SHAPE_PROBLEMS[member % len(SHAPE_PROBLEMS)]
    copies = augmented(cases, shape, milder, random)
    return fit_cascade(copies, shape, problems, settings.cascade, random, start_error)


def network_member(
    cases: list[WorkingCase], shape: Shape, settings: Settings, member: int
) -> Network:
    random = np.random.default_rng([settings.seed, 2, member])
    copies = augmented(cases, shape, settings.augmentation, random)
    steps = round(settings.refinement.steps * effort(cases))
    return fit_network(copies, shape, settings.refinement, steps, random)


def _shares(
    training: list[WorkingCase], shape: Shape, members: int, settings: Settings
) -> list[tuple[list[WorkingCase], Shape]]:
    """What each member learns from."""
    if not leaves_out(members, settings):
        return [(training, shape)] * members
    return [without_fold(training, shape, member, settings) for member in range(members)]


def _neighbour(
    training: list[WorkingCase], cavity: Shape, place: int, settings: Settings
) -> Neighbour:
    name = training[0].structures[place]
    cases, frames = enclosed_cases(training, place, name)
    shape = fit_shape(cases)
    cascades = [
        cascade_member(cases, shape, settings, member, _NEIGHBOUR_START_RADII)
        for member in range(min(settings.cascade.members, _NEIGHBOUR_MEMBERS))
    ]
    networks = [
        network_member(cases, shape, settings, member)
        for member in range(min(settings.refinement.members, _NEIGHBOUR_MEMBERS))
    ]
    carried, attached = usual_place(shape, cavity.contours[frames], cavity.template)
    return Neighbour(
        place, Ensemble(shape, cascades, networks), carried, attached, name == MYOCARDIUM
    )
