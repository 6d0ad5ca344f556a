"""The training stages of `path`."""

from dataclasses import dataclass

import numpy as np

from endotrace.cascade.augmentation import augmented, effort
from endotrace.cascade.boundary import fit_network
from endotrace.cascade.network import Network
from endotrace.cascade.regression import Step, fit_cascade
from endotrace.cascade.shape import Shape, fit_shape
from endotrace.cascade.steps import POSE_PROBLEMS, SHAPE_PROBLEMS
from endotrace.cascade.structures import Surroundings, fit_surroundings
from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings


@dataclass(frozen=True)
class Cascades:
    members: list[list[Step]]


@dataclass(frozen=True)
class Networks:
    members: list[Network]


@dataclass(frozen=True)
class Structures:
    surroundings: Surroundings | None
    """None when the cavity is the only structure."""


def learn_shape(training: list[WorkingCase], settings: Settings, parts: Parts) -> Shape:
    return fit_shape(training)


def learn_cascades(training: list[WorkingCase], settings: Settings, parts: Parts) -> Cascades:
    shape, members = parts["shape"], []
    surroundings = settings.augmentation.surroundings * settings.cascade.surroundings_share
    milder = settings.augmentation.model_copy(update={"surroundings": surroundings})
    for member in range(settings.cascade.members):
        random = np.random.default_rng([settings.seed, 1, member])
        copies = augmented(training, shape, milder, random)
        problems = POSE_PROBLEMS + SHAPE_PROBLEMS[member % len(SHAPE_PROBLEMS)]
        members.append(fit_cascade(copies, shape, problems, settings.cascade, random))
    return Cascades(members)


def learn_networks(training: list[WorkingCase], settings: Settings, parts: Parts) -> Networks:
    shape, members = parts["shape"], []
    steps = round(settings.refinement.steps * effort(training))
    for member in range(settings.refinement.members):
        random = np.random.default_rng([settings.seed, 2, member])
        copies = augmented(training, shape, settings.augmentation, random)
        members.append(fit_network(copies, shape, settings.refinement, steps, random))
    return Networks(members)


def learn_structures(training: list[WorkingCase], settings: Settings, parts: Parts) -> Structures:
    if len(training[0].masks) == 1:
        return Structures(None)
    random = np.random.default_rng([settings.seed, 3])
    return Structures(fit_surroundings(training, parts["shape"], random))
