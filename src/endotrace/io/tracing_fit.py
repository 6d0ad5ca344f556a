"""How well a tracing follows the edges of its image, as it lies and as it might have been meant."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from endotrace.data.grey import grey_frames
from endotrace.data.grid import tent_weights
from endotrace.data.sector import find_sector
from endotrace.data.sequence import Sequence, Tracing

_FRAMES_SEEN = 4
_RADIUS_PX = 12
"""Of the cavity on the grid where edges are compared, whatever the heart's size."""
_LONGEST_SIDE_PX = 256
_BLUR_PX = 1.0
_SLACK = 0.15
"""How far, in cavity radii, a sound tracing may lie from the steepest edge."""
_TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "flipped left to right": lambda masks: masks[:, :, ::-1],
    "flipped top to bottom": lambda masks: masks[:, ::-1],
    "turned by 180°": lambda masks: masks[:, ::-1, ::-1],
    "transposed": lambda masks: masks.swapaxes(1, 2),
    "turned by 90° anticlockwise": lambda masks: np.rot90(masks, 1, (1, 2)),
    "turned by 90° clockwise": lambda masks: np.rot90(masks, -1, (1, 2)),
}


@dataclass(frozen=True)
class Placement:
    change: str
    agreement: float
    """From 1, where the image brightens outward all along the outline, to -1 for bright blood."""


@dataclass(frozen=True)
class Fit:
    outside: float
    """The share of the cavity that lies off the sector."""
    agreement: float
    """As in `Placement`, of the tracing as it lies."""
    turned: tuple[Placement, ...]
    moved: tuple[Placement, Placement]
    """The best places for dark and for bright blood."""


def tracing_fit(sequence: Sequence, tracing: Tracing) -> Fit:
    traced = tracing.traced_frames
    seen = traced[np.unique(np.linspace(0, len(traced) - 1, _FRAMES_SEEN).round().astype(int))]
    cavities, sector = tracing.labels[seen] == 1, find_sector(sequence.frames)
    rows, columns = _coarsening(cavities, sequence.spacing)

    def coarse(images: np.ndarray) -> np.ndarray:
        return rows @ images.astype(np.float32) @ columns.T

    greys = np.array(list(grey_frames(sequence.frames[seen], sector)))
    edges = _edge_directions(coarse(greys), coarse(sector[None]))

    def agreements(masks: np.ndarray) -> np.ndarray:
        return _agreement_by_shift(edges, coarse(masks))

    by_shift = agreements(cavities)
    turned = (
        Placement(change, _near(agreements(masks)))
        for change, turn in _TURNS.items()
        if (masks := turn(cavities)).shape == cavities.shape
    )
    steps = np.divide(sector.shape, (len(rows), len(columns)))
    moved = _moved(by_shift, by_shift.argmax(), steps), _moved(by_shift, by_shift.argmin(), steps)
    outside = np.count_nonzero(cavities & ~sector) / np.count_nonzero(cavities)
    return Fit(outside, _near(by_shift), tuple(turned), moved)


def _coarsening(cavities: np.ndarray, spacing: tuple[float, float]) -> list[np.ndarray]:
    """For rows and for columns, the matrix that resamples to square pixels."""
    radius = np.sqrt(np.count_nonzero(cavities) / len(cavities) * np.prod(spacing) / np.pi)
    extents = np.multiply(cavities.shape[1:], spacing)
    pixel = max(radius / _RADIUS_PX, extents.max() / _LONGEST_SIDE_PX)
    counts = np.maximum(np.round(extents / pixel).astype(int), 4)
    return [
        tent_weights((np.arange(count) + 0.5) * size / count - 0.5, size, max(size / count, 1))
        for size, count in zip(cavities.shape[1:], counts, strict=True)
    ]


def _blurred(images: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(images, _BLUR_PX, axes=(1, 2))


def _gradients(images: np.ndarray) -> np.ndarray:
    """As complex numbers: the real part runs down the rows."""
    down, across = np.gradient(images, axis=(1, 2))
    return down + 1j * across


def _edge_directions(greys: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """Of length near 1 on any clear edge, so that one bright wall does not decide."""
    # Dividing by the sector's cover keeps its rim from counting as an edge.
    gradients = _gradients(_blurred(greys) / np.maximum(_blurred(sector), 1e-3)) * (sector > 0.5)
    lengths = np.abs(gradients)
    usual = np.median(lengths[:, sector[0] >= sector.max() / 2])
    return gradients / np.hypot(lengths, usual + 1e-3)


def _agreement_by_shift(edges: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The mean of the edges along the outward normal, with the unshifted masks at the centre."""
    normals = -_gradients(_blurred(masks))
    shape = [fft.next_fast_len(2 * size) for size in masks.shape[1:]]
    spectrum = (fft.fft2(edges, shape) * fft.fft2(normals, shape).conj()).sum(axis=0)
    return fft.fftshift(fft.ifft2(spectrum).real) / max(np.abs(normals).sum(), 1e-6)


def _near(by_shift: np.ndarray) -> float:
    """The strongest agreement, of either sign, within the slack."""
    reach = int(_SLACK * _RADIUS_PX)
    near = by_shift[tuple(slice(n // 2 - reach, n // 2 + reach + 1) for n in by_shift.shape)]
    return float(near.flat[np.abs(near).argmax()])


def _moved(by_shift: np.ndarray, index: np.intp, steps: np.ndarray) -> Placement:
    shift = np.subtract(np.unravel_index(index, by_shift.shape), np.array(by_shift.shape) // 2)
    down, right = np.round(shift * steps).astype(int)
    return Placement(f"moved by {right} pixels in x and {down} in y", float(by_shift.flat[index]))
