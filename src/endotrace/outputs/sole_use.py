"""Taking an output folder for one run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from endotrace.io.own_outputs import RECORDS
from endotrace.locking import locked
from endotrace.outputs.folder import STAGING, ClipOutputs


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """What a killed run had staged there is put in place or dropped."""

    def settle() -> None:
        for path in list((folder / STAGING).glob("*")):
            ClipOutputs(folder, path.name).commit()

    made = [path for path in (folder / STAGING, folder / RECORDS, folder) if not path.exists()]
    try:
        with locked(folder / RECORDS / "lock", folder):
            settle()
            try:
                yield
            finally:
                settle()
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()
