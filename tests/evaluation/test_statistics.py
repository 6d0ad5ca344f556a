import numpy as np
import pandas as pd

from endotrace.evaluation.statistics import mean_interval


def interval_of(values, subjects=None, seed=0):
    subjects = range(len(values)) if subjects is None else subjects
    return mean_interval(pd.Series(values), pd.Series(subjects), seed)


def test_the_interval_covers_the_true_mean_95_times_in_100_with_ten_subjects():
    intervals = map(interval_of, np.random.default_rng(1).normal(size=(600, 10)))
    assert 0.925 < np.mean([interval.low < 0 < interval.high for interval in intervals]) < 0.97


def test_more_frames_of_the_same_subjects_are_no_more_evidence():
    values = np.arange(8.0)
    assert interval_of(values.repeat(30), np.arange(8).repeat(30)) == interval_of(values)


def test_each_subject_weighs_the_same():
    assert interval_of([0, 0, 0, 1], list("aaab")).mean == 0.5


def test_the_seed_decides_and_the_order_of_rows_does_not():
    values, names = np.random.default_rng(2).random(6), list("abcdef")
    assert interval_of(values, names) == interval_of(values[::-1], names[::-1])
    assert interval_of(values, names) != interval_of(values, names, seed=1)


def test_one_known_subject_has_a_mean_and_no_interval():
    interval = interval_of([1, 3, np.nan], list("aab"))
    assert interval.mean == 2
    assert np.isnan([interval.low, interval.high, interval_of([np.nan]).mean]).all()
