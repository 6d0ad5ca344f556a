"""A phased-array scanner: from scatterers' echoes to a B-mode picture."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, ndimage

from endotrace.simulation.heart import FIELD

APEX = complex(FIELD / 2, -10)
_HALF_ANGLE = np.radians(43)
_NEAREST, _FARTHEST = 12, 149
_RANGE_STEP, _BEAM_STEP = 1.0, np.radians(0.8)
_SHAPE = (160, 144)
"""Samples along each beam, and beams: the sector and a margin around it."""
_RANGES = _RANGE_STEP * (np.arange(_SHAPE[0])[:, None] + 0.5)

_WAVELENGTHS = (5.5, 7.5, 12)
"""Bands whose detected powers are averaged: frequency compounding."""
_PULSE_SIGMA = 2.7
_BEAM_SIGMA = np.hypot(2.25, 0.0255 * _RANGES)
_SIDE_LOBE_DB = -27
_NOISE_DB = -33
_GAMMA = 2


def pixel_points(size: int) -> np.ndarray:
    """The centres of an image's pixels."""
    along = (np.arange(size) + 0.5) * FIELD / size
    return along + 1j * along[:, None]


def _beam_coordinates(points: np.ndarray) -> np.ndarray:
    offsets = (points - APEX) / 1j
    return np.stack([np.abs(offsets) / _RANGE_STEP, np.angle(offsets) / _BEAM_STEP + _SHAPE[1] / 2])


@cache
def _transfer_functions() -> tuple[np.ndarray, np.ndarray]:
    """The point-spread function's spectra, along and across beams; both keep white noise's power.

    The beam widens with depth, and stands on a broad pedestal of side lobes.
    """

    def gaussian(count: int, sigma: np.ndarray | float) -> np.ndarray:
        spectrum = np.exp(-2 * (np.pi * fft.fftfreq(count) * sigma) ** 2)
        return spectrum / np.sqrt(np.mean(spectrum**2, axis=-1, keepdims=True))

    beams = _BEAM_SIGMA / (_RANGES * _BEAM_STEP)
    side_lobes = 10 ** (_SIDE_LOBE_DB / 20) * gaussian(_SHAPE[1], 4 * beams)
    along = gaussian(_SHAPE[0], _PULSE_SIGMA / _RANGE_STEP)
    return along[:, None], gaussian(_SHAPE[1], beams) + 1j * side_lobes


def _focused(echoes: np.ndarray) -> np.ndarray:
    """(band, sample, beam) echoes convolved with the point-spread function."""
    along, across = _transfer_functions()
    return fft.ifft(fft.ifft(fft.fft2(echoes) * along, axis=-2) * across)


def _white_noise(random: np.random.Generator, level_db: np.ndarray | float) -> np.ndarray:
    noise = random.normal(size=(len(_WAVELENGTHS), *_SHAPE, 2)) @ [1, 1j]
    return noise * np.sqrt(10 ** (level_db / 10) / 2)


@dataclass(frozen=True, eq=False)
class Scanner:
    """The operator's settings and the patient's acoustic window."""

    white_db: float
    dynamic_range_db: float
    slope_db: float
    """What depth gain fails to make up, from the probe to the far edge."""
    blood_db: float
    clutter: np.ndarray
    """Reverberation from the chest wall, which stands still and fades with depth."""

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Scanner":
        return cls(
            white_db=random.uniform(8, 13),
            dynamic_range_db=random.uniform(44, 50),
            slope_db=random.uniform(-5, 0),
            blood_db=random.uniform(-30, -25),
            clutter=_white_noise(random, random.uniform(-21, -14) - 0.17 * _RANGES),
        )

    def picture(
        self, points: np.ndarray, echoes: np.ndarray, size: int, random: np.random.Generator
    ) -> np.ndarray:
        """(row, column) uint8: 0 outside the sector, and at least 1 inside."""
        cells = np.round(_beam_coordinates(points)).astype(int)
        seen = ((cells >= 0) & (cells < np.array(_SHAPE)[:, None])).all(axis=0)
        ranges, received = np.abs(points[seen] - APEX), echoes[seen]
        lines = np.zeros((len(_WAVELENGTHS), *_SHAPE), complex)
        for band, wavelength in zip(lines, _WAVELENGTHS, strict=True):
            round_trip = np.exp(4j * np.pi * ranges / wavelength)
            np.add.at(band, tuple(cells[:, seen]), received * round_trip)
        # Depth gain evens out the growth of a beam's cell, so unit echoes give about unit power.
        lines /= np.sqrt(_RANGES * _BEAM_STEP * _RANGE_STEP)
        lines *= 10 ** (self.slope_db * _RANGES / _FARTHEST / 20)

        # Blood moves too fast to keep its speckle from one frame to the next.
        signal = _focused(lines + self.clutter + _white_noise(random, self.blood_db))
        detected = np.mean(np.abs(signal + _white_noise(random, _NOISE_DB)) ** 2, axis=0)
        level_db = 10 * np.log10(detected) - self.white_db
        return _scan_converted(np.clip(1 + level_db / self.dynamic_range_db, 0, 1) ** _GAMMA, size)


def _scan_converted(grey: np.ndarray, size: int) -> np.ndarray:
    pixels = pixel_points(size)
    offsets = (pixels - APEX) / 1j
    in_reach = (np.abs(offsets) > _NEAREST) & (np.abs(offsets) < _FARTHEST)
    sector = in_reach & (np.abs(np.angle(offsets)) < _HALF_ANGLE)
    picture = ndimage.map_coordinates(grey, _beam_coordinates(pixels), order=1)
    return (np.round(1 + 254 * picture) * sector).astype(np.uint8)
