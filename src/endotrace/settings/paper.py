"""Settings of Yue and Tagare's method. Lengths are in working pixels.

A setting marked "Departure" is not in the paper, and `as-printed` undoes it.
"""

from typing import Any, Literal

from pydantic import Field

from endotrace.settings.section import Section


class AlignmentSettings(Section):
    """Aligning the training tracings (section 4.2, step 1)."""

    rounds_to_mean: int = Field(2, ge=0, le=10)
    """Departure: after aligning to the first tracing, align this often to the mean shape."""
    rotation_width_deg: float = Field(6, gt=0)
    """How far rotation is expected to stray from the direction click, or from upright."""


class MeanShapeSettings(Section):
    """The mean shape s (section 4.2, step 1)."""

    phases: int = Field(7, ge=2, le=50)
    """Evenly spaced phases at which the tracings are averaged."""


class IntensitySettings(Section):
    """Measuring the grey levels that (a, b) send to 20 and 70 (section 4.2, step 1)."""

    wall_px: float = Field(6, ge=2, le=20)
    """Width of the band outside the endocardium that stands for myocardium."""


class FeatureSettings(Section):
    """The extended image (eq. 10)."""

    smoothing_px: float = Field(3.5, gt=0, le=30)
    """σ of the local statistics. Departure: the paper's 7 blurs small cavities away."""
    neighbourhood: bool = True
    """Include the local mean and standard deviation."""
    coordinates: bool = True
    """Include position and time."""
    time_scale: float = Field(3, ge=0)
    """The time coordinate is phase times this: 3 gives the paper's frame numbers, 0 drops time."""


class IvmSettings(Section):
    """Learning f with the import vector machine (sections 2 and 4.2, step 2)."""

    gamma: float = Field(0.0004, gt=0)
    """1 / 2σ² of the kernel. Departure: the paper's is 0.001."""
    ridge: float = Field(0.002, gt=0)
    """Penalty on the squared weights."""
    max_vectors: int = Field(100, ge=1, le=1000)
    tolerance: float = Field(2e-5, ge=0)
    """Stop when a further vector gains less log-likelihood per pixel than this."""
    candidates: int = Field(48, ge=1, le=1000)
    """Pixels tried for each new import vector."""
    pixels: int = Field(20_000, ge=500, le=500_000)
    """Training pixels, shared evenly among the sequences."""
    jitter: float = Field(1, ge=0, le=5)
    """Departure: train under errors of θ. 1 is 1.5 px, 4% of scale, 2° and 3 grey levels."""


class EstimatorSettings(Section):
    """The support vector regressions that give θ* (section 4.2, step 3)."""

    rings: int = Field(12, ge=1, le=64)
    sectors: int = Field(16, ge=1, le=64)
    radius_px: float = Field(48, ge=10, le=400)
    """Of the polar tiling, and of the disc whose histogram is taken."""
    bins: int = Field(16, ge=2, le=256)
    kernel_width: float = Field(1, gt=0)
    """2σ² of the kernel, as a multiple of the mean squared distance between training inputs."""
    penalty: float = Field(1, gt=0)
    """C of the regressions, whose targets are standardised."""
    copies: int = Field(600, ge=0, le=5000)
    """Departure: add this many moved, turned and scaled copies of the training images in all."""
    correct_clicks: bool = True
    """Departure: let the regression correct the clicked centre and direction."""
    measure_grey: bool = True
    """Departure: blend in the grey levels under the placed template, by cross-validation."""


class LevelSetSettings(Section):
    """The objective J and its ascent (eqs. 7 to 9)."""

    length_weight: float = Field(2, ge=0, le=50)
    """λ1."""
    shape_weight: float = Field(1, ge=0, le=50)
    """λ2."""
    prior_weight: float = Field(1, ge=0)
    """λ3."""
    free: Literal["all", "grey", "pose", "none"] = "all"
    """Which part of θ ascends; the rest is held at θ*."""
    jacobian: bool = True
    """Departure: weight J's sums by the transform's Jacobian, as if taken in template space."""
    learned_prior: bool = True
    """Departure: measure θ − θ* in units of θ*'s cross-validated error."""
    pose_prior: float = Field(30, ge=0)
    """With `learned_prior`, the cost per frame of one such unit in pose."""
    grey_prior: float = Field(30, ge=0)
    """The same in the grey levels."""
    scale_margin: float | None = Field(1.5, ge=1)
    """Departure: keep the scale within this factor of the training set's range."""
    reach_px: float = Field(18, ge=4, le=30)
    """J sums over the starting template and this margin around it."""
    max_iterations: int = Field(100, ge=1, le=10_000)
    tolerance_px: float = Field(0.03, ge=0)
    """Converged when an iteration moves the contour and the template less than this on average."""


_AS_PRINTED = {
    "alignment": {"rounds_to_mean": 0},
    "features": {"smoothing_px": 7},
    "ivm": {"gamma": 0.001, "jitter": 0},
    "estimator": {"copies": 0, "correct_clicks": False, "measure_grey": False},
    "level_set": {"jacobian": False, "learned_prior": False, "scale_margin": None}
    # As printed the cavity never stops shrinking, so it gets the paper's own count of iterations.
    | {"max_iterations": 20},
}

METHODS: dict[str, dict[str, Any]] = {
    "paper": {"host": "level-set"},
    "as-printed": {"host": "level-set", **_AS_PRINTED},
    "homogeneous": {
        "host": "level-set",
        "features": {"coordinates": False},
        "level_set": {"free": "grey"},
    },
    "homogeneous-free": {"host": "level-set", "features": {"coordinates": False}},
    "mean-shape": {"host": "mean-shape"},
}
