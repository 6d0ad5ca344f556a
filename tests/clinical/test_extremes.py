"""Clips that start or end before the heart has reached ED or ES."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from endotrace.clinical.beats import find_beats
from endotrace.clinical.measuring import measure_tracing
from endotrace.settings.simulation import ApicalSettings
from endotrace.simulation.apical.subject import simulate_apical


@cache
def simulated(index):
    return simulate_apical(index, "4CH", ApicalSettings(frames_per_beat=36, beats=2.2, size=128))


def flags(index, start, stop):
    """Of the true masks between two moments: 0 is ED, 1 is ES and 2 is the next ED."""
    sequence, tracing, known = simulated(index)
    ed, following = known.ed_frames[:2]
    es = next(frame for frame in known.es_frames if frame > ed)
    first, last = np.interp([start, stop], [0, 1, 2], [ed, es, following]).round().astype(int)
    cut = slice(first, last + 1)
    clip = replace(sequence, frames=sequence.frames[cut], frame_time_ms=None, frame_times_ms=None)
    return measure_tracing(clip, replace(tracing, labels=tracing.labels[cut])).flags


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(("start", "stop"), [(0.5, 1.25), (0.5, 1.5), (0, 0.5), (0.55, 1)])
def test_a_clip_that_misses_an_extreme_is_flagged(index, start, stop):
    assert {"partial-beat", "no-credible-beat"} & set(flags(index, start, stop))


@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize(("start", "stop"), [(0, 1), (1, 2), (0, 2), (0, 1.3)])
def test_a_clip_with_both_extremes_is_not(index, start, stop):
    assert "partial-beat" not in flags(index, start, stop)


def test_an_even_contraction_counts_as_whole():
    assert not find_beats(np.linspace(100, 60, 20))[0].partial
