"""Which stages a set of settings calls for."""

from importlib.util import find_spec
from typing import Any

from endotrace.errors import InputError
from endotrace.methods.cascade import recipe as cascade
from endotrace.methods.corrective import recipe as corrective
from endotrace.methods.paper import recipe as paper
from endotrace.methods.peers import recipe as peers
from endotrace.methods.stage import Stage
from endotrace.settings.method import Settings

_HOSTS = {**paper.HOSTS, **cascade.HOSTS, **peers.HOSTS}

REFERENCE = Stage("reference", "endotrace.methods.reference:learn_reference")
"""What the training set looks like; every method learns it, for the quality flags."""
ORIENTATION = Stage("orientation", "endotrace.methods.orienting:learn_orientation", ("seed",))


def host_of(settings: Settings) -> Stage | None:
    """The segmenter that comes before any corrective stage."""
    return None if settings.host == "none" else _HOSTS[settings.host]


def segmenter_of(settings: Settings) -> Stage:
    host = host_of(settings)
    if settings.corrective.stages:
        return corrective.corrective_segmenter(host, settings)
    if host is None:
        raise InputError("host 'none' needs corrective.stages of 1 or more")
    return host


def training_stages(settings: Settings) -> list[Stage]:
    segmenter = segmenter_of(settings)
    stages = [REFERENCE, *[ORIENTATION] * settings.start.find_orientation, *segmenter.upstream]
    if settings.validation.folds < 2:
        return stages
    if segmenter is cascade.HOSTS["cascade"]:
        return [*stages, cascade.VALIDATION]
    reads = ("seed", "host", "validation", "start.clicks", "corrective")
    runs = (*segmenter.upstream, segmenter)
    return [*stages, Stage("validation", "endotrace.methods.refitting:validate", reads, runs=runs)]


def used_settings(settings: Settings) -> dict[str, Any]:
    """The values of the settings that this method reads, by dotted name."""
    stages = [*training_stages(settings), segmenter_of(settings)]
    names = {"seed", "host", "grid", "start", "training", "validation"}.union(
        *(s.all_reads for s in stages)
    )
    return settings.values_of(sorted(n for n in names if n.rpartition(".")[0] not in names))


def check_installed(settings: Settings) -> None:
    if settings.host == "u-net" and find_spec("torch") is None:
        raise InputError("the U-Net needs PyTorch: in a clone, run `pip install '.[unet]'`")
