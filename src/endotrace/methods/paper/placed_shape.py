"""The baseline `mean-shape`: the template at θ*, with no segmentation."""

from endotrace.data.working import Estimate, WorkingSequence
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.pose import pixel_points


def segment(sequence: WorkingSequence, settings: Settings, parts: Parts) -> Estimate:
    pose, _ = parts["estimator"].pose(sequence, settings.estimator)
    height, width = sequence.sector.shape
    points = pixel_points((slice(0, height), slice(0, width)))
    return Estimate(parts["mean_shape"].placed(pose, points, sequence.phases)[None])
