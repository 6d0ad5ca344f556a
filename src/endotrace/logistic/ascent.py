"""Joint ascent of J in φ and θ (eqs. 8 and 9)."""

from dataclasses import dataclass

import numpy as np

from endotrace.logistic.level_set import evolve, initial_phi
from endotrace.logistic.objective import Contour, Objective, Placement

_FREE = {"all": np.s_[0:8], "grey": np.s_[0:2], "pose": np.s_[2:8], "none": np.s_[0:0]}
_STEP_SHARES = (np.repeat([1, 1.7], [2, 6]), 0.6, 0.2)
"""Of the Gauss-Newton step, tried in turn. Overshooting the pose pays, since φ will follow it."""


@dataclass(frozen=True, eq=False)
class Ascent:
    phi: np.ndarray
    objective: np.ndarray
    """J at the start and after each iteration."""
    theta: np.ndarray
    """(iteration + 1, 8)."""
    converged: bool
    """The contour and the template came to rest, and no frame lost its cavity."""


def ascend(objective: Objective, scale_bounds: tuple[float, float]) -> Ascent:
    """From the template at θ*, take turns to evolve φ and to step θ."""
    settings = objective.settings
    phi = initial_phi(objective.window.start)
    contour, placement = objective.contour(phi), objective.place(objective.theta_star)
    values, thetas = [objective.value(contour, placement)], [placement.theta]
    at_rest = False
    while not at_rest and len(values) <= settings.max_iterations:
        before = contour.inside, placement.shape
        phi = evolve(phi, *objective.phi_terms(placement))
        contour = objective.contour(phi)
        placement, value = _step_theta(objective, contour, placement, scale_bounds)
        values.append(value)
        thetas.append(placement.theta)
        swept = max(
            np.abs(contour.inside - before[0]).sum(), np.abs(placement.shape - before[1]).sum()
        )
        at_rest = contour.length == 0 or swept < settings.tolerance_px * contour.length
    converged = bool(at_rest and (phi > 0).any(axis=(1, 2)).all())
    return Ascent(phi, np.array(values), np.array(thetas), converged)


def _step_theta(
    objective: Objective, contour: Contour, placement: Placement, scale_bounds: tuple[float, float]
) -> tuple[Placement, float]:
    """A step that raises J, if there is one. θ mixes units, so a plain gradient step would fail."""
    value, free = objective.value(contour, placement), _FREE[objective.settings.free]
    if objective.settings.free == "none":
        return placement, value
    gradient, curvature = objective.theta_derivatives(contour, placement)
    # The damping holds what the frames cannot show, such as the drift of a single frame.
    curvature += np.diag(1e-4 * curvature.diagonal() + 1e-3)
    step = np.zeros(8)
    step[free] = np.linalg.solve(curvature[free, free], gradient[free])
    for share in _STEP_SHARES:
        theta = placement.theta + share * step
        scale = np.hypot(*theta[2:4])
        theta[2:4] *= np.clip(scale, *scale_bounds) / scale
        trial = objective.place(theta)
        if (reached := objective.value(contour, trial)) > value:
            return trial, reached
    return placement, value
