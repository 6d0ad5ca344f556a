"""Settings of Yue and Tagare's method."""

from typing import Any

from endotrace.settings.section import Section


class AlignmentSettings(Section):
    pass


class MeanShapeSettings(Section):
    pass


class IntensitySettings(Section):
    pass


class FeatureSettings(Section):
    pass


class IvmSettings(Section):
    pass


class EstimatorSettings(Section):
    pass


class LevelSetSettings(Section):
    pass


METHODS: dict[str, dict[str, Any]] = {
    "paper": {"host": "level-set"},
    "mean-shape": {"host": "mean-shape"},
}
