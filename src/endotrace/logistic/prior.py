"""The units in which θ − θ* is measured (eq. 6)."""

import numpy as np
from scipy.linalg import block_diag

from endotrace.settings.paper import LevelSetSettings
from endotrace.template.intensity import BLOOD, MYOCARDIUM


def prior_whitening(
    theta_star: np.ndarray,
    grey_errors: np.ndarray,
    pose_errors: np.ndarray,
    frames: int,
    settings: LevelSetSettings,
) -> np.ndarray:
    """(8, 8): W of the prior λ3 ‖W (θ − θ*)‖². As printed it is the identity.

    The learned form counts in the estimator's held-out errors, and grows with the number of
    frames as the likelihood does.
    """
    if not settings.learned_prior:
        return np.eye(8)
    gain, offset, p, s = theta_star[:4]
    levels = (np.array([BLOOD, MYOCARDIUM]) - offset) / gain
    grey = np.column_stack([levels, np.ones(2)]) / grey_errors[:, None]
    log_scale_and_rotation = np.array([[p, s], [-s, p]]) / (p * p + s * s)
    pose = block_diag(log_scale_and_rotation, np.eye(4)) / pose_errors[:, None]
    blocks = np.sqrt(settings.grey_prior) * grey, np.sqrt(settings.pose_prior) * pose
    return np.sqrt(frames) * block_diag(*blocks)
