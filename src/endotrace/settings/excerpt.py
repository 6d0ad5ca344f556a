"""Settings of corrective learning, and of the path that is built from it."""

from typing import Annotated, Any

from pydantic import Field

from endotrace.settings.section import Section


class PatchSettings(Section):
    """A pixel's neighbourhood: square grids of cell means, fine nearby and coarse far away."""

    cells_px: tuple[Annotated[int, Field(ge=1, le=31)], ...] = Field(
        (3, 9, 21), min_length=1, max_length=5
    )
    """The side of a cell in each grid. Odd sides keep the grids centred."""
    appearance_radius: int = Field(3, ge=0, le=6)
    """Cells to each side of the pixel, in the image."""
    context_radius: int = Field(2, ge=0, le=6)
    """The same in earlier segmentations and probability maps."""
    contrast_px: int = Field(45, ge=3, le=201)
    """The side of the square within which local contrast is measured."""


class BoostingSettings(Section):
    """One AdaBoost classifier."""

    stumps: int = Field(400, ge=1, le=10_000)
    learning_rate: float = Field(0.5, gt=0, le=1)
    candidates: int = Field(60, ge=1)
    """Features searched in each round, drawn at random."""
    trimming: float = Field(0.05, ge=0, lt=1)
    """The search skips samples lighter than this share of the mean weight."""


class CorrectiveSettings(Section):
    """The stages that follow the host."""

    stages: int = Field(0, ge=0, le=10)
    """0 leaves the host uncorrected."""
    simplified: bool = True
    """Aim each stage but the last at a simplified problem. False is plain auto-context."""
    first_capacity: int = Field(32, ge=1, le=1000)
    """Stumps in the classifier whose output is the first simplified problem."""
    capacity_growth: float = Field(2, gt=1, le=10)
    """The factor on that number from each stage to the next, up to `boosting.stumps`."""
    stacked: bool = True
    """Train each stage on earlier results that came from cross-validation."""
    folds: int = Field(3, ge=2)
    """By subject, for stacking and for H(D|C)."""
    dilation_px: float = Field(12, gt=0, le=100)
    """How far a label's working region reaches beyond its last segmentation."""
    smoothing_px: float = Field(2, ge=0, le=10)
    """Standard deviation of the Gaussian that smooths each classifier's logit."""
    frames: int = Field(200, ge=4, le=2000)
    """Training frames: traced ones up to this number, and augmented copies to fill it."""
    augmented: bool = True
    samples: int = Field(20_000, ge=100, le=100_000)
    """Training pixels for each label."""
    probe_stumps: int = Field(100, ge=1, le=10_000)
    """The size of the fixed classifier that measures H(D|C)."""
    patch: PatchSettings = Field(default_factory=PatchSettings)
    boosting: BoostingSettings = Field(default_factory=BoostingSettings)


def _without_host(**changes: Any) -> dict[str, Any]:
    return {"host": "none", "corrective": {"stages": 4, **changes}}


METHODS: dict[str, dict[str, Any]] = {
    "path-excerpt": _without_host(),
    "excerpt-single": _without_host(stages=1),
    "paper-corrected": {"host": "level-set", "corrective": {"stages": 1}},
    "auto-context": _without_host(simplified=False),
    "excerpt-unstacked": _without_host(stacked=False),
}
