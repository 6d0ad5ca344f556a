"""A clip's frames as JPEG pictures."""

import io
import threading
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from PIL import Image

from endotrace.data.burned_in import showable, showable_frames
from endotrace.data.sequence import Sequence
from endotrace.errors import InputError

_QUALITY = 92


class Cine:
    """Each is made when it is first asked for."""

    def __init__(self, sequence: Sequence) -> None:
        self._frames = sequence.frames
        self._lock = threading.Lock()
        self._made: dict[bool, tuple[list[bytes], Iterator[np.ndarray]]] = {}

    @cached_property
    def _shown(self) -> np.ndarray:
        return showable(self._frames)

    @property
    def is_blank(self) -> bool:
        """Whether no sector was found, so that only the whole picture shows anything."""
        with self._lock:
            return not self._shown.any()

    def picture(self, frame: int, *, whole: bool = False) -> bytes:
        """Black outside the sector and over burned-in text, unless it is asked for `whole`."""
        if frame >= len(self._frames):
            raise InputError(f"the clip has {len(self._frames)} frames")
        with self._lock:
            if whole not in self._made:
                shown = np.ones(self._frames.shape[1:], bool) if whole else self._shown
                self._made[whole] = [], showable_frames(self._frames, shown)
            pictures, rest = self._made[whole]
            while len(pictures) <= frame:
                file = io.BytesIO()
                Image.fromarray(next(rest).astype(np.uint8)).save(file, "JPEG", quality=_QUALITY)
                pictures.append(file.getvalue())
            return pictures[frame]
