"""The stage graph."""

from endotrace.methods.stage import Stage

_HERE = "endotrace.methods.peers"

UNET = Stage("unet", f"{_HERE}.unet.stages:fit_unet", reads=("seed", "unet"))

HOSTS: dict[str, Stage] = {
    "u-net": Stage("u-net", f"{_HERE}.unet.stages:segment", needs=(UNET,), uses_phase=False),
}
