"""The stage graph."""

from endotrace.methods.stage import Stage
from endotrace.settings.method import Settings


def corrective_segmenter(host: Stage | None, settings: Settings) -> Stage:
    raise NotImplementedError
