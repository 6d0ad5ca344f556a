"""Segmenting by atlases: find the heart, register the likeliest atlases, and let them vote."""

import numpy as np
from scipy import ndimage
from skimage.feature import match_template

from endotrace.data.working import Estimate, WorkingSequence
from endotrace.methods.peers.atlas import registration
from endotrace.methods.peers.atlas.library import Atlas, appearance, direction_of
from endotrace.methods.peers.regions import against_the_rest, window_around
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.settings.peers import AtlasSettings

_SEARCH_ATLASES = 20
_SEARCH_ZOOMS = (0.8, 1.0, 1.25)
_CONTOUR_SMOOTHING_PX = 1.5


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    atlases: list[Atlas] = parts["atlases"].atlases
    clicks, phases = sequence.clicks, sequence.phases
    frames = [appearance(frame, sequence.sector) for frame in sequence.frames]
    centre = clicks.centre if clicks else _find_cavity(frames, phases, atlases)
    with registration.one_itk_thread():
        scores = [
            _frame_scores(frame, phase, centre, direction_of(clicks), atlases, settings.atlas)
            for frame, phase in zip(frames, phases, strict=True)
        ]
    return Estimate(np.stack(scores, axis=1))


def _find_cavity(
    frames: list[np.ndarray], phases: np.ndarray, atlases: list[Atlas]
) -> tuple[float, float]:
    """Where the atlases, each at its best size, correlate best with the clip's extreme phases."""
    votes = np.zeros(frames[0].shape)
    for index in {int(phases.argmin()), int(phases.argmax())}:
        for atlas in atlases[:_SEARCH_ATLASES]:
            image = atlas.at(phases[index])[0]
            matches = [_matches(frames[index], image, atlas.centre, z) for z in _SEARCH_ZOOMS]
            votes += np.max(matches, axis=0).clip(min=0) ** 2
    row, column = np.unravel_index(ndimage.gaussian_filter(votes, 2).argmax(), votes.shape)
    return float(row), float(column)


def _matches(
    frame: np.ndarray, image: np.ndarray, centre: tuple[float, float], zoom: float
) -> np.ndarray:
    """The correlation of the zoomed `image` with `frame`, for each position of its `centre`."""
    template = ndimage.zoom(image, zoom, order=1)
    before = (zoom * np.array(centre)).astype(int)
    after = np.array(template.shape) - 1 - before
    return match_template(np.pad(frame, np.column_stack([before, after])), template)


def _frame_scores(
    frame: np.ndarray,
    phase: float,
    centre: tuple[float, float],
    direction: float | None,
    atlases: list[Atlas],
    settings: AtlasSettings,
) -> np.ndarray:
    target = registration.padded_frame(frame)
    candidates = []
    for atlas in atlases:
        image, masks = atlas.at(phase)
        turn = 0.0 if direction is None or atlas.direction is None else direction - atlas.direction
        start = registration.placement(atlas.centre, centre, turn)
        seen = registration.resampled(target, registration.itk_image(image), start)
        if seen.any() and image.any():
            likeness = np.corrcoef(seen.ravel(), image.ravel())[0, 1]
            candidates.append((likeness, [image, *masks], start))
    candidates.sort(key=lambda candidate: -candidate[0])

    fits, covered = [], np.zeros(frame.shape, bool)
    for _, layers, start in candidates[: settings.registered]:
        affine = registration.affine_fit(registration.itk_image(layers[0]), target, start, settings)
        structures = registration.itk_image(np.sum(layers[1:], axis=0))
        whole = registration.itk_image(frame)
        covered |= registration.resampled(structures, whole, affine.GetInverse()) > 0.5
        fits.append((layers, affine))

    shares = np.zeros((len(atlases[0].masks), *frame.shape), np.float32)
    if covered.any():
        rows, columns = window_around(covered, settings.margin_px // 2)
        window = registration.itk_image(frame[rows, columns], (rows.start, columns.start))
        warped = np.stack([registration.deformed(*fit, window, settings) for fit in fits])
        shares[:, rows, columns] = fused(frame[rows, columns], warped, settings)
    shares = ndimage.gaussian_filter(shares, _CONTOUR_SMOOTHING_PX, axes=(1, 2))
    return against_the_rest(np.concatenate([1 - shares.sum(axis=0, keepdims=True), shares]))


def fused(image: np.ndarray, warped: np.ndarray, settings: AtlasSettings) -> np.ndarray:
    """Each structure's share of the vote, in which an atlas counts most where it fits `image`.

    `warped` is (atlas, layer, row, column): each atlas's image, and then its masks.
    """
    mismatch = ndimage.gaussian_filter((warped[:, 0] - image) ** 2, settings.patch_px, axes=(1, 2))
    weights = (mismatch + 0.01) ** -settings.weight_power
    return np.einsum("arc,asrc->src", weights / weights.sum(axis=0), warped[:, 1:])
