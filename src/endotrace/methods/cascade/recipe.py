"""The stage graph of `path`."""

from endotrace.methods.stage import Stage

_TRAINING = "endotrace.methods.cascade.training"
_MEMBERS = ("seed", "augmentation", "validation")
_BOTH = ("cascade", "refinement")

SHAPE = Stage("shape", f"{_TRAINING}:learn_shape")
CASCADES = Stage("cascades", f"{_TRAINING}:learn_cascades", (*_MEMBERS, "cascade"), (SHAPE,))
NETWORKS = Stage("networks", f"{_TRAINING}:learn_networks", (*_MEMBERS, "refinement"), (SHAPE,))
STRUCTURES = Stage(
    "structures", f"{_TRAINING}:learn_structures", ("seed", "augmentation", *_BOTH), (SHAPE,)
)
VALIDATION = Stage(
    "validation",
    "endotrace.methods.cascade.validating:validate",
    reads=(*_MEMBERS, *_BOTH, "fusion", "start.clicks"),
    needs=(SHAPE, CASCADES, NETWORKS),
)

HOSTS = {
    "cascade": Stage(
        "cascade",
        "endotrace.methods.cascade.segmenter:segment",
        reads=("fusion",),
        needs=(SHAPE, CASCADES, NETWORKS, STRUCTURES),
        uses_phase=False,
    )
}
