from dataclasses import astuple

import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import polygon2mask

from endotrace.errors import InputError
from endotrace.settings.simulation import ApicalSettings
from endotrace.simulation.apical.subject import simulate_apical

BRIEF = ApicalSettings(frames_per_beat=4, beats=1)
VIEWS = ("4CH", "2CH")


@pytest.fixture(scope="module")
def cohort():
    """The default cohort's hearts, in few frames."""
    return [[simulate_apical(index, view, BRIEF) for view in VIEWS] for index in range(14)]


@pytest.fixture(scope="module")
def clips(cohort):
    return [clip for views in cohort for clip in views]


@pytest.fixture(scope="module")
def whole():
    return [simulate_apical(0, "4CH"), simulate_apical(13, "2CH")]


def discs(contour, pixel_mm):
    """The axis's length and 20 diameters, of a contour that runs from hinge to hinge."""
    wall = pixel_mm * (contour - contour[[0, -1]].mean(axis=0)) @ [1, 1j]
    tip = wall[np.abs(wall).argmax()]
    starts = wall * abs(tip) / tip
    ends, diameters = np.roll(starts, -1), []
    for level in (np.arange(20) + 0.5) * abs(tip) / 20:
        cut = (starts.real > level) != (ends.real > level)
        start, step = starts[cut], (ends - starts)[cut]
        diameters.append(np.ptp(start.imag + (level - start.real) * step.imag / step.real))
    return abs(tip), np.array(diameters)


def biplane_ml(views, wall, phase):
    lengths, (one, other) = zip(
        *(discs(getattr(k, wall)[getattr(k, phase)[0]], s.spacing_mm[0]) for s, _, k in views),
        strict=True,
    )
    return np.pi / 4 * (one @ other) * max(lengths) / 20 / 1000


def test_biplane_discs_on_the_true_contours_give_the_known_volumes(cohort):
    for views in cohort:
        known = views[0][2]
        assert astuple(known)[:4] == astuple(views[1][2])[:4]
        edv, esv = (biplane_ml(views, "endocardium", phase) for phase in ("ed_frames", "es_frames"))
        atrial = biplane_ml(views, "atrium", "es_frames")
        expected = known.edv_ml, known.esv_ml, known.la_volume_ml
        assert (edv, esv, atrial) == pytest.approx(expected, rel=0.03)
        assert 100 * (1 - esv / edv) == pytest.approx(known.ef_percent, abs=1.5)


def test_the_known_strain_is_the_true_contours(clips):
    for _, _, known in clips:
        lengths = np.linalg.norm(np.diff(known.endocardium, axis=1), axis=2).sum(axis=1)
        change = lengths[known.es_frames[0]] / lengths[known.ed_frames[0]] - 1
        assert known.gls_percent == pytest.approx(100 * change)
        assert -25 < known.gls_percent < -6


def test_labels_fill_the_true_contours_inside_the_sector(clips):
    for sequence, tracing, known in clips:
        labels = tracing.labels[0]
        for label, contour in ((1, known.endocardium[0]), (3, known.atrium[0])):
            assert np.array_equal(labels == label, polygon2mask(labels.shape, contour))
        assert sequence.frames[np.isin(tracing.labels, (1, 3))].all()
        bare = ndimage.binary_dilation(labels == 1) & (labels == 0)
        assert bare.sum() <= 2  # One at each hinge's corner.


def test_the_apex_is_up_and_the_right_heart_is_on_the_left(cohort):
    def beside_the_base(sequence, tracing, known):
        row, column = known.endocardium[0, 0].round().astype(int)
        return np.median(sequence.frames[:, row - 25 : row - 12, column - 38 : column - 26])

    for _, _, known in (clip for views in cohort for clip in views):
        left, apex, right = known.endocardium[0, [0, 64, -1]]
        assert apex[0] < min(left[0], right[0]) - 60
        assert left[1] < right[1]
    four, two = np.mean([[beside_the_base(*clip) for clip in views] for views in cohort], axis=0)
    assert four < two - 15


def test_ed_and_es_are_the_largest_and_smallest_cavities(whole):
    for sequence, tracing, known in whole:
        assert sequence.frames.shape == (56, 208, 256)
        areas = (tracing.labels == 1).sum(axis=(1, 2))
        assert known.ed_frames == tuple(np.flatnonzero(areas == areas.max()))
        assert known.es_frames == tuple(np.flatnonzero(areas == areas.min()))
        beat_ms = np.diff(sequence.times_ms[list(known.ed_frames)])
        assert 60_000 / beat_ms == pytest.approx(known.heart_rate_bpm, rel=1e-5)
        assert (sequence.ed_frame, sequence.es_frame, sequence.clicks) == (None, None, None)


