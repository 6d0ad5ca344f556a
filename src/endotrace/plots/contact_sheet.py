"""Many clips on a page, tracings and clicks drawn over them, to spot a misfit at a glance."""

from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from endotrace.atomic import atomic_path
from endotrace.data.sequence import Sequence, Tracing
from endotrace.outputs.picture import grey_images, overlay, picture_size

CLIPS_PER_PAGE = 48

_TITLE = "endotrace contact sheet"
_COLUMNS = 4
_SIDE_PX = 240
_CAPTION_PX = 22
_GAP_PX = 8


def clip_card(sequence: Sequence, tracing: Tracing | None) -> Image.Image:
    """Two frames of a clip, side by side under its id."""
    font = ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 13)
    size, shown = picture_size(sequence, _SIDE_PX), _frames_shown(sequence, tracing)
    card = Image.new("RGB", (2 * _SIDE_PX, size[1] + _CAPTION_PX))
    pen = ImageDraw.Draw(card)
    for frame, image in enumerate(grey_images(sequence)):
        if frame in shown:
            left = shown.index(frame) * _SIDE_PX
            labels = tracing.labels[frame] if tracing else None
            card.paste(overlay(image, size, labels, sequence.clicks), (left, _CAPTION_PX))
            phase = {sequence.es_frame: "ES", sequence.ed_frame: "ED"}.get(frame, "")
            pen.text((left + 4, _CAPTION_PX), f"{frame + 1} {phase}", "silver", font)
    caption = (sequence.id, sequence.view, sequence.unit, "" if tracing else "untraced")
    pen.text((4, 3), "   ".join(filter(None, caption)), "white", font)
    return card


def write_contact_sheet(path: Path, cards: list[Image.Image]) -> None:
    width, height = 2 * _SIDE_PX + _GAP_PX, max(card.height for card in cards) + _GAP_PX
    columns, rows = min(len(cards), _COLUMNS), -(-len(cards) // _COLUMNS)
    page = Image.new("RGB", (columns * width + _GAP_PX, rows * height + _GAP_PX), "dimgray")
    for index, card in enumerate(cards):
        row, column = divmod(index, _COLUMNS)
        page.paste(card, (column * width + _GAP_PX, row * height + _GAP_PX))
    with atomic_path(path) as partial:
        text = PngInfo()
        text.add_text("Title", _TITLE)
        page.save(partial, "PNG", pnginfo=text)


def is_contact_sheet(path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            return picture.info.get("Title") == _TITLE
    except OSError:
        return False


def _frames_shown(sequence: Sequence, tracing: Tracing | None) -> list[int]:
    """The largest and the smallest traced cavity, or else ED and ES, or else any two."""
    if tracing and len(traced := tracing.traced_frames.tolist()):
        traced.sort(key=lambda frame: int((tracing.labels[frame] == 1).sum()))
        return [traced[-1], traced[0]]
    if sequence.ed_frame is not None and sequence.es_frame is not None:
        return [sequence.ed_frame, sequence.es_frame]
    return [0, len(sequence.frames) // 2]
