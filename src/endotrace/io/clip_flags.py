"""Whether a clip shows something other than one plain 2-D scan."""

from endotrace.io.colour_flow import has_colour_flow
from endotrace.io.dual_view import has_two_sectors
from endotrace.io.readers.raster import (
    COLOUR_DOPPLER,
    M_MODE,
    SIDE_BY_SIDE,
    SPECTRAL_DOPPLER,
    Raster,
)

FLAG_NOTES = {
    COLOUR_DOPPLER: "the clip has colour Doppler, which can hide the wall; use a plain 2-D clip",
    SPECTRAL_DOPPLER: "the picture holds a spectral Doppler trace; use a plain 2-D clip",
    M_MODE: "the picture holds an M-mode trace; use a plain 2-D clip",
    SIDE_BY_SIDE: "the picture holds several scans side by side; crop it to one",
}


def clip_flags(raster: Raster) -> tuple[str, ...]:
    """Those that the header gives, and those that the pixels do."""
    flags = set(raster.flags)
    if COLOUR_DOPPLER not in flags and has_colour_flow(raster.colours.frames, raster.frames):
        flags.add(COLOUR_DOPPLER)
    if has_two_sectors(raster.frames):
        flags.add(SIDE_BY_SIDE)
    return tuple(flag for flag in FLAG_NOTES if flag in flags)
