"""Telling colour Doppler from the other colours on a scanner's screen.

A tint colours each grey level alike across the whole sector, traces and text are thin, and bars
and logos lie at the sector's rim or beyond. Flow is none of these.
"""

import numpy as np

from endotrace.io.readers.colours import coarse_step

_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32
)
_LEAST_CHROMA = 24
_LEVELS = 32
_TILES = 8
_WIDESPREAD = 0.4
_SMOOTH_LEVELS = 5
_PATCH_PX = 7
_PATCH_SHARE = 0.7
_RIM = 0.15
_STILL_RIM = 0.45
_LEAST_COVER = 0.002


def has_colour_flow(sample: list[np.ndarray], frames: np.ndarray) -> bool:
    """`sample` is a `ColourSample`'s frames, and `frames` the whole clip in grey."""
    if not any(np.abs(frame @ _TO_YCBCR[1:].T).max() > _LEAST_CHROMA / 2 for frame in sample):
        return False
    from scipy import ndimage

    from endotrace.data.sector import find_sector

    step = coarse_step(frames.shape[1:])
    sector = find_sector(frames)[::step, ::step]
    luma, blue, red = np.moveaxis(np.array(sample) @ _TO_YCBCR.T, -1, 0)
    chroma = blue + 1j * red
    coloured = np.abs(chroma - _tint(luma, chroma, sector)) > _LEAST_CHROMA
    density = ndimage.uniform_filter(coloured.astype(np.float32), (1, _PATCH_PX, _PATCH_PX))
    depth = ndimage.distance_transform_edt(np.pad(sector, 1))[1:-1, 1:-1]
    # Compression can make graphics pass for part of the sector, but it does not make them change.
    changing = np.abs(chroma - chroma.mean(axis=0)).max(axis=0) > _LEAST_CHROMA
    patches = (density > _PATCH_SHARE) & (
        depth > np.where(changing, _RIM, _STILL_RIM) * depth.max()
    )
    return bool(patches.sum(axis=(1, 2)).max() > _LEAST_COVER * sector.sum())


def _tint(luma: np.ndarray, chroma: np.ndarray, sector: np.ndarray) -> np.ndarray:
    """The chroma that each pixel would have as tissue. Each tile of the sector has one vote."""
    from scipy.ndimage import median_filter

    rows, columns = np.nonzero(sector)
    row_tile, column_tile = ((k - k.min()) * _TILES // (np.ptp(k) + 1) for k in (rows, columns))
    tiles = row_tile * _TILES + column_tile
    lumas, chromas = luma[:, sector], chroma[:, sector]
    cells = (
        np.minimum(lumas * _LEVELS // 256, _LEVELS - 1).astype(int) * _TILES**2 + tiles
    ).ravel()

    def sums(values: np.ndarray | None) -> np.ndarray:
        weights = None if values is None else values.ravel()
        return np.bincount(cells, weights, _LEVELS * _TILES**2).reshape(_LEVELS, -1)

    counts = sums(None)
    means = np.array([sums(part) for part in (lumas, chromas.real, chromas.imag)])
    means /= np.maximum(counts, 1)
    curve: list[tuple[float, complex]] = []
    for level, voters in enumerate(counts > 0):
        if not voters.any():
            continue
        grey, blue, red = np.median(means[:, level, voters], axis=1)
        # A level that few tiles have may be flow alone, unless it carries on from the last.
        last = curve[-1][1] if curve else 0
        widespread = voters.sum() > _WIDESPREAD * counts.any(axis=0).sum()
        if widespread or abs(complex(blue, red) - last) < _LEAST_CHROMA:
            curve.append((grey, complex(blue, red)))
    greys, tints = zip(*(curve or [(0.0, 0j)]), strict=True)
    # A tint changes gradually, so a level that stands out from its neighbours is flow as well.
    blues, reds = (
        median_filter(part(tints), _SMOOTH_LEVELS, mode="nearest") for part in (np.real, np.imag)
    )
    return np.asarray(np.interp(luma, greys, blues + 1j * reds))
