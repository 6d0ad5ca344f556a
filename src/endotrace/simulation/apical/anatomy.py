"""What lies where in a view's plane at end-diastole, and how strongly it echoes, in dB of power."""

import numpy as np
from scipy import ndimage

from endotrace.simulation.apical.heart import SEPTUM
from endotrace.simulation.apical.plane import Plane
from endotrace.simulation.tissue import power

_STEP_MM = 0.8
_CORNER = complex(-140, -45)
_GRID = _CORNER + _STEP_MM * (np.arange(350) + 1j * np.arange(300)[:, None])
_THIN_WALL_MM = 4
"""Of the atria and the right ventricle."""
_ANISOTROPY_DB = 6
"""How much weaker muscle is along the beam than across it."""


def echo_power(plane: Plane, points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of the scatterers at these points of the plane. Blood has none: the scanner adds its echo."""
    ventricle, muscle, atrium, right = _regions(plane)
    depth, normal = _outside(ventricle | atrium, points)
    thin_walled = ndimage.distance_transform_edt(~(atrium | right)) * _STEP_MM < _THIN_WALL_MM
    beyond, outward = _outside(muscle | thin_walled, points)
    beam = plane.placed(points) * np.exp(1j * plane.tilt)
    facing, outer_facing = (np.cos(np.angle(n * beam.conj())) ** 2 for n in (normal, outward))

    level_db = random.uniform(-3, 1) + 2.5 * _mottle(points, 4, random)
    level_db += 3 * np.exp(-((depth / 1.5) ** 2)) - _ANISOTROPY_DB * (1 - facing)
    level_db += _wall_db(plane, points, random)
    in_muscle = _sampled(muscle, points) > 0.5
    thin_db = random.uniform(-9, -4) + 7 * facing + 4 * _mottle(points, 9, random)
    echoes = np.where(in_muscle, power(level_db), power(thin_db))

    outside = _surroundings(plane, points, beyond, outer_facing, random)
    echoes = np.where(beyond > 0, outside, echoes)
    echoes[(depth < 0) | (_sampled(right, points) > 0.5)] = 0
    for hinge in plane.endocardium()[[0, -1]]:
        ring = np.abs(points - hinge - 2.5 * np.sign(hinge.real) - 1j) / 3
        echoes += power(random.uniform(4, 11)) * np.exp(-(ring**2)) * (depth > 0)
    return echoes + _inner_muscle(plane, points, depth, random) * (depth < 0)


def right_hinges(plane: Plane) -> np.ndarray:
    """Of the tricuspid valve, which lies a little nearer the apex: the free wall's first."""
    level = np.array([plane.heart.ventricle.length - 2, plane.heart.ventricle.length - 7])
    septum = plane.heart.epicardium(level, SEPTUM)
    return 1j * level - septum - plane.heart.right_reach(level) * [1, 0]


def _regions(plane: Plane) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """On the grid: the ventricle, it with its muscle, the atrium, and the right heart's blood."""
    heart, level, across = plane.heart, _GRID.imag[:, :1], _GRID.real
    azimuths, side = plane.azimuth(np.array([1, -1])), (across[0] < 0).astype(int)
    inner, outer = heart.endocardium(level, azimuths), heart.epicardium(level, azimuths)
    blood, ventricular = np.abs(across) < inner[:, side], level < heart.ventricle.length
    muscle = (np.abs(across) < outer[:, side]) & ventricular
    # The septum thins at the valves, and runs on between the atria.
    past = np.clip((level - heart.ventricle.length + 4) / 9, 0, 1)
    partition = np.maximum(inner[:, 1:], 0.9 * heart.ventricle.mouth) + _THIN_WALL_MM
    septum = (1 - past) * outer[:, 1:] + past * partition
    right = (-across > septum) & (-across < outer[:, 1:] + heart.right_reach(level))
    right &= (plane.view == "4CH") & (heart.right_reach(level) > 0)
    return blood & ventricular, muscle, blood & ~ventricular, right


def _sampled(field: np.ndarray, points: np.ndarray) -> np.ndarray:
    places = (points - _CORNER) / _STEP_MM
    where = [places.imag, places.real]
    return ndimage.map_coordinates(field, where, float, order=1, mode="nearest")


def _outside(region: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's signed distance from a region, and the direction in which that grows."""
    steps = ndimage.distance_transform_edt(~region) - ndimage.distance_transform_edt(region)
    distance = ndimage.gaussian_filter(_STEP_MM * (steps - np.sign(steps) / 2), 1)
    down, across = np.gradient(ndimage.gaussian_filter(distance, 2))
    return _sampled(distance, points), _sampled(across, points) + 1j * _sampled(down, points)


def _mottle(points: np.ndarray, size_mm: float, random: np.random.Generator) -> np.ndarray:
    """A smooth random field of about unit variance."""
    noise = random.normal(size=(np.array(_GRID.shape) * _STEP_MM / size_mm + 2).astype(int))
    places = (points - _CORNER) / size_mm
    return 1.4 * ndimage.map_coordinates(noise, [places.imag, places.real], order=1, mode="mirror")


def _wall_db(plane: Plane, points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The left wall is bright. The right one lies against lung, and drops out in places."""
    share, right = points.imag / plane.heart.ventricle.length, points.real > 0

    def stretch(first: float, last: float) -> np.ndarray:
        middle, width = random.uniform(first, last), random.uniform(0.1, 0.2)
        return np.exp(-(((share - middle) / width) ** 2))

    left_db = random.uniform(4, 10) * np.clip(3 * share, 0, 1)
    left_db -= random.uniform(0, 10) * stretch(0.1, 0.9)
    right_db = random.uniform(0, 4) * share - random.uniform(6, 15) * stretch(0.15, 0.6)
    return np.where(right, right_db, left_db) - random.uniform(2, 7) * stretch(-0.05, 0.05)


def _surroundings(
    plane: Plane,
    points: np.ndarray,
    beyond: np.ndarray,
    facing: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """The pericardium, the tissue behind it where echo dies away, and the layered chest wall."""
    beyond, share = np.maximum(beyond, 0), points.imag / plane.heart.ventricle.length
    deep = np.clip(share, 0, 1.2)
    pericardium_db = random.uniform(-7, 1) + 9 * facing + 4 * _mottle(points, 14, random)
    pericardium_db += 7 * np.exp(-(((share - 0.85) / 0.3) ** 2)) * (points.real > 0)
    echoes = power(pericardium_db) * np.exp(-(((beyond - 1) / 1.8) ** 2))
    fading_db = np.minimum(beyond * random.uniform(0.35, 0.7), 15)
    patches_db = 4 * _mottle(points, 16, random) + 2.5 * _mottle(points, 4, random)
    echoes += power(random.uniform(-7, -2) + 3 * deep - fading_db + patches_db)
    depth = plane.placed(points).imag
    layers_db = 4 * _mottle(0.15 * points.real + 1j * depth, 1.6, random)
    chest = np.exp(-((depth / (plane.apex.imag - plane.heart.apical_thickness)) ** 4))
    return echoes + power(random.uniform(-1, 6) + layers_db) * chest


def _inner_muscle(
    plane: Plane, points: np.ndarray, depth: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Trabeculae and a papillary muscle, which tracings count as cavity."""
    heart = plane.heart
    apical = np.clip(1 - points.imag / (0.7 * heart.ventricle.length), 0, 1)
    strands_db = random.uniform(-14, -8) + 5 * _mottle(points, 2.5, random)
    echoes = power(strands_db) * apical * np.exp(-((depth / 3) ** 2))
    side = 1 if plane.view == "4CH" else -1
    level = np.array(random.uniform(0.48, 0.62) * heart.ventricle.length)
    wall = heart.endocardium(level, plane.azimuth(np.array(side)))
    offsets = points - side * (wall - random.uniform(2, 6)) - 1j * level
    offsets *= np.exp(-1j * side * random.uniform(0.1, 0.35))
    spread = (offsets.real / random.uniform(2, 4)) ** 2 + (offsets.imag / 11) ** 2
    return echoes + power(random.uniform(-13, -3)) * np.exp(-(spread**2))
