"""PNG, JPEG, BMP and the like, through Pillow."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from endotrace.data.geometry import Geometry
from endotrace.io.readers.raster import Raster, Request, check_size, stack_grey

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "TIFF", "JPEG2000")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F")


def read(path: Path, request: Request) -> Raster:
    with Image.open(path, formats=_FORMATS) as image:
        count = getattr(image, "n_frames", 1)
        check_size(count, image.height, image.width)
        return Raster(
            stack_grey(_frames(image, request.labels and count == 1), count),
            spacing_note="a picture holds no pixel size",
            geometry=Geometry(placed=not request.labels),
            lossy=image.format == "JPEG",
        )


def _frames(image: Image.Image, keep_indices: bool) -> Iterator[np.ndarray]:
    for frame in ImageSequence.Iterator(image):
        plain = frame.mode.partition(";")[0] in _PLAIN_MODES or (frame.mode == "P" and keep_indices)
        yield np.asarray(frame if plain else frame.convert("RGBA"))
