"""Weighing the boundary that the image suggests against shape, time and the centre click.

`spread` is that boundary's standard deviation: where it is large, the other evidence counts more.
"""

import numpy as np

from endotrace.data.curves import area, centroid, correlation_along, normals, smoothed

_DEPARTURE_RADII = 0.09
_CLICK_OUTLIER = 4.0
_ERROR_REACH_POINTS = 8
_TRUSTED_SPREAD_RADII = 0.04
_DOUBTFUL_SPREAD_RADII = 0.06


def with_shape_prior(
    found: np.ndarray, spread: np.ndarray, prior: np.ndarray, radius: float
) -> np.ndarray:
    """The posterior mean when the truth departs smoothly from `prior` (a Gaussian process)."""
    points, outward = found.shape[1], normals(found)
    departure = ((found - prior) * outward.conj()).real
    kernel = (_DEPARTURE_RADII * radius) ** 2 * (
        correlation_along(points, 5) + correlation_along(points, 1.5) / 4
    )
    noisy = kernel + spread[..., None] ** 2 * np.eye(points)
    believed = (kernel @ np.linalg.solve(noisy, departure[..., None]))[..., 0]
    return found + outward * (believed - departure)


def with_centre_click(
    contours: np.ndarray, spread: np.ndarray, click: complex, click_error: float
) -> np.ndarray:
    """One Kalman update of the errors that the frames share, by the click on their centroid."""
    mean = contours.mean(axis=0)
    deviation = np.sqrt((spread**2).mean(axis=0))
    covariance = np.outer(deviation, deviation) * correlation_along(len(mean), _ERROR_REACH_POINTS)
    lengths = np.abs(np.roll(mean, -1) - np.roll(mean, 1)) / 2
    lever = lengths * (mean - centroid(mean)) / area(mean)
    observed = np.array([lever.real, lever.imag])
    miss = np.array([click - centroid(contours).mean()]).view(float)
    expected = observed @ covariance @ observed.T + click_error**2 * np.eye(2)
    surprise = np.linalg.solve(expected, miss)
    # A click far off is more likely careless than right, so its pull fades.
    surprise /= max(1.0, miss @ surprise / _CLICK_OUTLIER)
    return contours + normals(contours) * (covariance @ observed.T @ surprise)


def doubtfulness(spread: np.ndarray, radius: float) -> np.ndarray:
    """Of each point over the whole clip: from 0 for a plain edge to 1 for none."""
    variance = (spread**2).mean(axis=0)
    return smoothed(variance / (variance + (_DOUBTFUL_SPREAD_RADII * radius) ** 2), 3)


def with_full_stroke(
    contours: np.ndarray, spread: np.ndarray, radius: float, shortfall: float
) -> np.ndarray:
    """A wall that is hard to see seems to move too little, by up to `shortfall` of its motion."""
    sizes = np.sqrt(np.abs(area(contours)))
    change = sizes - sizes.mean()
    per_size = change @ (contours - contours.mean(axis=0)) / (change @ change + 1e-9)
    from_middle = (sizes - (sizes.max() + sizes.min()) / 2)[:, None]
    return contours + shortfall * doubtfulness(spread, radius) * per_size * from_middle


def steadied(
    contours: np.ndarray, spread: np.ndarray, radius: float, steadiness: float
) -> np.ndarray:
    """Contours that move steadily from frame to frame, with the beat's amplitude kept."""
    sizes = np.sqrt(np.abs(area(contours)))
    if len(contours) < 3 or steadiness == 0 or np.ptp(sizes) < 1e-6:
        return contours
    # A wall that drops out in some frames follows the cavity's size as it does in the others.
    weights = 1 / (spread**2 + (_TRUSTED_SPREAD_RADII * radius) ** 2)
    shares, change = weights / weights.sum(axis=0), sizes[:, None] - sizes.mean()
    change = change - (shares * change).sum(axis=0)
    slope = (shares * change * contours).sum(axis=0) / (shares * change**2).sum(axis=0)
    following = (shares * contours).sum(axis=0) + slope * change
    contours = contours + spread**2 * weights * (following - contours)
    frames_to_change = sizes.std() / np.sqrt(np.mean(np.diff(sizes) ** 2))
    return _locally_quadratic(contours, max(steadiness * frames_to_change, 0.3))


def _locally_quadratic(values: np.ndarray, sigma: float) -> np.ndarray:
    """Smoothed along the first axis; unlike a moving average, this keeps peaks and ends."""
    result, reach = np.empty_like(values), max(2, int(3 * sigma))
    for frame in range(len(values)):
        near = np.arange(max(frame - reach, 0), min(frame + reach + 1, len(values)))
        root = np.exp(-0.25 * ((near - frame) / sigma) ** 2)
        design = np.vander((near - frame) / sigma, 3) * root[:, None]
        result[frame] = (np.linalg.pinv(design)[-1] * root) @ values[near]
    return result
