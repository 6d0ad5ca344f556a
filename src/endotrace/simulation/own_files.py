"""Putting a cohort in a user's folder, where it replaces only what an earlier run left there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from endotrace.atomic import atomic_path
from endotrace.errors import InputError
from endotrace.io.fingerprint import checksum

RECORD = ".endotrace/simulated.sha256"
"""The checksum and the name of each file that has been written to the folder."""


@contextmanager
def staged(folder: Path, names: list[str]) -> Iterator[Path]:
    """Yield a hidden folder in which to write `names`; on success, move them to `folder` in order.

    InputError if one of them is there already and is not as an earlier run wrote it.
    """
    _refuse_strangers(folder, names)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        stage = Path(temporary)
        yield stage
        _refuse_strangers(folder, names)  # The user may have saved one meanwhile.
        # Old lines stay, so that a run that is killed among the moves disowns nothing.
        lines = _recorded(folder) | {_line(stage, name) for name in names}
        with atomic_path(folder / RECORD) as partial:
            partial.write_bytes(b"".join(line + b"\n" for line in sorted(lines)))
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (stage / name).replace(folder / name)


def _refuse_strangers(folder: Path, names: list[str]) -> None:
    recorded = _recorded(folder)
    strangers = [
        folder / name
        for name in names
        if os.path.lexists(folder / name)
        and not ((folder / name).is_file() and _line(folder, name) in recorded)
    ]
    if strangers:
        more = f" (and {len(strangers) - 1} more)" if len(strangers) > 1 else ""
        raise InputError(
            f"{strangers[0]}{more}: `endotrace simulate` did not write it, or it has been changed "
            "since; move it, or choose another folder"
        )


def _recorded(folder: Path) -> set[bytes]:
    record = folder / RECORD
    return set(record.read_bytes().splitlines()) if record.is_file() else set()


def _line(folder: Path, name: str) -> bytes:
    return f"{checksum(folder / name)}  {name}".encode()
