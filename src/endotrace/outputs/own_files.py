"""Files whose names the user did not choose. One is replaced only while it is as it was written."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from endotrace.atomic import atomic_path
from endotrace.errors import InputError
from endotrace.io.fingerprint import checksum
from endotrace.io.own_outputs import RECORDS


def check_own(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists() and not _is_own(path):
            raise InputError(
                f"{path}: was not made by endotrace, or has changed since, and will not be "
                "replaced; move it, or choose another --out"
            )


@contextmanager
def own_path(path: Path) -> Iterator[Path]:
    """As `atomic_path`. The record has the old checksum too, so that a kill disowns neither."""
    with atomic_path(path) as partial:
        yield partial
        check_own([path])
        with atomic_path(_record(path)) as record:
            checksums = (checksum(file) for file in (path, partial) if file.exists())
            record.write_text("\n".join(checksums), encoding="ascii")


def remove_own(path: Path) -> None:
    if path.exists() and _is_own(path):
        path.unlink()
        _record(path).unlink()


def _is_own(path: Path) -> bool:
    record = _record(path)
    return record.is_file() and checksum(path) in record.read_text(encoding="ascii").split()


def _record(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.checksums"