def test_speckle_moves_with_the_wall_and_does_not_last_in_blood(whole):
    for sequence, _, known in whole:
        frames = sequence.frames.astype(float)
        grain = frames - ndimage.gaussian_filter(frames, (0, 2, 2))
        ed = known.ed_frames[0]
        wall = known.endocardium[:, 5:30] - [0, 2]
        blood = np.linspace(known.atrium[:, 10:35], known.atrium[:, -10:-35:-1], 20, axis=1)[
            :, 5:15
        ]

        def likeness(first, second, points, places=None, grain=grain):
            one = ndimage.map_coordinates(grain[first], points[first].reshape(-1, 2).T)
            other = ndimage.map_coordinates(
                grain[second], points[places or second].reshape(-1, 2).T
            )
            return np.corrcoef(one, other)[0, 1]

        band = wall[:, None] - np.arange(6)[:, None, None] * [0, 1]
        assert likeness(ed + 2, ed + 3, band) > 0.6
        assert likeness(ed + 2, ed + 5, band) > likeness(ed + 2, ed + 5, band, ed + 2) + 0.3
        assert likeness(ed, ed + 8, band) < likeness(ed + 2, ed + 3, band) - 0.15
        assert likeness(ed, ed + 1, blood) < 0.4


def test_only_the_seed_and_the_index_decide_a_heart(cohort, whole):
    again = simulate_apical(1, "a2c", BRIEF.model_copy(update={"subjects": 3}))
    assert np.array_equal(again[0].frames, cohort[1][1][0].frames)
    assert astuple(whole[0][2])[:8] == astuple(cohort[0][0][2])[:8]
    other = simulate_apical(1, "2CH", BRIEF.model_copy(update={"seed": 1}))
    assert other[2].edv_ml != again[2].edv_ml


def test_a_smaller_image_shows_the_same_millimetres(cohort):
    def cavity_mm2(sequence, tracing, known):
        return (tracing.labels[known.ed_frames[0]] == 1).sum() * np.prod(sequence.spacing_mm)

    small = simulate_apical(0, "4CH", BRIEF.model_copy(update={"size": 100}))
    assert small[0].frames.shape == (5, 81, 100)
    assert cavity_mm2(*small) == pytest.approx(cavity_mm2(*cohort[0][0]), rel=0.02)


def test_another_view_is_refused():
    with pytest.raises(InputError, match="4CH and 2CH, not '3CH'"):
        simulate_apical(0, "3CH")


def test_the_pixels_are_frozen(clips, whole):
    # A tolerance, not a hash: another processor may round a few pixels the other way.
    frames = np.array([sequence.frames for sequence, _, _ in clips])
    assert (frames.mean(), frames.std()) == pytest.approx((51.3094, 56.5888), abs=1e-3)
    frames = np.array([sequence.frames for sequence, _, _ in whole], float)
    assert frames.mean(axis=(1, 2, 3)) == pytest.approx([62.0369, 46.5621], abs=1e-3)
    assert np.diff(frames, axis=1).std() == pytest.approx(12.9018, abs=1e-3)


def test_the_tracings_and_known_values_are_frozen_too(clips, whole):
    labels = np.array([tracing.labels for _, tracing, _ in clips])
    areas = [42204, 53072, 38074, 57836, 50472, 46144, 60142]
    areas += [47150, 51618, 53087, 50302, 44435, 41593, 51939]
    assert (labels == 1).reshape(14, -1).sum(axis=1) == pytest.approx(areas, abs=2)
    assert np.bincount(labels.ravel())[2:] == pytest.approx([389115, 396777], abs=4)
    places = np.argwhere(labels == 1)[:, 2:]
    assert places.mean(axis=0) == pytest.approx([88.3316, 129.6164], abs=2e-3)
    assert places.std(axis=0) == pytest.approx([26.8109, 17.1342], abs=2e-3)
    assert [(t.labels == 1).sum() for _, t, _ in whole] == pytest.approx([238337, 285245], abs=6)
    assert [(k.ed_frames[0], k.es_frames[0]) for _, _, k in whole] == [(12, 21), (1, 9)]
    values = [
        (k.edv_ml, k.esv_ml, k.la_volume_ml, k.gls_percent, k.heart_rate_bpm, k.weight_kg)
        for _, _, k in clips
    ]
    means = [149.708, 85.585, 78.182, -15.8, 72.429, 84.786]
    assert np.mean(values, axis=0) == pytest.approx(means, abs=2e-3)
    assert np.mean([s.spacing_mm for s, _, _ in clips]) == pytest.approx(0.82589, abs=1e-5)
