"""The extended image (eq. 10) and its transform T¹ into the feature template space (eq. 12)."""

from typing import Any

import numpy as np

from endotrace.settings.paper import FeatureSettings


def intensity_components(frames: np.ndarray, box: tuple[slice, slice], sigma: float) -> np.ndarray:
    """(3, frame, row, column) within `box`: grey level, local mean and local standard deviation."""
    rows, down = _gaussian_weights(box[0], frames.shape[1], sigma)
    columns, across = _gaussian_weights(box[1], frames.shape[2], sigma)
    around = frames[:, rows, columns]
    mean = down @ around @ across.T
    variance = down @ np.square(around) @ across.T - np.square(mean)
    return np.stack([frames[:, *box], mean, np.sqrt(np.maximum(variance, 0))])


def _gaussian_weights(side: slice, length: int, sigma: float) -> tuple[slice, np.ndarray]:
    """The pixels of one axis that `side` draws on, and the matrix that averages them."""
    reach = int(4 * sigma + 0.5)
    source = slice(max(side.start - reach, 0), min(side.stop + reach, length))
    gaps = np.arange(side.start, side.stop)[:, None] - np.arange(source.start, source.stop)
    weights = np.exp(-0.5 * np.square(gaps / sigma)) * (np.abs(gaps) <= reach)
    return source, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def component_weights(settings: FeatureSettings) -> np.ndarray:
    """(6,): what each component is multiplied by; 0 hides it from the kernel."""
    near, place = settings.neighbourhood, settings.coordinates
    return np.array([1, near, near, place, place, place * settings.time_scale], np.float32)


def template_features(
    intensities: np.ndarray,
    gain: Any,
    offset: Any,
    template_points: np.ndarray,
    phases: Any,
    weights: np.ndarray,
) -> np.ndarray:
    """(6, ...): T¹ of each pixel. The standard deviation scales by |a| and takes no b."""
    features = np.empty((6, *intensities.shape[1:]), np.float32)
    features[:2] = gain * intensities[:2] + offset
    features[2] = abs(gain) * intensities[2]
    features[3], features[4], features[5] = template_points.real, template_points.imag, phases
    np.multiply(features.T, weights, out=features.T)
    return features


def grey_derivatives(slope: np.ndarray, intensities: np.ndarray, gain: float) -> np.ndarray:
    """(2, pixel): ∂f/∂a and ∂f/∂b, from f's `slope` in the three intensity components."""
    by_gain = slope[0] * intensities[0] + slope[1] * intensities[1]
    by_gain += np.float32(np.sign(gain)) * slope[2] * intensities[2]
    return np.stack([by_gain, slope[0] + slope[1]])
