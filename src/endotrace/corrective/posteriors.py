"""From each label's posterior to the MAP segmentation. Labels lie along the first axis."""

import numpy as np
from scipy import ndimage

from endotrace.data.labels import single_region

LEAST = 1e-4
"""No label is ever less probable than this."""


def with_background(posteriors: np.ndarray) -> np.ndarray:
    """The posteriors with that of label 0 before them: it has what the others leave."""
    background = 1 - posteriors.sum(axis=0, keepdims=True)
    return np.maximum(np.concatenate([background, posteriors]), LEAST)


def margins(posteriors: np.ndarray) -> np.ndarray:
    """Each label's log odds against its strongest rival, so positive where it wins."""
    logs = np.log(with_background(posteriors))
    rivals = [np.delete(logs, label, axis=0).max(axis=0) for label in range(1, len(logs))]
    return logs[1:] - rivals


def map_labels(posteriors: np.ndarray) -> np.ndarray:
    """(row, column) uint8: the highest posterior wins, and stray pieces are dropped.

    The cavity is one region. Another label keeps the pieces at least a quarter as large as its
    largest, since a drop-out may cut the myocardium in two.
    """
    labels = np.zeros(posteriors.shape[1:], np.uint8)
    cavity, *others = margins(posteriors) > 0
    for label, wins in enumerate(others, start=2):
        pieces = ndimage.label(wins)[0]
        sizes = np.bincount(pieces[wins], minlength=1)
        labels[wins & (4 * sizes >= sizes.max())[pieces]] = label
    labels[single_region(cavity)] = 1
    return labels
