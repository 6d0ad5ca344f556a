"""The stages that set up the template spaces (section 4.2, step 1)."""

from endotrace.data.working import WorkingCase
from endotrace.methods.stage import Parts
from endotrace.settings.method import Settings
from endotrace.template.alignment import Alignment, align
from endotrace.template.intensity import Intensity, traced_intensity
from endotrace.template.shape import Shape, mean_shape, traced_shape


def fit_alignment(training: list[WorkingCase], settings: Settings, parts: Parts) -> Alignment:
    return align(training, settings.alignment)


def fit_mean_shape(training: list[WorkingCase], settings: Settings, parts: Parts) -> Shape:
    aligned = zip(map(traced_shape, training), parts["alignment"].poses, strict=True)
    return mean_shape(aligned, settings.mean_shape.phases)


def fit_intensity(training: list[WorkingCase], settings: Settings, parts: Parts) -> Intensity:
    return traced_intensity(training, settings.intensity.wall_px)
