"""Keeping the subjects' pages of an output folder current. Nothing here draws."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from endotrace.clinical.clip import ClipMeasurement
from endotrace.clinical.subjects import best_clips, by_subject
from endotrace.errors import InputError
from endotrace.io.names import checked_id
from endotrace.io.own_outputs import RECORDS
from endotrace.outputs.folder import ClipOutputs
from endotrace.outputs.page_content import Page
from endotrace.outputs.remade import Remade

PAGES = "subjects"
_RECORDS = Path(RECORDS, "pages")


@dataclass(frozen=True)
class PageFiles:
    folder: Path
    clips: list[ClipMeasurement]
    """Of one subject."""

    @property
    def name(self) -> str:
        return page_name(self.clips[0].subject)

    @property
    def paths(self) -> list[Path]:
        return page_paths(self.folder, self.clips[0].subject)

    def is_due(self, *, drawing: bool) -> bool:
        """Whether `update` may have work to do. This opens no result."""
        record = _files(self.folder, self.name).record()
        if not (drawing or record.checksums):
            return False
        missing = drawing and not all(path.exists() for path in self.paths)
        return missing or record.stamp != self._stamp()

    def update(self, recipe: str, draw: Callable[..., None] | None) -> None:
        """Call `draw(page, *paths)` if the page has changed; with no `draw`, remove it then."""
        files, stamp, best = _files(self.folder, self.name), self._stamp(), best_clips(self.clips)
        stills = {c.id: own for c in best if (own := ClipOutputs(self.folder, c.id).stills())}
        page, record = Page.of(self.clips, stills), files.record()
        content = _digest(recipe, page.texts(), *page.arrays())
        if record.content == content and (not draw or all(path.exists() for path in self.paths)):
            files.note(record.model_copy(update={"stamp": stamp}))
        elif draw and (stills or not best):
            files.write(self.paths, lambda *paths: draw(page, *paths), content, stamp)
        else:
            _remove(self.folder, self.name)

    def in_the_way(self) -> list[Path]:
        """The files that were left as they are when the page was last drawn."""
        ours = _files(self.folder, self.name).record().checksums
        return [path for path in self.paths if path.name not in ours and path.exists()]

    def _stamp(self) -> str:
        """A clip's measurements and stills lie in its receipt, which is only ever replaced."""
        states: list[object] = []
        for clip in self.clips:
            states += [clip.id, clip.status]
            with suppress(FileNotFoundError):
                file = ClipOutputs(self.folder, clip.id).receipt_file.stat()
                states += [file.st_ino, file.st_size, file.st_mtime_ns]
        return _digest(states)


def pages_of(folder: Path, clips: list[ClipMeasurement]) -> list[PageFiles]:
    """One for each subject of `clips`. Any other subject's page is removed."""
    pages = [PageFiles(folder, own) for own in by_subject(clips).values()]
    recorded = {path.stem for path in (folder / _RECORDS).glob("[!.]*.json")}
    for name in recorded - {page.name for page in pages}:
        _remove(folder, name)
    return pages


def page_name(subject: str) -> str:
    """The subject, if that can name a file on every system; or else what can, and a digest."""
    with suppress(InputError):
        return checked_id(subject)
    kept = re.sub(r"[^\w-]+", "_", subject)[:40].strip("_-") or "subject"
    return f"{kept}-{_digest(subject)[:8]}"


def page_paths(folder: Path, subject: str) -> list[Path]:
    return [folder / PAGES / (page_name(subject) + ending) for ending in (".pdf", ".png")]


def _files(folder: Path, name: str) -> Remade:
    return Remade(folder / PAGES, folder / _RECORDS / f"{name}.json")


def _remove(folder: Path, name: str) -> None:
    _files(folder, name).remove()
    with suppress(OSError):
        (folder / PAGES).rmdir()


def _digest(*values: object) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(value.tobytes() if isinstance(value, np.ndarray) else ascii(value).encode())
    return digest.hexdigest()
