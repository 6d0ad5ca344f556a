"""The stage graph of Yue and Tagare's method."""

from endotrace.methods.stage import Stage

_HERE = "endotrace.methods.paper"
_DESCRIPTORS = tuple(f"estimator.{name}" for name in ("rings", "sectors", "radius_px", "bins"))

ALIGNMENT = Stage("alignment", f"{_HERE}.template:fit_alignment", ("alignment",))
MEAN_SHAPE = Stage("mean_shape", f"{_HERE}.template:fit_mean_shape", ("mean_shape",), (ALIGNMENT,))
INTENSITY = Stage("intensity", f"{_HERE}.template:fit_intensity", ("intensity",))
_TEMPLATE = (ALIGNMENT, MEAN_SHAPE, INTENSITY)
IVM = Stage("ivm", f"{_HERE}.ivm:fit_ivm", ("features", "ivm", "seed"), _TEMPLATE)
ESTIMATOR = Stage("estimator", f"{_HERE}.estimator:fit_svrs", ("estimator", "seed"), _TEMPLATE)

HOSTS: dict[str, Stage] = {
    "level-set": Stage(
        "level_set",
        f"{_HERE}.level_set:segment",
        reads=("features", "level_set", *_DESCRIPTORS),
        needs=(MEAN_SHAPE, INTENSITY, IVM, ESTIMATOR),
    ),
    "mean-shape": Stage(
        "placed_shape",
        f"{_HERE}.placed_shape:segment",
        reads=_DESCRIPTORS,
        needs=(MEAN_SHAPE, ESTIMATOR),
    ),
}
