"""What the model saw and believed at the end of a segmentation, for figures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from endotrace.data.working import WorkingSequence
from endotrace.logistic.extended_image import (
    component_weights,
    intensity_components,
    template_features,
)
from endotrace.logistic.fused import logit_and_gradient
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.distance import heaviside
from endotrace.template.kernel import KernelExpansion
from endotrace.template.pose import Pose, pixel_points


@dataclass(frozen=True, eq=False)
class Inspection:
    """Images are (frame, row, column) on the working grid, at the final θ."""

    extended: np.ndarray
    """(6, ...): grey level, local mean, local standard deviation, row, column and time."""
    features: np.ndarray
    """(6, ...): the same in template space, as f sees them; a dropped component is 0."""
    myocardium_probability: np.ndarray
    """1 − sigmoid(f), which is what the paper's figures show."""
    placed_shape: np.ndarray
    """s(T²(u))."""
    window: np.ndarray
    """The pixels that J summed over. f is not trained far outside them."""
    pose: Pose
    gain: float
    offset: float
    f: KernelExpansion
    component_weights: np.ndarray

    def probability_curve(
        self, frame: int, row: int, column: int, levels: np.ndarray
    ) -> np.ndarray:
        """The probability of myocardium at one pixel, were its neighbourhood at each of `levels`.

        Levels are normalised (blood 20, myocardium 70). They replace the grey level and the local
        mean; the other components keep the pixel's own values.
        """
        features = np.tile(self.features[:, frame, row, column], (len(levels), 1))
        features[:, :2] = np.outer(levels, self.component_weights[:2])
        return expit(-self.f(features))


def inspect(
    sequence: WorkingSequence,
    settings: Settings,
    parts: Parts,
    diagnostics: Mapping[str, np.ndarray],
) -> Inspection:
    """Rebuild the last iteration from a level-set segmentation's `diagnostics`."""
    thetas, origin = diagnostics["theta"], complex(*diagnostics["origin"])
    start, pose = (Pose.from_vector(theta[2:], origin) for theta in thetas[[0, -1]])
    gain, offset = thetas[-1, :2].tolist()
    shape, weights = parts["mean_shape"], component_weights(settings.features)
    height, width = sequence.sector.shape
    box = (slice(0, height), slice(0, width))
    points, phases = pixel_points(box), sequence.phases[:, None, None]

    intensities = intensity_components(sequence.frames, box, settings.features.smoothing_px)
    placed = pose.to_template(points, phases)
    features = template_features(intensities, gain, offset, placed, phases, weights)
    logit, _ = logit_and_gradient(parts["ivm"], features.reshape(6, -1))
    times = phases * settings.features.time_scale
    from_start = shape.at(start.to_template(points, phases), phases)
    return Inspection(
        extended=np.stack(np.broadcast_arrays(*intensities, points.real, points.imag, times)),
        features=features,
        myocardium_probability=expit(-logit).reshape(sequence.frames.shape),
        placed_shape=heaviside(shape.at(placed, phases)),
        window=from_start > -settings.level_set.reach_px,
        pose=pose,
        gain=gain,
        offset=offset,
        f=parts["ivm"],
        component_weights=weights,
    )
