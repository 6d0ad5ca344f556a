"""The few clips that are held in memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_HELD = 4


class Shelf(Generic[T]):
    def __init__(self, load: Callable[[int], T]) -> None:
        self._load = load
        self._held: OrderedDict[int, T] = OrderedDict()
        self._lock = threading.Lock()
        # The readers mute standard error, which only one thread at a time may do.
        self._loading = threading.Lock()

    def get(self, index: int) -> T:
        """A clip that is held never waits for another to load."""
        if (clip := self._touched(index)) is not None:
            return clip
        with self._loading:
            clip = self._touched(index) or self._load(index)
            with self._lock:
                self._held[index] = clip
                if len(self._held) > _HELD:
                    self._held.popitem(last=False)
        return clip

    def _touched(self, index: int) -> T | None:
        with self._lock:
            if index in self._held:
                self._held.move_to_end(index)
            return self._held.get(index)
