"""The peers' stage graphs."""

from endotrace.methods.paper import recipe as paper
from endotrace.methods.stage import Stage

_HERE = "endotrace.methods.peers"

PLACED_SHAPE = paper.HOSTS["mean-shape"]
TUNING = Stage("chan_vese_tuning", f"{_HERE}.chan_vese:fit_tuning", ("seed", "chan_vese"))
ATLASES = Stage(
    "atlases", f"{_HERE}.atlas.library:fit_library", ("seed", "atlas.library", "atlas.margin_px")
)
UNET = Stage("unet", f"{_HERE}.unet.stages:fit_unet", ("seed", "unet"))

HOSTS: dict[str, Stage] = {
    "chan-vese": Stage(
        "chan_vese",
        f"{_HERE}.chan_vese:segment",
        reads=("chan_vese",),
        needs=(*PLACED_SHAPE.needs, TUNING),
        runs=(PLACED_SHAPE,),
    ),
    "atlas": Stage("atlas_vote", f"{_HERE}.atlas.fusion:segment", ("atlas",), (ATLASES,)),
    "u-net": Stage("unet_pass", f"{_HERE}.unet.stages:segment", needs=(UNET,), uses_phase=False),
}
