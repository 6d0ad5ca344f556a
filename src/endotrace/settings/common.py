"""Settings that every method shares."""

from pydantic import Field

from endotrace.settings.section import Section


class GridSettings(Section):
    """The working grid."""

    cavity_px: float = Field(45, ge=10, le=200)
    """Diameter of a disc with the training cavities' mean area, in working pixels."""
    native_tolerance: float = Field(1.5, ge=1)
    """The images' own pixels are kept when they are within this factor of the ideal."""
    window_cavities: float = Field(12, ge=3, le=40)
    """The image is cut to this many cavity diameters around the start."""


class StartSettings(Section):
    """Where segmentation starts."""

    clicks: bool = True
    """Use a sequence's two clicks where it has them."""
    find_orientation: bool = False
    """Try each way up, in training too, where the sheet states none. `path` does, and so
    does every method under `endotrace train`."""
    centre_error_px: float = Field(0, ge=0)
    """Move the centre click this many working pixels in a seeded direction, to test sensitivity."""
    direction_error_deg: float = Field(0, ge=0, le=180)
    """Turn the direction click by this angle, to a seeded side."""


class TrainingSettings(Section):
    """Who is trained on."""

    subjects: int | None = Field(None, ge=2)
    """Keep a seeded sample of this many subjects; smaller samples nest within larger ones."""


class ValidationSettings(Section):
    """Scoring each training subject by what was learned without it."""

    folds: int = Field(0, ge=0, le=20)
    """Fewer than 2 is no validation, and so no intervals. `path` has 5."""
