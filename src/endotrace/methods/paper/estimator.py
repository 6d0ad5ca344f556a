"""The stage that learns θ*(x) (section 4.2, step 3)."""

from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.estimator import Estimator
from endotrace.template.estimator_training import fit_estimator


def fit_svrs(training: list[WorkingCase], settings: Settings, parts: Parts) -> Estimator:
    alignment, shape, intensity = parts["alignment"], parts["mean_shape"], parts["intensity"]
    return fit_estimator(training, alignment, shape, intensity, settings.estimator, settings.seed)
