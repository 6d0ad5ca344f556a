"""The stage graph of corrective learning, on top of any host or of none."""

from endotrace.methods.stage import Stage
from endotrace.settings.method import Settings

HOST_PREDICTIONS = "host-predictions"
CORRECTIVE_PATH = "corrective-path"

_FRAME_CHOICE = ("seed", "start.clicks", "corrective.frames")


def corrective_segmenter(host: Stage | None, settings: Settings) -> Stage:
    """The segmenter that runs `host`, if there is one, and then the corrective stages."""
    path = Stage(
        CORRECTIVE_PATH,
        "endotrace.methods.corrective.stages:fit_path",
        reads=(*_FRAME_CHOICE, "corrective"),
        needs=(_host_predictions(host),) if host else (),
    )
    return Stage(
        "corrected",
        "endotrace.methods.corrective.stages:segment",
        reads=("host", "corrective.patch"),
        needs=(*host.needs, path) if host else (path,),
        runs=(host,) if host else (),
        uses_phase=host is not None and host.uses_phase,
    )


def _host_predictions(host: Stage) -> Stage:
    return Stage(
        HOST_PREDICTIONS,
        "endotrace.methods.corrective.host:predict_training_frames",
        reads=(*_FRAME_CHOICE, "host", "corrective.stacked", "corrective.folds"),
        runs=(*host.upstream, host),
    )
