"""The stage graph of `path`."""

from endotrace.methods.stage import Stage

_TRAINING = "endotrace.methods.cascade.training"

SHAPE = Stage("shape", f"{_TRAINING}:learn_shape")
CASCADES = Stage(
    "cascades", f"{_TRAINING}:learn_cascades", ("seed", "augmentation", "cascade"), (SHAPE,)
)
NETWORKS = Stage(
    "networks", f"{_TRAINING}:learn_networks", ("seed", "augmentation", "refinement"), (SHAPE,)
)
STRUCTURES = Stage("structures", f"{_TRAINING}:learn_structures", ("seed",), (SHAPE,))

HOSTS = {
    "cascade": Stage(
        "cascade",
        "endotrace.methods.cascade.segmenter:segment",
        reads=("fusion",),
        needs=(SHAPE, CASCADES, NETWORKS, STRUCTURES),
        uses_phase=False,
    )
}
