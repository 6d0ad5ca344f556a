"""Files that are only ever made from other results, with a record that tells them from a user's."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from endotrace.atomic import atomic_path
from endotrace.io.fingerprint import checksum
from endotrace.outputs.protection import sweep_partial_files


class Record(BaseModel):
    content: str = ""
    """A digest of what the files show; empty while they are being replaced."""
    stamp: str = ""
    """A quicker one, which changes whenever the content may have."""
    checksums: dict[str, list[str]] = {}
    """By name, what each of our files may hold."""


@dataclass(frozen=True)
class Remade:
    """The files of one record, which lie in `folder`."""

    folder: Path
    record_file: Path

    def record(self) -> Record:
        try:
            return Record.model_validate_json(self.record_file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return Record()

    def note(self, record: Record) -> None:
        with atomic_path(self.record_file) as partial:
            partial.write_text(record.model_dump_json(), encoding="utf-8")

    def foreign(self, paths: Sequence[Path]) -> list[Path]:
        """Those that exist, and are not as we wrote them."""
        ours = self.record().checksums
        there = (path for path in paths if path.exists())
        return [p for p in there if not (p.is_file() and checksum(p) in ours.get(p.name, ()))]

    def write(
        self, paths: Sequence[Path], write: Callable[..., None], content: str, stamp: str = ""
    ) -> None:
        """Replace those of `paths` that are ours, by calling `write` with a path for each."""
        before, foreign = self.record(), self.foreign(paths)
        if not before.content and self.record_file.exists():
            sweep_partial_files(paths)
        ours = [path for path in paths if path not in foreign]
        # A killed run leaves the old file or the new, and each must be known as ours.
        self.note(Record(checksums=before.checksums))
        with ExitStack() as stack:
            partials = {path.name: stack.enter_context(atomic_path(path)) for path in ours}
            write(*partials.values())
            new = {name: [checksum(partial)] for name, partial in partials.items()}
            either = {name: [*before.checksums.get(name, ()), *new[name]] for name in new}
            self.note(Record(checksums=before.checksums | either))
        self._unlink([name for name in before.checksums if self.folder / name not in paths])
        self.note(Record(content=content, stamp=stamp, checksums=new))

    def remove(self) -> None:
        """All but those that the user has changed."""
        self._unlink(list(self.record().checksums))
        self.record_file.unlink(missing_ok=True)

    def _unlink(self, names: list[str]) -> None:
        paths = [self.folder / Path(name).name for name in names]
        for path in set(paths) - set(self.foreign(paths)):
            path.unlink(missing_ok=True)
