"""Which stages a set of settings calls for."""

from endotrace.errors import InputError
from endotrace.methods.cascade import recipe as cascade
from endotrace.methods.excerpt import recipe as excerpt
from endotrace.methods.paper import recipe as paper
from endotrace.methods.peers import recipe as peers
from endotrace.methods.stage import Stage
from endotrace.settings.method import Settings

_HOSTS = {**paper.HOSTS, **cascade.HOSTS, **peers.HOSTS}

REFERENCE = Stage("reference", "endotrace.evaluation.quality:fit_reference")
"""What the training set looks like; every method learns it, for the quality flags."""


def host_of(settings: Settings) -> Stage | None:
    """The segmenter that comes before any corrective stage."""
    return None if settings.host == "none" else _HOSTS[settings.host]


def segmenter_of(settings: Settings) -> Stage:
    host = host_of(settings)
    if settings.corrective.stages:
        return excerpt.corrective_segmenter(host, settings)
    if host is None:
        raise InputError("host 'none' needs corrective.stages of 1 or more")
    return host


def training_stages(settings: Settings) -> list[Stage]:
    return [REFERENCE, *segmenter_of(settings).upstream]
