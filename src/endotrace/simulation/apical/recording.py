"""Scanning one view of a heart: the operator's settings, the scatterers, and the frames."""

import numpy as np

from endotrace.simulation.apical.anatomy import echo_power, right_hinges
from endotrace.simulation.apical.plane import Plane, along
from endotrace.simulation.apical.valves import Leaflet, draw_valve
from endotrace.simulation.probe import Probe, Screen
from endotrace.simulation.scanner import Scanner

PROBE = Probe(
    width=256,
    height=208,
    apex=128 + 0j,
    half_angle=np.radians(38),
    nearest=1.5,
    farthest=207,
    range_step=0.75,
    beam_step=np.radians(0.75),
    shape=(288, 112),
    wavelengths=(2.1, 3.1),
    pulse_sigma=0.8,
    beam_sigma=0.8,
    beam_spread=0.0135,
)
"""Its unit is a pixel of the default image, whatever the depth that the operator sets."""

_SCATTERERS = 45_000
_RENEWAL = 0.9
"""The angle by which systole turns each echo toward another, as tissue leaves the plane."""


def depth_mm(plane: Plane) -> float:
    """The first whole centimetre that shows the atrium and what lies just behind it."""
    return float(10 * np.ceil((np.abs(plane.paths(plane.atrium())).max() + 7) / 10))


def record(
    plane: Plane,
    beat: tuple[np.ndarray, np.ndarray],
    steps: np.ndarray,
    size: int,
    random: np.random.Generator,
) -> np.ndarray:
    """(frame, row, column) uint8. Frame k shows step `steps[k]` of the beat, with its own noise."""
    unit_mm = depth_mm(plane) / PROBE.height
    scanner, screen = _draw_scanner(random), Screen(PROBE, size)
    paths, amplitudes = _draw_scatterers(plane, unit_mm, random)
    leaflets = _draw_leaflets(plane, random)
    frames = np.zeros((len(steps), *PROBE.pixel_points(size).shape), np.uint8)
    for step, (contraction, opening) in enumerate(zip(*beat, strict=True)):
        turn = _RENEWAL * contraction
        tissue = along(paths, contraction), [np.cos(turn), np.sin(turn)] @ amplitudes
        parts = [tissue, *(leaflet.echoes(contraction, opening) for leaflet in leaflets)]
        points, echoes = map(np.concatenate, zip(*parts, strict=True))
        lines = scanner.lines(PROBE.apex + points / unit_mm, echoes)
        for frame in np.flatnonzero(steps == step):
            frames[frame] = screen.shown(scanner.grey(lines, random))
    return frames


def _draw_scanner(random: np.random.Generator) -> Scanner:
    beams = np.linspace(-1, 1, PROBE.shape[1])
    haze_db = random.uniform(-8, 0) - random.uniform(0.17, 0.28) * PROBE.ranges
    return Scanner(
        white_db=random.uniform(10, 18),
        dynamic_range_db=random.uniform(54, 64),
        slope_db=random.uniform(-4, 3),
        blood_db=random.uniform(-20, -13) - 4 * beams**2,
        clutter=PROBE.white_noise(random, np.maximum(haze_db, -25)),
        probe=PROBE,
    )


def _draw_scatterers(
    plane: Plane, unit_mm: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Their (2, scatterer) paths, and two unrelated complex echoes of each."""
    # Even in range and angle, so closest together near the probe, as the beams are.
    reach, spread = PROBE.ranges.max(), PROBE.beam_step * PROBE.shape[1] + 0.1
    ranges = random.uniform(0, reach, _SCATTERERS)
    angles = random.uniform(-spread / 2, spread / 2, _SCATTERERS)
    points = plane.unplaced(1j * unit_mm * ranges * np.exp(1j * angles))
    areas = ranges * reach * spread / _SCATTERERS
    powers = echo_power(plane, points, random) * areas
    amplitudes = random.normal(size=(2, _SCATTERERS, 2)) @ [1, 1j] * np.sqrt(powers / 2)
    return plane.paths(points[powers > 0]), amplitudes[:, powers > 0]


def _draw_leaflets(plane: Plane, random: np.random.Generator) -> list[Leaflet]:
    # The anterior leaflet, which is the longer, hangs from the septal side or the anterior wall.
    hinges = plane.endocardium()[[0, -1] if plane.view == "4CH" else [-1, 0]]
    leaflets = draw_valve(plane.paths(hinges), random.uniform(1, 8), random)
    if plane.view == "4CH":
        leaflets += draw_valve(plane.paths(right_hinges(plane)), random.uniform(-7, 1), random)
    return leaflets
