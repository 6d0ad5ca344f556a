"""One row of a sample sheet: where a clip and its tracing are, and what is known of them."""

from dataclasses import dataclass, field
from pathlib import Path

from endotrace.data.sequence import Clicks


@dataclass(frozen=True)
class Row:
    """Frames count from 0 and points are (row, column), as everywhere inside the package."""

    id: str
    image: Path
    subject: str = ""
    view: str = ""
    split: str = ""
    """`train`, `test` or empty."""
    mask: Path | None = None
    es_mask: Path | None = None
    ed_mask: Path | None = None
    label: int | None = None
    """The cavity's value in the mask."""
    structures: tuple[tuple[str, int], ...] = ()
    """Further structures: their names, and their values in the mask."""
    es_frame: int | None = None
    ed_frame: int | None = None
    spacing_mm: tuple[float, float] | None = None
    """Between rows, and between columns; overrides the file's."""
    clicks: Clicks | None = None
    axis_order: str = ""
    """Of bare arrays, such as `tyx`; empty for the format's custom."""
    image_variable: str = ""
    mask_variable: str = ""
    """Which array is meant, in a file of several."""
    orientation: str = ""
    """One of `data.orientation.FLIPS`; empty to have it found."""
    height_cm: float | None = None
    weight_kg: float | None = None
    extra: dict[str, str] = field(default_factory=dict, hash=False)
    """The sheet's other columns, and those of the body's size, to carry into tables."""
    line: int = field(default=0, compare=False, repr=False)
    """The row's number as a spreadsheet shows it; 0 for a lone clip."""

    @property
    def mask_files(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.mask, self.es_mask, self.ed_mask) if path)

    @property
    def traced(self) -> bool:
        return bool(self.mask_files)

    @property
    def files(self) -> tuple[Path, ...]:
        """Every file or folder that the row names."""
        return (self.image, *self.mask_files)
