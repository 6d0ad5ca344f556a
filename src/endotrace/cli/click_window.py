"""The window in which the two clicks are made."""

import tkinter as tk
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Self

from PIL import Image, ImageTk

from endotrace.data.sequence import Clicks, Sequence
from endotrace.errors import InputError
from endotrace.outputs.picture import grey_images, overlay, picture_size

_SIDE_PX = 640
_LEAST_REACH_PX = 8
_PROMPTS = (
    "1. Click the centre of the blood pool.",
    "2. Click toward the apex (apical views) or the right ventricle (short axis).",
)
_KEYS = "Left, Right: change frame     Backspace: undo     S: skip     Q: quit"


class Choice(Enum):
    SKIP = auto()
    BACK = auto()
    QUIT = auto()


class ClickWindow:
    def __init__(self) -> None:
        try:
            self._root = root = tk.Tk(className="endotrace")
        except tk.TclError as error:
            raise InputError(f"cannot open a window: {error}") from None
        self._canvas = tk.Canvas(root, highlightthickness=0, cursor="crosshair")
        self._canvas.pack(anchor="nw")
        self._prompt = tk.Label(root, justify="left", padx=6, pady=6)
        self._prompt.pack(anchor="w")
        self._images: list[Image.Image] = []
        self._answer: Clicks | Choice = Choice.QUIT
        self._centre: tuple[float, float] | None = None
        self._frame = 0

        self._canvas.bind("<Button-1>", self._click)
        self._bind(lambda: self._step(-1), "<Left>")
        self._bind(lambda: self._step(1), "<Right>")
        self._bind(self._undo, "<BackSpace>")
        self._bind(lambda: self._end(Choice.SKIP), "s", "S")
        self._bind(lambda: self._end(Choice.QUIT), "q", "Q", "<Escape>")
        root.protocol("WM_DELETE_WINDOW", lambda: self._end(Choice.QUIT))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(tk.TclError):
            self._root.destroy()

    def ask(self, sequence: Sequence, title: str) -> Clicks | Choice:
        """Show the clip at mid-phase, and wait for two clicks or a key."""
        es, ed = sequence.es_frame, sequence.ed_frame
        self._frame = len(sequence.frames) // 2 if es is None or ed is None else (es + ed) // 2
        images = list(grey_images(sequence))
        # Clicks made while this clip was loading were not aimed at it.
        self._images = []
        self._root.update()
        self._images, self._earlier = images, sequence.clicks
        self._size = picture_size(sequence, _SIDE_PX)
        self._centre, self._answer = None, Choice.QUIT
        self._canvas.configure(width=self._size[0], height=self._size[1])
        self._draw()
        self._root.title(f"endotrace: {title}")
        self._root.focus_force()
        self._root.mainloop()
        return self._answer

    def _bind(self, action: Callable[[], None], *keys: str) -> None:
        for key in keys:
            self._root.bind(key, lambda event: action() if self._images else None)

    def _draw(self) -> None:
        clicks = Clicks(self._centre) if self._centre else self._earlier
        picture = overlay(self._images[self._frame], self._size, clicks=clicks)
        self._photo = ImageTk.PhotoImage(picture, master=self._root)
        self._canvas.delete("all")
        self._canvas.create_image(0, 0, anchor="nw", image=self._photo)
        frame = f"Frame {self._frame + 1} of {len(self._images)}"
        self._prompt.configure(text=f"{_PROMPTS[bool(self._centre)]}\n{frame}     {_KEYS}")

    def _click(self, event: tk.Event) -> None:
        if not self._images:
            return
        width, height = self._images[0].size
        row = min(max((event.y + 0.5) * height / self._size[1] - 0.5, 0), height - 1)
        column = min(max((event.x + 0.5) * width / self._size[0] - 0.5, 0), width - 1)
        point, place = (round(row, 1), round(column, 1)), complex(event.x, event.y)
        if self._centre is None:
            self._centre, self._first_place = point, place
            self._draw()
        elif abs(place - self._first_place) >= _LEAST_REACH_PX:  # a double click has no direction
            self._end(Clicks(self._centre, point))

    def _step(self, frames: int) -> None:
        self._frame = (self._frame + frames) % len(self._images)
        self._draw()

    def _undo(self) -> None:
        if self._centre is None:
            self._end(Choice.BACK)
        else:
            self._centre = None
            self._draw()

    def _end(self, answer: Clicks | Choice) -> None:
        self._answer, self._images = answer, []
        self._root.quit()
