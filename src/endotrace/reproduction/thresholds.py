"""The grey levels at which a curve of the probability of myocardium rises to ½."""

import numpy as np

GREY_LEVELS = np.linspace(0, 150, 301)
"""The normalised grey levels over which the curves run."""


def thresholds(curve: np.ndarray) -> list[float]:
    """Each level at which `curve` reaches ½ from below: 0 if it starts there, and inf if never."""
    above = curve >= 0.5
    return GREY_LEVELS[np.diff(above, prepend=False) & above].tolist() or [np.inf]


def threshold_text(curve: np.ndarray) -> str:
    first, *later = thresholds(curve)
    if (curve >= 0.5).all():
        return "0 (always myocardium)"
    if later:
        return f"{first:.0f} (again at {later[-1]:.0f})"
    return f"{first:.0f}" if np.isfinite(first) else "none"
