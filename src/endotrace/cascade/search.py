"""Finding the cavity: many starts run down the cascade, and the most credible end wins."""

import numpy as np

from endotrace.cascade.boundary import locate, strips_of
from endotrace.cascade.contours import similarity
from endotrace.cascade.filters import pyramid
from endotrace.cascade.network import Network
from endotrace.cascade.regression import Step, run_cascade
from endotrace.cascade.shape import Shape
from endotrace.data.curves import centroid
from endotrace.data.working import WorkingSequence

_KEY_FRAMES = 3
_PITCH_RADII = 0.6
_REACH_RADII = (0.65, 3.0)
_DEVIATIONS = 3
_AGREEMENT_RADII = 0.25
_SHARPNESS_POWER = 4


def find_start(
    sequence: WorkingSequence, shape: Shape, cascade: list[Step], network: Network
) -> np.ndarray:
    """The template, placed on the clicks or else where the cavity is found to be."""
    template, radius = shape.template, shape.radius
    if sequence.clicks:
        placed = template - centroid(template)
        return complex(*sequence.clicks.centre) + placed * shape.rotation(sequence.clicks)
    centres = likely_centres(sequence, shape)
    count = len(sequence.frames)
    keys = np.unique(np.linspace(0, count - 1, _KEY_FRAMES).round().astype(int))
    images = [pyramid(frame / 255, radius) for frame in sequence.frames[keys]]
    images = [image for image in images for _ in centres]
    starts = np.tile(centres[:, None] + template, (len(keys), 1))
    ends = run_cascade(cascade, images, starts, template)
    alone = np.arange(len(ends))
    _, spread = locate([network], strips_of([image[0] for image in images], ends, alone, shape))
    sharpness = (
        np.sqrt(np.abs(similarity(template, ends)[:, 0])) / spread.mean(axis=1)
    ) ** _SHARPNESS_POWER
    middles = ends.mean(axis=1)
    agreement = np.exp(
        -0.5 * (np.abs(middles[:, None] - middles) / (_AGREEMENT_RADII * radius)) ** 2
    )
    votes = agreement[np.argmax(agreement @ sharpness)] * sharpness
    found = votes @ ends / votes.sum()
    return found.mean() + template * np.exp(1j * np.angle(similarity(template, found)))


def likely_centres(sequence: WorkingSequence, shape: Shape) -> np.ndarray:
    """A hexagonal lattice over the region where the training cavities lay."""
    reach = np.clip(_DEVIATIONS * shape.offset[1] / shape.radius, *_REACH_RADII)
    along = np.arange(-6, 7)
    lattice = _PITCH_RADII * (along[:, None] + along * np.exp(1j * np.pi / 3)).ravel()
    within = lattice[np.hypot(lattice.real / reach[0], lattice.imag / reach[1]) <= 1]
    return complex(*(sequence.centre + shape.offset[0])) + shape.radius * within
