"""Who a subject is. Weak ventricles are large, round and thin, and have large atria."""

from dataclasses import dataclass

import numpy as np

from endotrace.simulation.apical.chamber import Chamber
from endotrace.simulation.apical.heart import Heart, Motion
from endotrace.simulation.apical.rhythm import Rhythm
from endotrace.simulation.heart import Ripple

_EF_PERCENT = np.linspace(21.5, 68.5, 10)[[7, 3, 9, 0, 5, 8, 2, 6, 1, 4]]
"""Taken in turn, so that any ten consecutive subjects span the range."""
_EF_JITTER = 1.5


@dataclass(frozen=True, eq=False)
class Patient:
    height_cm: int
    weight_kg: int
    heart: Heart
    rhythm: Rhythm


def draw_patient(seed: int, index: int) -> Patient:
    random = np.random.default_rng([seed, index, 1])
    ef_percent = _EF_PERCENT[index % len(_EF_PERCENT)] + random.uniform(-_EF_JITTER, _EF_JITTER)
    height_cm = int(random.integers(154, 192))
    weight_kg = round(random.uniform(20, 32) * (height_cm / 100) ** 2)
    build = (height_cm * weight_kg / (172 * 76)) ** 0.2
    heart = _draw_heart(ef_percent / 100, build, random)
    return Patient(height_cm, weight_kg, heart, Rhythm.draw(random))


def _draw_heart(ef: float, build: float, random: np.random.Generator) -> Heart:
    failure = float(np.interp(ef, [0.2, 0.6], [1, 0]))
    radius = build * (random.uniform(22, 26) + 6 * failure)
    mouth = radius * random.uniform(0.68, 0.78)
    ventricle = Chamber(
        length=build * (random.uniform(76, 88) + 9 * failure),
        radius=radius,
        mouth=mouth,
        widest=random.uniform(0.56, 0.7),
        taper=random.uniform(0.5, 0.6),
    )
    atrium = Chamber(
        length=build * (random.uniform(33, 41) + 15 * failure),
        radius=mouth * (random.uniform(1, 1.12) + 0.08 * failure),
        mouth=mouth,
        widest=random.uniform(0.5, 0.6),
        taper=random.uniform(0.38, 0.48),
    )
    lean = Ripple.draw(random, 1, [0.04, 0.015, 0.012])
    lean.harmonics[0] += random.uniform(0.02, 0.1)  # The septum is flatter than the free wall.
    descent = ef * random.uniform(0.255, 0.3)
    motion = Motion(
        descent=descent,
        rocking=descent * complex(random.uniform(0, 0.4), random.uniform(-0.2, 0.2)),
        saddle=Ripple.draw(random, 1, [0, 0.06]),
        shortening=Ripple.draw(random, 0, [0.12 + 0.4 * failure, 0.03]),
        apical_excess=random.uniform(-0.1, 0.25) - 0.4 * failure,
        atrial_widening=ef * random.uniform(0.25, 0.4),
    )
    return Heart(
        ventricle=ventricle,
        atrium=atrium,
        lean=lean,
        wave=Ripple.draw(random, 1, [0.045, 0.02, 0.02]),
        atrial_lean=Ripple.draw(random, 1, [0.1, 0.015, 0.02]),
        thickness=Ripple.draw(random, random.uniform(8.5, 11.5) - failure, [0.08, 0.05]),
        obliquity=complex(*random.uniform(-0.1, 0.1, 2)),
        right_width=build * random.uniform(28, 37),
        motion=motion,
    ).ejecting(ef)
