"""The stage that learns the logistic regression function f (section 4.2, step 2)."""

import numpy as np

from endotrace.data.working import WorkingCase
from endotrace.logistic.training_pixels import training_pixels
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.kernel import KernelExpansion


def sample_pixels(
    training: list[WorkingCase], settings: Settings, parts: Parts
) -> tuple[np.ndarray, np.ndarray]:
    """The IVM's training set: (pixel, 6) features and their labels."""
    intensity, random = parts["intensity"], np.random.default_rng(settings.seed)
    each = zip(training, parts["alignment"].poses, intensity.levels, strict=True)
    samples = [
        training_pixels(
            case,
            pose,
            intensity.normalisation(levels),
            parts["mean_shape"],
            settings.features,
            count=max(settings.ivm.pixels // len(training), 1),
            jitter=settings.ivm.jitter,
            random=random,
        )
        for case, pose, levels in each
    ]
    features, labels = zip(*samples, strict=True)
    return np.concatenate(features), np.concatenate(labels)


def fit_ivm(training: list[WorkingCase], settings: Settings, parts: Parts) -> KernelExpansion:
    # Loading a model imports this module for the return type, and must not need scikit-learn.
    from endotrace.logistic.ivm import ImportVectorMachine

    ivm = settings.ivm
    machine = ImportVectorMachine(
        gamma=ivm.gamma,
        ridge=ivm.ridge,
        max_vectors=ivm.max_vectors,
        tol=ivm.tolerance,
        candidates=ivm.candidates,
        random_state=settings.seed,
    )
    return machine.fit(*sample_pixels(training, settings, parts)).expansion_
