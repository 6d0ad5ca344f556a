"""One run at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from endotrace.errors import InputError


@contextmanager
def locked(lock_file: Path, folder: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, so a killed run leaves none behind."""
    try:
        with FileLock(lock_file, blocking=False, thread_local=False):
            try:
                yield
            finally:
                with suppress(OSError):
                    lock_file.unlink()
    except Timeout:
        raise InputError(
            f"{folder}: another endotrace run is writing to this folder; wait for it to end, "
            "or choose another folder"
        ) from None
