"""From the values in a mask file to labels: the cavity 1, further structures 2, 3..."""

import numpy as np

from endotrace.errors import InputError
from endotrace.io.readers.raster import Raster
from endotrace.io.row import Row

_MOST_VALUES = 20


def mask_values(raster: Raster) -> tuple[np.ndarray, list[float]]:
    """The mask's frames and their distinct values. A grey-valued image is refused."""
    frames = raster.frames
    if raster.lossy and _is_blurred_binary(frames):
        frames = (frames > 127) * np.uint8(255)
    # NIfTI's scaling can leave labels a little off their whole numbers.
    if frames.dtype.kind == "f" and all(np.abs(f - np.rint(f)).max() < 0.02 for f in frames):
        frames = np.rint(frames)
    values = _distinct(frames)
    if len(values) > _MOST_VALUES or (len(values) > 2 and any(v % 1 for v in values)):
        raise InputError(
            f"is grey-valued, not a mask: it holds {_listed(values)}; "
            "save it with one whole number per structure, without smoothing or lossy compression"
        )
    return frames, values


def labels_of(frames: np.ndarray, values: list[float], row: Row) -> tuple[np.ndarray, str]:
    """uint8, numbered as in `Tracing`; and what was taken for the cavity."""
    cavity = _cavity_value(values, row)
    labels = np.zeros(frames.shape, np.uint8)
    for label, (_, value) in enumerate((("", cavity), *row.structures), 1):
        labels[frames == value] = label
    if cavity == 0:
        labels[(labels == 1).all(axis=(1, 2))] = 0  # A blank frame.
    return labels, f"the value {cavity:g}"


def method_labels(frames: np.ndarray, values: list[float]) -> np.ndarray:
    """Values that are labels already, as uint8; 0/255 becomes 0/1."""
    if set(values) <= {0, 255}:
        return (frames > 0).view(np.uint8)
    if not set(values) <= set(range(256)):
        raise InputError(f"holds values from {values[0]:g} to {values[-1]:g}, not labels")
    return frames.astype(np.uint8, copy=False)


def _cavity_value(values: list[float], row: Row) -> float:
    if row.label in values:
        return row.label
    others = [value for value in values if value and value not in dict(row.structures).values()]
    if not any(values):
        raise InputError("is empty: no frame is traced")
    # Label 1 is what a two-valued mask means, however a picture format scaled it.
    if row.label is not None and (row.label, values) != (1, [0, 255]):
        raise InputError(f"has no label {row.label}: it holds {_listed(values)}")
    if len(others) != 1:
        raise InputError(f"holds {_listed(values)}; give the cavity's in the sheet's label column")
    return others[0]


def check_cavity(labels: np.ndarray, what: str) -> None:
    """Of labels that lie on their clip. `what` was taken for the cavity."""
    from scipy import ndimage

    cavities = (frame == 1 for frame in labels)
    cavity = next((inside for inside in cavities if inside.any()), None)
    if cavity is None:
        raise InputError(f"has {what} everywhere, so no frame is traced")
    if np.concatenate([cavity[0], cavity[-1], cavity[:, 0], cavity[:, -1]]).mean() > 0.5:
        raise InputError(f"{what} is the background; give the cavity's in the sheet's label column")
    box = cavity[ndimage.find_objects(cavity.view(np.uint8))[0]]
    holes = ndimage.binary_fill_holes(box) & ~box
    # Papillary muscles leave holes too, but small ones or off the centre.
    if holes[len(box) // 2, box.shape[1] // 2] and holes.sum() > 0.15 * box.sum():
        raise InputError(f"{what} draws a ring, not a filled cavity; fill it, or check the label")


def _distinct(frames: np.ndarray) -> list[float]:
    """A value first appears where a run begins, and masks have few runs."""
    found: set[float] = set()
    for frame in frames:
        flat = frame.ravel()
        found.update(flat[:1].tolist(), np.unique(flat[1:][flat[1:] != flat[:-1]]).tolist())
        if len(found) > _MOST_VALUES:
            break
    return sorted(found)


def _is_blurred_binary(frames: np.ndarray) -> bool:
    """Black and white, but for the ringing that JPEG or video compression leaves at edges."""
    if frames.dtype != np.uint8:
        return False
    white = np.count_nonzero(frames > 191)
    stray = np.count_nonzero(frames > 63) - white
    faint = np.count_nonzero(frames > 15) - white - stray
    return bool(stray < 0.05 * white and faint < 0.25 * white)


def _listed(values: list[float]) -> str:
    if len(values) <= _MOST_VALUES:
        return "the values " + ", ".join(f"{value:g}" for value in values)
    first = ", ".join(f"{value:g}" for value in values[:6])
    return f"{len(values)} or more values ({first} ... {values[-1]:g})"
