"""Spoiling the clicks on purpose, to measure how much they matter."""

import zlib
from dataclasses import replace

import numpy as np

from endotrace.data.sequence import Clicks
from endotrace.data.working import WorkingSequence
from endotrace.settings.common import StartSettings


def with_click_error(
    sequence: WorkingSequence, settings: StartSettings, seed: int, sequence_id: str
) -> WorkingSequence:
    clicks = sequence.clicks
    if clicks is None or not (settings.centre_error_px or settings.direction_error_deg):
        return sequence
    random = np.random.default_rng([seed, zlib.crc32(sequence_id.encode())])
    shift = settings.centre_error_px * np.exp(2j * np.pi * random.random())
    centre = complex(*clicks.centre) + shift
    toward = None
    if clicks.toward:
        turn = np.exp(1j * np.radians(settings.direction_error_deg) * random.choice([-1, 1]))
        tip = centre + (complex(*clicks.toward) - complex(*clicks.centre)) * turn
        toward = (tip.real, tip.imag)
    return replace(sequence, clicks=Clicks((centre.real, centre.imag), toward))
